import { createDataView } from "../bytes.ts";

const PRIME_1 = 0x9e_37_79_b1 | 0;
const PRIME_2 = 0x85_eb_ca_77 | 0;
const PRIME_3 = 0xc2_b2_ae_3d | 0;
const PRIME_4 = 0x27_d4_eb_2f;
const PRIME_5 = 0x16_56_67_b1;
const { imul } = Math;

const rotateLeft = (value: number, bits: number): number => (value << bits) | (value >>> (32 - bits));

const mixLane = (accumulator: number, lane: number): number =>
  imul(rotateLeft(accumulator + imul(lane, PRIME_2), 13), PRIME_1);

/** XXH32 with seed 0, as doc/xxhash_spec.md of Cyan4973/xxHash specifies it. */
export function computeXxHash32(bytes: Uint8Array): number {
  const view = createDataView(bytes);
  const { length } = bytes;
  let offset = 0;
  let hash = PRIME_5;
  if (length >= 16) {
    let [first, second, third, fourth] = [(PRIME_1 + PRIME_2) | 0, PRIME_2, 0, -PRIME_1];
    for (; offset + 16 <= length; offset += 16) {
      first = mixLane(first, view.getInt32(offset, true));
      second = mixLane(second, view.getInt32(offset + 4, true));
      third = mixLane(third, view.getInt32(offset + 8, true));
      fourth = mixLane(fourth, view.getInt32(offset + 12, true));
    }
    hash = rotateLeft(first, 1) + rotateLeft(second, 7) + rotateLeft(third, 12) + rotateLeft(fourth, 18);
  }
  hash += length;
  for (; offset + 4 <= length; offset += 4)
    hash = imul(rotateLeft(hash + imul(view.getInt32(offset, true), PRIME_3), 17), PRIME_4);
  for (; offset < length; offset++) hash = imul(rotateLeft(hash + imul(bytes[offset], PRIME_5), 11), PRIME_1);
  hash = imul(hash ^ (hash >>> 15), PRIME_2);
  hash = imul(hash ^ (hash >>> 13), PRIME_3);
  return (hash ^ (hash >>> 16)) >>> 0;
}
