import { createRandom } from "mixfit";

export const settings = { threads: 1 };

export const estimators = { fast: { projector: "logistic" } };

/** Iron lies `gap` to the right of protons in x. The energy, flat on [0, 2), shifts both. y is uninformative. */
export function generateEvents(size, ironFraction, seed, gap = 2) {
  const random = createRandom(seed, "analysis");
  const energy = Array.from({ length: size }, () => 2 * random.uniform());
  const kind = energy.map((value) => (random.uniform() < ironFraction(value) ? "iron" : "proton"));
  const x = kind.map((name, row) => random.normal() + (name === "iron" ? gap : 0) + Math.floor(energy[row]));
  return { x, y: x.map(random.normal), energy, kind };
}
export const getEqualFraction = () => 0.5;
