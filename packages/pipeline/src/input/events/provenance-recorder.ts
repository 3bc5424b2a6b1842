import { statSync } from "node:fs";
import { type Context, formatList, InputError, type InputRecord, sum } from "@mixfit/core";
import { HASH_FILES_TASK } from "../tables/file-hash.ts";
import type { Input } from "../tables/open.ts";
import type { JoinedInput } from "./label-file.ts";

/** From this size, another thread hashes files while this one reads them. It is then warm for training, too. */
const MIN_THREADED_BYTES = 2 ** 23;

/** Counts each input's events as they are read, and describes the inputs for the provenance. */
export class ProvenanceRecorder {
  readonly #eventCounts: Map<Input, number>;
  readonly #hashes: Promise<Pick<InputRecord, "bytes" | "sha256">[]>;

  constructor(inputs: readonly JoinedInput[], context: Context) {
    const all = [...inputs, ...inputs.flatMap(({ labelInput }) => labelInput ?? [])];
    this.#eventCounts = new Map(all.map((input) => [input, 0]));
    const files = all.flatMap(({ file }) => file ?? []);
    const inline = sum(files.map((file) => statSync(file).size)) < MIN_THREADED_BYTES;
    this.#hashes = context
      .stage("")
      .parallel(HASH_FILES_TASK, [files], { inline })
      .then(([hashes]) => hashes);
    // `buildRecords` rethrows a rejection. If reading fails first, it must not be an unhandled one.
    this.#hashes.catch(() => undefined);
  }

  addEventCount(input: Input, events: number): void {
    this.#eventCounts.set(input, events + this.#eventCounts.get(input)!);
  }

  /** Throws if a file changed while it was read, or if two files have the same content and are not `areSeparate` samples. */
  async buildRecords(role: InputRecord["role"], areSeparate: boolean = false): Promise<InputRecord[]> {
    const hashes = (await this.#hashes).values();
    for (const input of this.#eventCounts.keys()) input.assertUnchanged?.();
    const records = Array.from(this.#eventCounts, ([{ name, file }, events]) => ({
      role,
      name,
      events,
      ...(file && hashes.next().value),
    }));
    const byHash = Map.groupBy(
      records.filter(({ sha256, events }) => sha256 && events > 0),
      ({ sha256 }) => sha256,
    ).values();
    // One file may be opened twice, for two of its trees.
    const identicalFiles = byHash
      .map((same) => [...new Set(same.map(({ name }) => name))])
      .find((names) => names.length > 1);
    if (identicalFiles && !areSeparate)
      throw new InputError(
        `${formatList(identicalFiles)} have the same content, so their events would count twice. Keep one.`,
      );
    return records;
  }
}
