import type { Awaitable, Context, Selection, Table, TableChunk } from "@mixfit/core";
import { type ComponentRef, wrapComponentError } from "@mixfit/core/host";

/** Opens a source's or a generator's table, so that an error in opening or reading it is reported under its name. */
export async function wrapTableErrors(
  component: ComponentRef,
  context: Context,
  open: () => Awaitable<Table>,
): Promise<Table> {
  const wrapError = async (cause: unknown): Promise<unknown> => {
    // If the run was aborted, this throws the abort reason instead.
    await context.stage("").progress(0);
    return wrapComponentError(component, cause);
  };
  try {
    const table = await open();
    if (!Array.isArray(table?.columns) || typeof table.read !== "function")
      throw new Error('the returned table must have the array "columns" and the function "read".');
    async function* read(selection: Selection, readContext: Context): AsyncGenerator<TableChunk> {
      try {
        for await (const chunk of table.read(selection, readContext)) yield validateChunk(chunk, selection);
      } catch (cause) {
        throw await wrapError(cause);
      }
    }
    return { ...table, read };
  } catch (cause) {
    throw await wrapError(cause);
  }
}

function validateChunk(chunk: TableChunk, { numbers, texts }: Selection): TableChunk {
  const isComplete =
    numbers.every((_, index) => chunk.numbers?.[index]?.length >= chunk.size) &&
    texts.every((_, index) => chunk.texts?.[index]?.codes?.length >= chunk.size);
  if (isComplete) return chunk;
  throw new Error(`a chunk of size ${chunk.size} must have that many values in each selected column.`);
}
