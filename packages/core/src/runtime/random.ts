import { hash } from "node:crypto";
import { randomNormal, randomPoisson } from "d3-random";
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plusFromState } from "pure-rand/generator/xoroshiro128plus";
import type { Purpose, Random } from "../contracts/context.ts";

// Hashed, since the generator's first draws are nearly the same for neighbouring seeds.
const hashPurpose = (seed: number, purpose: Purpose): Buffer =>
  hash("sha256", JSON.stringify([seed, ...purpose]), "buffer");

/** A seed whose streams are independent of those of `seed` and of other purposes. */
export function deriveSeed(seed: number, ...purpose: Purpose): number {
  return hashPurpose(seed, ["seed", ...purpose]).readUIntLE(0, 6);
}

/** A xoroshiro128+ stream (Blackman and Vigna 2021), seeded with the SHA-256 of `seed` and `purpose`. */
export function createRandom(seed: number, ...purpose: Purpose): Random {
  const digest = hashPurpose(seed, purpose);
  const generator = xoroshiro128plusFromState([0, 4, 8, 12].map((offset) => digest.readInt32LE(offset)));
  const uniform = (): number => uniformFloat64(generator);
  const integer = (count: number): number => Math.floor(uniform() * count);
  return {
    uniform,
    poisson: (mean) => randomPoisson.source(uniform)(mean)(),
    integer,
    normal: randomNormal.source(uniform)(),
    pick(probabilities): number {
      let remainder = uniform();
      for (let index = 0; index < probabilities.length; index++)
        if ((remainder -= probabilities[index]) < 0) return index;
      return probabilities.findLastIndex((probability) => probability > 0);
    },
    shuffle(items): typeof items {
      for (let last = items.length - 1; last > 0; last--) {
        const other = integer(last + 1);
        const item = items[last];
        items[last] = items[other];
        items[other] = item;
      }
      return items;
    },
  };
}
