import { createCipheriv } from "node:crypto";
import type { Random } from "@mixfit/core";

// Marsaglia and Tsang's ziggurat: the half-normal density as layers of equal area, the lowest with the tail.
const LAYERS = 256;
const TAIL_START = 3.654152885361009;
const LAYER_AREA = 0.004928673233974655;

const computeDensity = (x: number): number => Math.exp(-0.5 * x * x);

const WIDTHS = new Float64Array(LAYERS + 1);
WIDTHS.set([LAYER_AREA / computeDensity(TAIL_START), TAIL_START]);
for (let layer = 1; layer < LAYERS - 1; layer++) {
  WIDTHS[layer + 1] = Math.sqrt(-2 * Math.log(LAYER_AREA / WIDTHS[layer] + computeDensity(WIDTHS[layer])));
}

/** Rejection sampling for the one draw in seventy that falls in a layer's wedge or in the tail. */
function sampleEdge(x: number, layer: number, random: Random): number {
  if (layer > 0) {
    const floor = computeDensity(WIDTHS[layer]);
    return floor + random.uniform() * (computeDensity(WIDTHS[layer + 1]) - floor) < computeDensity(x)
      ? x
      : random.normal();
  }
  for (;;) {
    const excess = -Math.log1p(-random.uniform()) / TAIL_START;
    if (random.uniform() < computeDensity(excess)) return Math.sign(x) * (TAIL_START + excess);
  }
}

/** Fills `target` with standard normal numbers. A cipher's key stream gives the bits in bulk. */
export function fillNormals(target: Float64Array, random: Random): void {
  const key = Uint8Array.from({ length: 16 }, () => random.integer(256));
  const bits = createCipheriv("aes-128-ctr", key, new Uint8Array(16)).update(target.fill(0));
  const words = new DataView(bits.buffer, bits.byteOffset, bits.length);
  for (let i = 0; i < target.length; i++) {
    const low = words.getInt32(8 * i, true);
    const layer = low & (LAYERS - 1);
    const x = (words.getInt32(8 * i + 4, true) + (low >>> 12) * 2 ** -20) * 2 ** -31 * WIDTHS[layer];
    target[i] = Math.abs(x) < WIDTHS[layer + 1] ? x : sampleEdge(x, layer, random);
  }
}
