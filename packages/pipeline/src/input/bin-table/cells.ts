import { type Context, formatCount, InputError, isInputError, LIMITS, quote } from "@mixfit/core";
import type { Input } from "../tables/open.ts";

/** An error about one row. `locateError` finds its line, which takes another pass over the file. */
export class RowError extends InputError {
  readonly row: number;
  readonly column: number | undefined;

  constructor(reason: string, row: number, column?: number) {
    super(reason);
    this.row = row;
    this.column = column;
  }
}

export async function locateError(input: Input, error: RowError, data: number, context: Context): Promise<InputError> {
  const location = [input.name];
  let offset = error.row;
  for await (const chunk of input.table.read({ numbers: [], texts: [data] }, context)) {
    if (offset < chunk.size) {
      location.push(chunk.locate(offset));
      break;
    }
    offset -= chunk.size;
  }
  if (error.column !== undefined) location.push(`column ${quote(input.table.columns[error.column].name)}`);
  return new InputError(`${location.join(", ")}: ${error.reason}`);
}

/** Whether every cell of some columns is a number or blank, which is much faster to find than their text. */
export async function areNumeric(input: Input, columns: readonly number[], context: Context): Promise<boolean> {
  try {
    await readCells(input, columns, [], context);
    return true;
  } catch (error) {
    if (isInputError(error)) return false;
    throw error;
  }
}

/** A column as numbers, with NaN for each cell that is text. */
export async function readLooseNumbers(input: Input, column: number, context: Context): Promise<number[]> {
  try {
    return (await readCells(input, [column], [], context)).numbers.get(column)!;
  } catch (error) {
    if (!isInputError(error)) throw error;
    const { texts } = await readCells(input, [], [column], context);
    return texts.get(column)!.map((text) => (text.trim() === "" ? Number.NaN : Number(text)));
  }
}

/** Whole columns, by their indices: some as numbers, and some as text. */
export async function readCells(
  input: Input,
  numberColumns: readonly number[],
  textColumns: readonly number[],
  context: Context,
): Promise<{ numbers: Map<number, number[]>; texts: Map<number, string[]> }> {
  const numbers = new Map(numberColumns.map((column): [number, number[]] => [column, []]));
  const texts = new Map(textColumns.map((column): [number, string[]] => [column, []]));
  if (numbers.size + texts.size === 0) return { numbers, texts };
  const selection = { numbers: [...numbers.keys()], texts: [...texts.keys()] };
  let rowCount = 0;
  for await (const chunk of input.table.read(selection, context)) {
    rowCount += chunk.size;
    if (rowCount > LIMITS.bins)
      throw new InputError(`${input.name}: the limit is ${formatCount(LIMITS.bins, "bin")}. Merge some.`);
    for (const [index, column] of [...numbers.values()].entries())
      for (let row = 0; row < chunk.size; row++) column.push(chunk.numbers[index][row]);
    for (const [index, column] of [...texts.values()].entries()) {
      const { codes, values } = chunk.texts[index];
      for (let row = 0; row < chunk.size; row++) column.push(values[codes[row]]);
    }
  }
  return { numbers, texts };
}
