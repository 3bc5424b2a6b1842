// Each reader's CPU time and peak memory at two sizes, and the text reader beside csv-parse: node bench/readers.ts [ROWS]
import { createReadStream } from "node:fs";
import { basename } from "node:path";
import { createContext } from "@mixfit/core/host";
import sources from "@mixfit/sources";
import { parse } from "csv-parse";

const READERS = [
  ["events.csv", "text"],
  ["events.csv", "csv-parse"],
  ["events.csv.zst", "text"],
  ["events.jsonl", "json-lines"],
  ["events.npz", "npz"],
  ["columns.h5", "hdf5"],
  ["compound.h5", "hdf5"],
  ["arrays.parquet", "parquet"],
] as const;

async function sumWithCsvParse(path: string): Promise<number> {
  let total = 0;
  const parser = createReadStream(path).pipe(parse({ fromLine: 2 }));
  parser.on("data", (cells: string[]) => {
    for (const cell of cells) total += Number(cell);
  });
  await new Promise((resolve, reject) => parser.on("end", resolve).on("error", reject));
  return total;
}

async function sumWithSource(path: string, reader: string): Promise<number> {
  const definition = sources.sources!.find(({ name }) => name === reader)!;
  const context = createContext({ seed: 1 });
  const table = await (
    await definition.load()
  ).open({ path, name: basename(path) }, definition.options.parse({}), context);
  const numbers = table.columns.flatMap(({ type }, index) => (type === "number" ? [index] : []));
  let total = 0;
  for await (const chunk of table.read({ numbers, texts: [] }, context))
    for (const column of chunk.numbers) for (let row = 0; row < chunk.size; row++) total += column[row];
  return total;
}

async function measureReader(path: string, reader: string, expectedSum: number): Promise<void> {
  const start = process.cpuUsage();
  const total = await (reader === "csv-parse" ? sumWithCsvParse(path) : sumWithSource(path, reader));
  const { user, system } = process.cpuUsage(start);
  if (!(Math.abs(total - expectedSum) < 1e-6)) throw new Error(`${path} sums to ${total}, expected ${expectedSum}`);
  console.log(`${((user + system) / 1e6).toFixed(2)} s, ${Math.round(process.resourceUsage().maxRSS / 1024)} MB`);
}

async function measureAllReaders(rowCount: number): Promise<void> {
  const { getTemporaryPath } = await import("./inputs.ts");
  const { createPeerCommand, runCommand } = await import("./processes.ts");
  for (const rows of [rowCount, 10 * rowCount]) {
    const expectedSum = runCommand(createPeerCommand("formats.py", getTemporaryPath(""), String(rows))).stdout.trim();
    for (const [name, reader] of READERS) {
      const parameters = [...process.execArgv, import.meta.filename, getTemporaryPath(name), reader, expectedSum];
      console.log(`${rows} rows, ${name}, ${reader}: ${runCommand([process.execPath, ...parameters]).stdout.trim()}`);
    }
  }
}

const [first = "100000", reader, expectedSum] = process.argv.slice(2);
await (reader ? measureReader(first, reader, Number(expectedSum)) : measureAllReaders(Number(first)));
