import { extname } from "node:path";
import { isInputError, type ResultDocument, sum } from "@mixfit/core";
import { isRecord } from "@mixfit/core/host";
import * as runner from "@mixfit/pipeline";
import type { BinTableInput, CountsInput, FitInput, JsonDocument, WorkspaceFitInput } from "@mixfit/pipeline";
import { readJson } from "./files/json.ts";
import { addDefaultRegistry, type Settings } from "./library.ts";

/** A HistFactory workspace as parsed JSON. `fit` checks its contents. */
export interface WorkspaceInput {
  readonly channels: readonly unknown[];
  readonly measurements: readonly unknown[];
  readonly observations?: readonly unknown[];
  readonly version: string;
}

function getJsonPath(input: unknown): string | undefined {
  const file = isRecord(input) && Object.keys(input).length === 1 ? input.file : undefined;
  return typeof file === "string" && extname(file).toLowerCase() === ".json" ? file : undefined;
}

/**
 * Fits class fractions to histograms of the mixture and of each class, or fits a HistFactory workspace. Either is
 * given as plain data or as `{ file }`.
 */
export async function fit(
  input: CountsInput | BinTableInput | WorkspaceInput,
  options: FitInput | WorkspaceFitInput = {},
  settings: Settings = {},
): Promise<ResultDocument> {
  const path = getJsonPath(input);
  return await fitDocument(path === undefined ? { value: input } : readJson(path, settings), options, settings);
}

/** `fit` for input that has been read, whose content decides what kind of fit it is. */
export async function fitDocument(
  document: JsonDocument,
  options: FitInput | WorkspaceFitInput,
  givenSettings: Settings,
): Promise<ResultDocument> {
  const { value, file } = document;
  const settings = addDefaultRegistry(givenSettings);
  if (runner.isWorkspace(value))
    return await runner.fitWorkspace(document, options, settings, (path) => readJson(path, settings));
  if (!file) return await runner.fit(value as CountsInput | BinTableInput, options as FitInput, settings);

  const counts = resolveFileCounts(document, options as FitInput);
  const { provenance, ...results } = await runner.fit(counts, options as FitInput, settings);
  const { name, bytes, sha256 } = file;
  const record = { role: "templates", name, events: sum(counts.data), bytes, sha256 } as const;
  return { ...results, provenance: { ...provenance, inputs: [record, ...provenance.inputs] } };
}

/** Checks the histograms of a JSON file. The options `asimov` and `exact` replace its keys of those names. */
function resolveFileCounts(
  { value, file }: JsonDocument,
  { asimov, exact }: FitInput,
): ReturnType<typeof runner.resolveCounts> {
  const overrides: Record<PropertyKey, unknown> = { asimov, exact };
  try {
    return runner.resolveCounts(value, overrides);
  } catch (error) {
    const isFromOptions = isInputError(error) && error.path && overrides[error.path[0]] !== undefined;
    throw isFromOptions ? error : runner.locateJsonError(error, file);
  }
}
