import { formatList, formatSuggestion, InputError, quote } from "@mixfit/core";
import { type ColumnCatalog, findColumn } from "../tables/columns.ts";

/** The names that the user gave. */
export interface ColumnRequest {
  readonly data?: string;
  readonly templates?: readonly string[];
}

/** Indices into a catalog. */
export interface ColumnSelection {
  readonly data: number;
  readonly templates: readonly number[];
  /** Why each other column is left out. The columns of variances are not among them. */
  readonly leftOut: ReadonlyMap<number, string>;
}

const DATA_NAMES = ["data", "data_obs", "h_data", "hdata", "observed", "mixture"];
const VARIANCE_SUFFIXES = ["sumw2", "err", "error", "errors"].flatMap((suffix) =>
  ["_", " ", ".", "-", ""].map((separator) => separator + suffix),
);
const SPLIT_REASON = "splits the table";
const MAX_TOKENIZED_LENGTH = 200;
/** Patterns over a name's tokens, joined by spaces, and what such a column may hold in place of a class. */
const AMBIGUOUS_NAMES: readonly (readonly [RegExp, string])[] = [
  [/\b(?:errs?|errors?|unc|uncertainty|sumw|variance|std)\b|. (?:stat|syst|sigma|var|sd|se)$/, "an uncertainty"],
  [/\b(?:h?data|pseudodata|obs|observed|asimov|mixture)\b(?! driven)/, "other data"],
  [/\b(?:total|tot|sum)\b|^(?:all|expected|fit|prefit|postfit|ratio|residual|pull)$/, "derived from other columns"],
];

/** The lower-case words and numbers of a name: "ttbar_JESUp" gives ttbar, jes, up. */
export const splitTokens = (name: string): string[] =>
  Array.from(
    name.slice(0, MAX_TOKENIZED_LENGTH).matchAll(/\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}]+|\d+/gu),
    ([token]) => token.toLowerCase(),
  );

const getName = ({ table }: ColumnCatalog, index: number): string => table.columns[index].name;
const getDirectory = (path: string): string => path.slice(0, path.lastIndexOf("/") + 1);

export const getClassName = (catalog: ColumnCatalog, index: number): string =>
  getName(catalog, index).replace(/_sumw$/i, "");

function findFirstColumn(catalog: ColumnCatalog, names: readonly string[]): number | undefined {
  return names
    .values()
    .map((name) => findColumn(catalog, name))
    .find((index) => index !== undefined);
}

/** The column of a histogram's sums of squared weights, or else of its errors. */
export function findVarianceColumn(catalog: ColumnCatalog, index: number): number | undefined {
  const className = getClassName(catalog, index);
  return className === ""
    ? undefined
    : findFirstColumn(
        catalog,
        VARIANCE_SUFFIXES.map((suffix) => className + suffix),
      );
}

/** The refusal of a column that would spoil the fit if it were wrongly taken for a class, or wrongly left out. */
export function createAmbiguityError(
  catalog: ColumnCatalog,
  index: number,
  cause: string,
  candidates: readonly number[],
): InputError {
  const others = candidates.filter((other) => other !== index).map((other) => getName(catalog, other));
  return new InputError(
    `${catalog.name}: ${quote(getName(catalog, index))} ${cause}. Name the classes with --templates` +
      `${others.length > 0 ? `. The other candidates are ${formatList(others)}` : ""}.`,
  );
}

export function requireName(catalog: ColumnCatalog, name: string, noun: string): number {
  const index = findFirstColumn(catalog, [`${name}_sumw`, name]);
  if (index !== undefined) return index;
  const names = catalog.table.columns.map((column) => column.name);
  const nested = names.filter((other) => other.endsWith(`/${name}`));
  const remedy = nested.length > 0 ? `Give its whole path: ${formatList(nested)}.` : formatSuggestion(name, names);
  throw new InputError(`${catalog.name} has no ${noun} ${quote(name)}. ${remedy}`);
}

const findDefaultData = (catalog: ColumnCatalog, directory: string): number | undefined =>
  findFirstColumn(
    catalog,
    DATA_NAMES.flatMap((name) => [directory + name, `${directory}${name}_sumw`]),
  );

function createMissingDataError({ name: file, table }: ColumnCatalog, noun: string): InputError {
  const remedy = table.headerless
    ? 'It has no header: add one, or name its columns as in --set "table.columns=[data, signal, background]".'
    : `Name the mixture's with --data, from ${formatList(table.columns.map(({ name }) => name))}.`;
  return new InputError(`${file} has no ${noun} "data". ${remedy}`);
}

