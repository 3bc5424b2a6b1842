import { createCipheriv } from "node:crypto";
import type { Random } from "@mixfit/core";

/** Maps 16 random bits to a Poisson count of mean 1. */
const POISSON_QUANTILES = new Uint8Array(2 ** 16);
let probability = Math.exp(-1);
for (let count = 1, cumulative = probability; count < 9; probability /= count++, cumulative += probability) {
  POISSON_QUANTILES.fill(count, Math.round(cumulative * POISSON_QUANTILES.length));
}

const CLUSTERS_PER_BATCH = 64;

/**
 * The Poisson bootstrap: each call draws one cluster's multiplicity in every replica, from Poisson(1). A cluster is a
 * group, or an event that has none. The draws are independent, so a sample can be resampled as it streams. Each
 * returned array is valid until the next call.
 */
export function createPoissonWeightSampler(random: Random, replicaCount: number): () => Uint8Array {
  const key = Uint8Array.from({ length: 16 }, () => random.integer(256));
  const cipher = createCipheriv("aes-128-ctr", key, new Uint8Array(16));
  const [zeros, multiplicities] = [new Uint16Array(replicaCount * CLUSTERS_PER_BATCH), new Uint8Array(replicaCount)];
  let bits: Uint8Array = new Uint8Array();
  let offset = 0;
  return () => {
    if (offset === bits.length) [bits, offset] = [cipher.update(zeros), 0];
    for (let replica = 0; replica < replicaCount; replica++, offset += 2)
      multiplicities[replica] = POISSON_QUANTILES[bits[offset] | (bits[offset + 1] << 8)];
    return multiplicities;
  };
}
