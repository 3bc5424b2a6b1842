import { hash } from "node:crypto";
import {
  appendFileSync,
  createReadStream,
  createWriteStream,
  existsSync,
  mkdtempSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { createRandom, registry } from "mixfit";
import { createContext } from "@mixfit/core/host";
import { runCommand, createPeerCommand } from "./processes.ts";

const temporaryDirectory = mkdtempSync(join(tmpdir(), "mixfit-bench-"));
process.on("exit", () => rmSync(temporaryDirectory, { recursive: true, force: true }));

export const getTemporaryPath = (name: string): string => join(temporaryDirectory, name);

/** A CSV file of the projection paper's example, written at first use. Each size has its own seed. */
export async function writeGaussiansFile(events: number): Promise<string> {
  const file = getTemporaryPath(`gaussians-${events}.csv`);
  if (existsSync(file)) return file;
  const { part: definition } = registry.find("generator", "gaussians");
  const context = createContext({ seed: events });
  const table = await (await definition.load()).generate(definition.options.parse({ events }), context);
  const names = table.columns.map(({ name }) => name);
  const label = names.indexOf(table.label!);
  writeFileSync(file, `${names.join()}\n`);
  for await (const { size, numbers, texts } of table.read(
    { numbers: [...names.keys()].toSpliced(label, 1), texts: [label] },
    context,
  )) {
    const [{ codes, values }] = texts;
    const lines = Array.from(
      { length: size },
      (_, row) => `${numbers.map((column) => column[row].toFixed(6)).join()},${values[codes[row]]}\n`,
    );
    appendFileSync(file, lines.join(""));
  }
  return file;
}

/** A CSV file in another format. All but gzip are written by the peers' libraries, as users' files are. */
export async function convertFile(file: string, extension: "csv.gz" | "parquet" | "feather" | "npy"): Promise<string> {
  const target = file.replace(/csv$/, extension);
  if (existsSync(target)) return target;
  if (extension === "csv.gz")
    await pipeline(createReadStream(file), createGzip({ level: 1 }), createWriteStream(target));
  else runCommand(createPeerCommand("convert.py", file, target));
  return target;
}

export interface SampleShape {
  readonly events: number;
  readonly classes?: number;
  readonly features?: number;
  /** Values of the column `run`, interleaved. */
  readonly runs?: number;
}

/** Writing more distinct rows than this would take longer than the job that reads them. */
const MAX_DISTINCT_ROWS = 500_000;

/** A CSV file of overlapping normal classes, each shifted in its own direction. */
export function writeSampleFile(role: string, { events, classes = 3, features = 10, runs }: SampleShape): string {
  const file = getTemporaryPath(`${role}-${events}-${classes}-${features}-${runs}.csv`);
  if (existsSync(file)) return file;
  const [centreRandom, random] = [createRandom(1, "centres"), createRandom(1, role)];
  const centres = Array.from({ length: classes }, () =>
    Array.from({ length: features }, () => (2 * centreRandom.normal()) / Math.sqrt(features)),
  );
  const lines = Array.from({ length: Math.min(events, MAX_DISTINCT_ROWS) }, (_, row) => {
    const label = random.integer(classes);
    return `${centres[label].map((centre) => (centre + random.normal()).toFixed(5)).join()},${runs ? row % runs : `C${label}`}\n`;
  });
  writeFileSync(file, `${centres[0].map((_, axis) => `x${axis + 1}`).join()},${runs ? "run" : "class"}\n`);
  const block = Buffer.from(lines.join(""));
  for (let written = 0; written < events; written += lines.length) appendFileSync(file, block);
  return file;
}

/** Writes a pipeline, a study or histograms. JSON is valid YAML. */
export function writeJsonFile(content: object): string {
  const file = getTemporaryPath(`${hash("sha1", JSON.stringify(content))}.json`);
  writeFileSync(file, JSON.stringify(content));
  return file;
}
