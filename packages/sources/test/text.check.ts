import { createContext, Pool } from "@mixfit/core/host";
import { expect, test } from "vitest";
import { context, openTable, writeTemporaryFile } from "./helpers.ts";

test("threads and block ends change neither the rows nor their lines", async () => {
  const count = 90_000;
  const filler = `${"a".repeat(400)}\r\n`.repeat(2);
  const rows = Array.from({ length: count }, (_, row) => `${row},"${filler}",k${row % 7}\r\n`);
  const table = await openTable(writeTemporaryFile(`n,note,kind\r\n${rows.join("")}oops,,k\r\n`));
  await using pool = new Pool(2);
  for (const within of [context, createContext({ seed: 1, pool })]) {
    let seen = 0;
    const reading = async () => {
      for await (const { size, numbers, texts, locate } of table.read({ numbers: [0], texts: [2] }, within)) {
        expect(locate(size - 1)).toBe(`line ${2 + 3 * (seen + size - 1)}`);
        expect(
          numbers[0].every(
            (value, row) => value === seen + row && texts[0].values[texts[0].codes[row]] === `k${value % 7}`,
          ),
        ).toBe(true);
        seen += size;
      }
    };
    await expect(reading()).rejects.toThrow(`line ${2 + 3 * count}, column "n"`);
    expect(seen).toBeGreaterThan(0.95 * count);
  }
});
