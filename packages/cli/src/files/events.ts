import { once } from "node:events";
import { InputError } from "@mixfit/core";
import type { EventRows } from "@mixfit/pipeline";
import { encodeEventRowsCsv } from "@mixfit/report";

type Write = (data: Uint8Array) => Promise<void>;

/** Encodes the per-event file. `finish` writes what the format needs after the last rows. */
export interface EventWriter {
  readonly writeRows: (rows: EventRows) => Promise<void>;
  readonly finish: () => Promise<void>;
}

/** Extensions of formats that are not written. CSV under such a name would mislead whatever opens it. */
const UNSUPPORTED_EXTENSION =
  /\.(?:root|h5|hdf5?|npy|npz|xlsx?|arrows?|feather|ipc|jsonl?|ndjson|tsv|pkl|fits|parquet(?=\.gz))(?:\.gz)?$|\.(?:zstd?|zip|bz2|xz|lz4)$/i;

async function createGzipWriter(write: Write): Promise<EventWriter> {
  const { constants, createGzip } = await import("node:zlib");
  // Digits gain little from a longer search for matches.
  const gzip = createGzip({ level: constants.Z_BEST_SPEED, chunkSize: 1 << 20 });
  const writing = (async (): Promise<void> => {
    for await (const chunk of gzip) await write(chunk as Buffer);
  })();
  // A write error is rethrown by the next call.
  writing.catch(() => undefined);
  return {
    async writeRows(rows): Promise<void> {
      // Waiting before the write lets zlib's thread compress while the next rows are computed.
      if (gzip.writableNeedDrain) await once(gzip, "drain").catch(() => writing);
      if (gzip.destroyed) await writing;
      gzip.write(encodeEventRowsCsv(rows));
    },
    finish(): Promise<void> {
      gzip.end();
      return writing;
    },
  };
}

function createCsvWriter(write: Write): EventWriter {
  let writing = Promise.resolve();
  return {
    async writeRows(rows): Promise<void> {
      // These rows are encoded while the previous ones are written.
      const bytes = encodeEventRowsCsv(rows);
      await writing;
      writing = write(bytes);
      // A write error is rethrown by the next call.
      writing.catch(() => undefined);
    },
    finish: () => writing,
  };
}

export function validateEventFileName(file: string): void {
  if (UNSUPPORTED_EXTENSION.test(file))
    throw new InputError(`--per-event cannot write ${file}. Give a name that ends in .csv, .csv.gz or .parquet.`);
}

/** A writer of the format that the extension of `file` names: Parquet, gzipped CSV or, by default, CSV. */
export async function createEventWriter(file: string, write: Write): Promise<EventWriter> {
  if (/\.(?:parquet|parq|pq)$/i.test(file)) return (await import("./events-parquet.ts")).createParquetWriter(write);
  if (/\.gz$/i.test(file)) return await createGzipWriter(write);
  return createCsvWriter(write);
}
