import { extname } from "node:path";
import { InputError, isInputError, quote, type ResultDocument } from "@mixfit/core";
import { formatKeyPath } from "@mixfit/core/host";
import type { BinTableInput, FitInput } from "@mixfit/pipeline";
import { readJson } from "./files/json.ts";
import { runWithOverrides } from "./files/overrides.ts";
import { toTree } from "./files/tree.ts";
import { fitDocument } from "./fit.ts";
import type { Settings } from "./library.ts";
import { type Flags, runAndWriteResults } from "./terminal/run-command.ts";

interface FitFlags extends Flags {
  readonly fitter?: string;
  readonly data?: string;
  readonly templates?: readonly string[];
  readonly exact?: readonly string[];
  readonly asimov?: boolean;
  readonly by?: string;
  readonly "slice-by"?: string;
  readonly nuisance?: readonly string[];
  readonly variation?: readonly string[];
  readonly alternative?: readonly string[];
  readonly patch?: readonly string[];
  readonly "patch-name"?: string;
  readonly measurement?: string;
  readonly blind?: boolean;
}

type FitKeys = FitInput & { readonly table?: BinTableInput };

/** The flag that sets each key. */
const FLAG_NAMES: Readonly<Record<string, keyof FitFlags>> = {
  fitter: "fitter",
  asimov: "asimov",
  exact: "exact",
  plugins: "plugin",
  "table.data": "data",
  "table.templates": "templates",
  "table.by": "by",
  "table.sliceBy": "slice-by",
  patches: "patch",
  patchName: "patch-name",
  measurement: "measurement",
  blind: "blind",
};

/** Names the flag, and not the key that it sets, in an error about its value. */
function attributeToFlag(error: unknown, flags: FitFlags): unknown {
  if (!isInputError(error) || !error.path) return error;
  const key = formatKeyPath(error.path);
  if (key === "table.file") return new InputError(error.reason);
  const flag = Object.hasOwn(FLAG_NAMES, key) ? FLAG_NAMES[key] : undefined;
  return flag && flags[flag] !== undefined ? new InputError(`--${flag}: ${error.reason}`) : error;
}

/** Reads each `NAME=FILE` of a flag. A name may come only once among `entries`, which it is added to. */
function parseNamedFiles(
  flag: string,
  texts: readonly string[],
  form: string,
  entries: Map<string, unknown>,
  createKeys: (files: string) => object | undefined,
): void {
  for (const text of texts) {
    const [, name, files] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
    const keys = name === undefined ? undefined : createKeys(files);
    if (!keys) throw new InputError(`--${flag} ${quote(text)}: expected ${form}.`);
    if (entries.has(name)) throw new InputError(`--${flag}: the name ${quote(name)} is given twice. Use another.`);
    entries.set(name, keys);
  }
}

/** The keys `variations` and `nuisances`, where flags give them. */
function parseVariedFlags({ variation = [], alternative = [], nuisance = [] }: FitFlags): object {
  const [variations, nuisances] = [new Map<string, unknown>(), new Map<string, unknown>()];
  parseNamedFiles("variation", variation, "NAME=FILE", variations, (file) => ({ file }));
  parseNamedFiles("alternative", alternative, "NAME=FILE", variations, (file) => ({ file, alternative: true }));
  parseNamedFiles("nuisance", nuisance, "NAME=UP,DOWN or NAME=UP, with a file for each", nuisances, (files) => {
    const [up, down, another] = files.split(",").map((file) => ({ file }));
    return another ? undefined : { up, ...(down && { down }) };
  });
  return { ...(variations.size > 0 && { variations }), ...(nuisances.size > 0 && { nuisances }) };
}

export function handleFit(file: string, flags: FitFlags): Promise<void> {
  const { fitter, asimov, exact, data, templates, by, measurement, blind } = flags;
  const isJson = [".json", ""].includes(extname(file).toLowerCase());
  const tree = toTree({
    fitter,
    asimov,
    exact: exact?.join() === "" || exact,
    plugins: flags.plugin,
    patches: flags.patch,
    patchName: flags["patch-name"],
    measurement,
    blind,
    ...(!isJson && { table: { file, data, templates, by, sliceBy: flags["slice-by"] } }),
    ...parseVariedFlags(flags),
  });

  async function fitFile(keys: FitKeys, settings: Settings): Promise<ResultDocument> {
    if (!isJson) {
      const { table, ...options } = keys;
      return await fitDocument({ value: table }, options, settings);
    }
    if (data ?? templates)
      throw new InputError("--data and --templates choose the columns of a table. A JSON file needs neither.");
    if (by ?? flags["slice-by"]) throw new InputError("--by and --slice-by split a table, and not a JSON file.");
    return await fitDocument(readJson(file, settings), keys, settings);
  }

  return runAndWriteResults(flags, (settings) =>
    runWithOverrides(tree, flags.set, (keys: FitKeys) =>
      fitFile(keys, settings).catch((error: unknown) => {
        throw attributeToFlag(error, flags);
      }),
    ),
  );
}
