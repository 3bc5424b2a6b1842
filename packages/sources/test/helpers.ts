import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { createContext } from "@mixfit/core/host";
import plugin from "../src/index.ts";

export const context = createContext({ seed: 1 });

const directory = mkdtempSync(join(tmpdir(), "mixfit-sources-"));
// Test files share this module, so none of them may remove the directory.
process.on("exit", () => rmSync(directory, { recursive: true, force: true }));

export function writeTemporaryFile(content, name = "data.csv") {
  writeFileSync(join(directory, name), content);
  return join(directory, name);
}

export const getFixturePath = (name) => join(import.meta.dirname, "fixtures", name);

export async function openTable(path, options = {}) {
  const matchesExtension = (part) =>
    part.extensions.some((extension) => path.replace(/\.(gz|zst)$/, "").endsWith(extension));
  const part = plugin.sources.find(matchesExtension) ?? plugin.sources.find(({ name }) => name === "text");
  return await (await part.load()).open({ path, name: basename(path) }, part.options.parse(options), context);
}

/** Whole columns by name: those in `numbers` as numbers, then those in `texts` as text. */
export async function readColumns(table, { numbers = [], texts = [] }, readContext = context) {
  const getIndex = (name) =>
    Number.isInteger(name) ? name : table.columns.findIndex((column) => column.name === name);
  const columns = [...numbers, ...texts].map(() => []);
  for await (const chunk of table.read({ numbers: numbers.map(getIndex), texts: texts.map(getIndex) }, readContext)) {
    const parts = [
      ...chunk.numbers,
      ...chunk.texts.map(({ codes, values }) => Array.from(codes, (code) => values[code])),
    ];
    for (const [index, part] of parts.entries()) {
      if (part.length !== chunk.size) throw new Error("A column's length is not its chunk's size");
      for (const value of part) columns[index].push(value);
    }
  }
  return columns;
}

/** Every flat column of a file, read as its type says. */
export async function readTable(path, options = {}, readContext = context) {
  const table = await openTable(path, options);
  const listNames = (type) => table.columns.filter((column) => column.type === type).map(({ name }) => name);
  const [numbers, texts] = [listNames("number"), listNames("text")];
  const columns = await readColumns(table, { numbers, texts }, readContext);
  return Object.fromEntries([...numbers, ...texts].map((name, index) => [name, columns[index]]));
}
