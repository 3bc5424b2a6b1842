import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "@mixfit/pipeline";

/** A directory of files, each named by a hash and written atomically. */
export class BlobStore {
  readonly directory: string;

  constructor(directory: string) {
    this.directory = directory;
  }

  #getPath(key: string): string {
    // Keys arrive in jobs, and must never lead out of the directory.
    if (!/^[0-9a-f]{64}$/.test(key)) throw new Error("A job has a blob key that is not a SHA-256 hash.");
    return join(this.directory, key);
  }

  has(key: string): boolean {
    return existsSync(this.#getPath(key));
  }

  read(key: string): Buffer {
    return readFileSync(this.#getPath(key));
  }

  write(key: string, bytes: Uint8Array): Promise<void> {
    return writeAtomically(this.#getPath(key), (write) => write(bytes));
  }

  remove(key: string): void {
    rmSync(this.#getPath(key), { force: true });
  }
}
