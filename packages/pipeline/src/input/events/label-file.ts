import { formatCount, formatList, InputError, type Table, type TableChunk, type TextColumn } from "@mixfit/core";
import type { Origin } from "../../config/resolve.ts";
import type { Environment } from "../../config/settings.ts";
import { findColumn, requireColumn } from "../tables/columns.ts";
import { type Input, openInputs } from "../tables/open.ts";

/** An input whose label columns come from another file. */
export interface JoinedInput extends Input {
  readonly labelInput?: Input;
}

/** `inputs`, each with the labels from its file under the key `labelFile`, row by row. */
export async function joinLabelFiles(inputs: readonly Input[], environment: Environment): Promise<JoinedInput[]> {
  const { keys, path } = inputs[0].origin;
  if (!keys.labelFile) return [...inputs];
  const keyPath = [...path, "labelFile"];
  const origin: Origin = { keys: { file: keys.labelFile }, pipelineKeys: ["file"], path: keyPath };
  let labelInputs = await openInputs(origin, environment);
  // Text labels look like a header, so detection can miss one, as in pandas' ",y". A label's name implies that there is one.
  const isHeaderMissed = ({ table }: Input): boolean =>
    table.headerless === true &&
    table.columns.length > 1 &&
    [keys.label ?? []].flat().some((name) => !/^c\d+$/.test(name));
  if (labelInputs.every(isHeaderMissed))
    labelInputs = await openInputs({ ...origin, keys: { ...origin.keys, header: true } }, environment);
  if (labelInputs.length !== inputs.length) {
    throw new InputError(
      `There are ${formatCount(labelInputs.length, "label file")} for ${formatCount(inputs.length, "file")} of events. Give one for each, in the same order.`,
      keyPath,
    );
  }
  return Array.fromAsync(inputs, async (input, index) => {
    const labelInput = labelInputs[index];
    const names = [keys.label ?? labelInput.name].flat();
    const { table } = labelInput;
    const named = [...table.columns.keys()].filter((column) => table.columns[column].name !== "");
    const isOnlyColumn = named.length === 1 && names.length === 1;
    if (keys.label === undefined && !isOnlyColumn) {
      const columns = formatList(table.columns.map(({ name }) => name));
      throw new InputError(
        `Name the column of classes with the key "label". ${labelInput.name} has ${columns}.`,
        keyPath,
      );
    }
    const repeated = names.find((name) => findColumn(input, name) !== undefined);
    if (repeated !== undefined)
      throw new InputError(`${input.name} has the label column too. Remove "label" or "labelFile".`, keyPath);
    const indices = isOnlyColumn ? named : names.map((name) => requireColumn(labelInput, name, [...path, "label"]));
    const labels = await readLabels(labelInput, indices, environment);
    return { ...input, labelInput, table: appendLabels(input, labelInput, names, labels) };
  });
}

/** Whole columns as text. */
async function readLabels({ table }: Input, indices: number[], { context }: Environment): Promise<TextColumn[]> {
  const columns = indices.map(() => ({ dictionary: new Map<string, number>(), parts: [] as Uint32Array[] }));
  for await (const { size, texts } of table.read(
    { numbers: [], texts: indices },
    context.stage("Reading the labels"),
  )) {
    for (const [index, { dictionary, parts }] of columns.entries()) {
      const translation = texts[index].values.map((value) => dictionary.getOrInsert(value, dictionary.size));
      parts.push(texts[index].codes.subarray(0, size).map((code) => translation[code]));
    }
  }
  // In a bare list of text labels, the reader takes the first for a header. A real header is no class's name.
  const firstCode =
    table.columns.length === 1 && !table.headerless ? columns[0].dictionary.get(table.columns[0].name) : undefined;
  if (firstCode !== undefined) columns[0].parts.unshift(Uint32Array.of(firstCode));
  return columns.map(({ dictionary, parts }) => {
    const codes = new Uint32Array(parts.reduce((total, { length }) => total + length, 0));
    let offset = 0;
    for (const part of parts) codes.set(part, (offset += part.length) - part.length);
    return { codes, values: [...dictionary.keys()] };
  });
}

function appendLabels(input: Input, labelInput: Input, names: readonly string[], labels: readonly TextColumn[]): Table {
  const { table } = input;
  const baseCount = table.columns.length;
  const labelCount = labels[0].codes.length;
  const read: Table["read"] = async function* (selection, context): AsyncGenerator<TableChunk> {
    const [numbers, texts] = [selection.numbers, selection.texts].map((indices) =>
      indices.filter((index) => index < baseCount),
    );
    let rowCount = 0;
    for await (const chunk of table.read({ numbers, texts }, context)) {
      const start = rowCount;
      rowCount += chunk.size;
      // The remaining rows are counted for the message.
      if (rowCount > labelCount) continue;
      const getLabels = (index: number): TextColumn => {
        const { codes, values } = labels[index - baseCount];
        return { codes: codes.subarray(start, start + chunk.size), values };
      };
      const toNumbers = ({ codes, values }: TextColumn): Float64Array =>
        Float64Array.from(codes, (code) => (values[code] === "" ? Number.NaN : Number(values[code])));
      yield {
        size: chunk.size,
        locate: (row): string => chunk.locate(row),
        numbers: selection.numbers.map((index) => chunk.numbers[numbers.indexOf(index)] ?? toNumbers(getLabels(index))),
        texts: selection.texts.map((index) => chunk.texts[texts.indexOf(index)] ?? getLabels(index)),
      };
    }
    if (rowCount === labelCount) return;
    throw new InputError(
      `${labelInput.name} has ${formatCount(labelCount, "label")}, and ${input.name} has ${formatCount(rowCount, "event")}. ` +
        "Give one label for each event, in the same order.",
      labelInput.origin.path,
    );
  };
  const columns = [...table.columns, ...names.map((name) => ({ name, type: "text" as const }))];
  return { ...table, columns, label: names[0], read };
}
