import { hash } from "node:crypto";
import { availableParallelism } from "node:os";
import type { BlobStore } from "../jobs/blob-store.ts";
import { LruCache } from "../jobs/lru-cache.ts";
import type { QueueConnection } from "./connection.ts";

const MAX_CACHED_BLOBS = 16 + 2 * availableParallelism();

/** Copies blobs from the server to this machine, and keeps the most recently used. */
export class BlobDownloader {
  readonly #connection: QueueConnection;
  readonly #blobs: BlobStore;
  readonly #transfers = new LruCache<Promise<void>>(MAX_CACHED_BLOBS, (key) => this.#blobs.remove(key));

  constructor(connection: QueueConnection, blobs: BlobStore) {
    this.#connection = connection;
    this.#blobs = blobs;
  }

  /** Downloads `key` unless it is present. With `isData`, the key is the content's hash, which is verified. */
  fetchBlob(key: string, isData: boolean): Promise<void> {
    const downloadBlob = async (): Promise<void> => {
      const bytes = this.#blobs.has(key) ? undefined : await this.#connection.getBlob(key);
      if (bytes && isData && hash("sha256", bytes) !== key) await this.#connection.removeBlobs([key]);
      else if (bytes) await this.#blobs.write(key, bytes);
    };
    return this.#transfers.update(key, (previous = Promise.resolve()) => previous.then(downloadBlob, downloadBlob));
  }
}
