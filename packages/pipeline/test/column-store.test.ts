import { Spool } from "@mixfit/core/host";
import { expect, test } from "vitest";
import { ColumnStore } from "../src/input/events/column-store.ts";

test.each([undefined, 0, 2, 4, 6, 1000, 2.5, -1, 1e15])(
  "columns are complete when the table declares %s rows",
  (rows) => {
    using spool = new Spool();
    const store = new ColumnStore(2, [{ table: { rows } }], spool);
    for (const chunk of [[1, 2, 3], [4, 5], [6]])
      store.appendChunk([Float64Array.from(chunk), Float64Array.from(chunk, (value) => -value)], chunk.length);
    expect(store.buildColumns().map((column) => [...column])).toEqual([
      [1, 2, 3, 4, 5, 6],
      [-1, -2, -3, -4, -5, -6],
    ]);
  },
);
