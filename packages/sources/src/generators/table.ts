import type { Context, Random, Selection, Table, TableChunk } from "@mixfit/core";
import { TextColumnBuilder } from "../columns.ts";

const CHUNK_EVENTS = 16_384;

/** What a generator provides to `createGeneratedTable`. */
interface Population {
  readonly events: number;
  readonly features: readonly string[];
  readonly classes: readonly string[];
  readonly proportions: readonly number[];
  /** Starts anew at each call, so that every reading gives the same events. */
  readonly createRandomStream: () => Random;
  /** Fills a column for each feature, for events of the given classes. */
  readonly fillColumns: (columns: readonly Float64Array[], labels: Uint32Array, random: Random) => void;
}

/** The features, and then the column "class". */
export function createGeneratedTable({
  events,
  features,
  classes,
  proportions,
  createRandomStream,
  fillColumns,
}: Population): Table {
  async function* read({ numbers, texts }: Selection, context: Context): AsyncGenerator<TableChunk> {
    const random = createRandomStream();
    const buffers = features.map(() => new Float64Array(Math.min(events, CHUNK_EVENTS)));
    for (let first = 0; first < events; first += CHUNK_EVENTS) {
      const size = Math.min(CHUNK_EVENTS, events - first);
      const labels = new Uint32Array(size);
      for (let i = 0; i < size; i++) labels[i] = random.pick(proportions);
      const columns = buffers.map((buffer) => buffer.subarray(0, size));
      fillColumns(columns, labels, random);
      yield {
        size,
        numbers: numbers.map((index) => columns[index] ?? Float64Array.from(labels, (label) => Number(classes[label]))),
        texts: texts.map((index) =>
          index < columns.length
            ? new TextColumnBuilder(size).appendCells(columns[index], 0, size)
            : { codes: labels, values: classes },
        ),
        locate: (row): string => `event ${first + row + 1}`,
      };
      await context.progress((first + size) / events);
    }
  }

  return {
    columns: [...features.map((name) => ({ name, type: "number" as const })), { name: "class", type: "text" }],
    label: "class",
    truth: Object.fromEntries(classes.map((name, index) => [name, proportions[index]])),
    read,
  };
}
