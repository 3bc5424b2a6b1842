import { createChunks, type Mixture, type Sample, sum } from "@mixfit/core";
import { copyChunk, readStoredChunks, type StoredChunk } from "@mixfit/core/host";

/** A mixture in a spool. */
export class StoredMixture implements Mixture {
  readonly size: number;
  readonly chunks: readonly StoredChunk[];
  readonly features: readonly string[];

  constructor(chunks: readonly StoredChunk[], features: readonly string[]) {
    this.size = sum(chunks.map(({ size }) => size));
    this.chunks = chunks;
    this.features = features;
  }

  *[Symbol.iterator](): Generator<Sample> {
    for (const { arrays, ...rest } of readStoredChunks(this.chunks))
      yield { ...rest, features: this.features, columns: arrays };
  }
}

/** A mixture as plain data, for another thread. Events in a spool's file are not copied. */
export type PortableMixture = Pick<StoredMixture, "chunks" | "features"> | { readonly samples: readonly Sample[] };

export const toPortableMixture = (events: Mixture): PortableMixture =>
  events instanceof StoredMixture
    ? { chunks: events.chunks, features: events.features }
    : { samples: Array.from(events, copyChunk) };

export const fromPortableMixture = (portable: PortableMixture): Mixture =>
  "chunks" in portable ? new StoredMixture(portable.chunks, portable.features) : createChunks(...portable.samples);

/** Each chunk of `events` as a mixture of its own. */
export const splitMixture = (events: Mixture): Mixture[] =>
  events instanceof StoredMixture
    ? events.chunks.map((chunk) => new StoredMixture([chunk], events.features))
    : Array.from(events, (chunk) => createChunks(copyChunk(chunk)));