/** Leaves out pairs of systematic variations, such as `signal_jesUp` and `signal_jesDown` beside `signal`. */
function selectDefaultTemplates(
  catalog: ColumnCatalog,
  candidates: readonly number[],
  leftOut: Map<number, string>,
): number[] {
  const getTokens = (index: number): string[] => splitTokens(getClassName(catalog, index));
  const keys = new Set(candidates.map((index) => getTokens(index).join("")));
  const containsOtherName = (tokens: readonly string[]): boolean =>
    tokens.some((_, start) =>
      tokens
        .slice(start, start === 0 ? -1 : undefined)
        .some((_token, offset) => keys.has(tokens.slice(start, start + offset + 1).join(""))),
    );
  const isVariation = (tokens: readonly string[]): boolean => {
    const [, prefix, direction, suffix] = /^(.*)(up|down|dn)(.*)$/.exec(tokens.join("")) ?? [];
    const opposites = direction === "up" ? ["down", "dn"] : ["up"];
    return opposites.some((opposite) => direction && keys.has(prefix + opposite + suffix)) && containsOtherName(tokens);
  };
  for (const index of candidates) if (isVariation(getTokens(index))) leftOut.set(index, "variation");

  const templates = candidates.filter((index) => !leftOut.has(index));
  for (const index of templates) {
    const tokens = splitTokens(getClassName(catalog, index).split("/").at(-1)!);
    const meaning =
      /(?:up|down|dn)$/.test(tokens.join("")) && containsOtherName(getTokens(index))
        ? "a systematic variation"
        : AMBIGUOUS_NAMES.find(([pattern]) => pattern.test(tokens.join(" ")))?.[1];
    if (meaning)
      throw createAmbiguityError(catalog, index, `may be ${meaning}, by its name, and not a class`, templates);
  }
  return templates;
}

function selectTemplates(
  catalog: ColumnCatalog,
  data: number,
  names: readonly string[] | undefined,
  noun: string,
  getExclusionReason: (index: number) => string | undefined,
): ColumnSelection {
  const indices = [...catalog.table.columns.keys()];
  const requested = names?.map((name) => requireName(catalog, name, noun));
  if (requested?.includes(data)) {
    const name = quote(getName(catalog, data));
    throw new InputError(`${catalog.name}: ${name} is both the data and a template. Remove it from --templates.`);
  }
  const used = requested ? [data, ...requested] : indices;
  const variances = new Set(used.map((index) => findVarianceColumn(catalog, index)));
  const others = indices.filter((index) => index !== data && !variances.has(index) && !requested?.includes(index));
  const leftOut = new Map<number, string>();
  for (const index of others) {
    const reason = requested ? "not listed" : getExclusionReason(index);
    if (reason) leftOut.set(index, reason);
  }
  const candidates = others.filter((index) => !leftOut.has(index));
  return { data, templates: requested ?? selectDefaultTemplates(catalog, candidates, leftOut), leftOut };
}

/** Chooses among a table's columns by their names and types. The default templates may still include axes. */
export function selectColumns(
  catalog: ColumnCatalog,
  request: ColumnRequest,
  splitIndices: readonly number[],
): ColumnSelection {
  const data = request.data === undefined ? findDefaultData(catalog, "") : requireName(catalog, request.data, "column");
  if (data === undefined) throw createMissingDataError(catalog, "column");
  const selection = selectTemplates(catalog, data, request.templates, "column", (index) => {
    if (splitIndices.includes(index)) return SPLIT_REASON;
    return catalog.table.columns[index].type === "number" ? undefined : "not numeric";
  });
  const fitted = splitIndices.find((index) => index === data || selection.templates.includes(index));
  if (fitted !== undefined)
    throw new InputError(
      `${catalog.name}: ${quote(getName(catalog, fitted))} is fitted, so it cannot also split the table.`,
    );
  return selection;
}

/** Chooses among histograms by their paths. A directory with data of its own is a region, and one region is fitted. */
export function selectHistograms(catalog: ColumnCatalog, request: ColumnRequest): ColumnSelection {
  const directories = catalog.table.columns.map(({ name }) => getDirectory(name));
  const regions = [...new Set(directories)].filter((directory) => findDefaultData(catalog, directory) !== undefined);
  let data: number;
  if (request.data === undefined) {
    const preferred = [getDirectory(request.templates?.[0] ?? ""), ""].find((region) => regions.includes(region));
    const choices = (preferred === undefined ? regions : [preferred]).map((region) =>
      findDefaultData(catalog, region)!,
    );
    if (choices.length === 0) throw createMissingDataError(catalog, "histogram");
    if (choices.length > 1) {
      const names = formatList(choices.map((index) => getName(catalog, index)));
      throw new InputError(`${catalog.name} has data in several directories: ${names}. Choose one with --data.`);
    }
    [data] = choices;
  } else data = requireName(catalog, request.data, "histogram");

  const dataDirectory = directories[data];
  const hasSiblings = directories.filter((directory) => directory === dataDirectory).length > 2;
  const otherRegions = regions.filter((region) => !dataDirectory.startsWith(region));
  const selection = selectTemplates(catalog, data, request.templates, "histogram", (index) => {
    const directory = directories[index];
    const isOutside = hasSiblings
      ? !directory.startsWith(dataDirectory)
      : directory !== dataDirectory && regions.includes(directory);
    return isOutside || otherRegions.some((region) => directory.startsWith(region)) ? "other directory" : undefined;
  });
  const nested = selection.templates.find((index) => directories[index] !== dataDirectory);
  if (request.templates || !hasSiblings || nested === undefined) return selection;
  throw createAmbiguityError(catalog, nested, "is in a subdirectory, so it may not be a class", selection.templates);
}
