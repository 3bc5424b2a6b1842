import { hash } from "node:crypto";
import { serialize } from "node:v8";
import { formatCount, type InputRecord, type Sample, sum } from "@mixfit/core";
import { listSampleIds, type Loaded, readSampleFiles, readTrueFractions } from "@mixfit/pipeline";

/** Mixtures per job: large enough to amortise a job's overhead, small enough to balance the load. */
export const BLOCK_SIZE = 50;

/** Stores a blob, and returns its key. */
export type BlobWriter = (bytes: Buffer) => Promise<string>;

/** A pre-drawn mixture. A blob holds `BLOCK_SIZE` of them. */
export interface StoredSample {
  readonly chunks: readonly Sample[];
  /** Empty where the true fractions are unknown. */
  readonly truth: readonly number[];
}

export interface SampleSet {
  readonly ids: readonly string[];
  /** The key of each block's blob. */
  readonly keys: readonly string[];
  readonly meanEventCount: number;
  readonly inputs: readonly InputRecord[];
}

/** Reads the mixture files of `loaded` into blobs. Only one block is in memory at a time. */
export async function storeSamples(
  loaded: Loaded,
  fractionsFile: string | undefined,
  writeBlob: BlobWriter,
): Promise<SampleSet> {
  const ids = listSampleIds(loaded);
  const truth =
    fractionsFile === undefined
      ? undefined
      : await readTrueFractions(fractionsFile, ids, loaded, ["mixture", "fractions"]);
  const [keys, records, block]: [string[], InputRecord[], StoredSample[]] = [[], [], []];
  for await (const { chunks, record } of readSampleFiles(loaded)) {
    block.push({ chunks, truth: truth?.fractions[records.length] ?? [] });
    records.push(record);
    if (block.length === BLOCK_SIZE || records.length === ids.length)
      keys.push(await writeBlob(serialize(block.splice(0))));
  }
  const events = sum(records.map((record) => record.events));
  // Thousands of records would bury the others, so they become one, with the hash of their hashes.
  const combined: InputRecord = {
    role: "mixture",
    name: `${formatCount(ids.length, "sample file")}, from ${records[0].name}`,
    events,
    bytes: sum(records.map(({ bytes }) => bytes ?? 0)),
    sha256: hash("sha256", records.map(({ sha256 }) => `${sha256}\n`).join("")),
  };
  return { ids, keys, meanEventCount: events / ids.length, inputs: truth ? [combined, truth.record] : [combined] };
}
