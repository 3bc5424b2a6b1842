import { createRandom } from "mixfit";

export const settings = { threads: 1 };

/** Protons at x = 0 and iron at x = 2. */
export function generateEvents(size, ironFraction, seed) {
  const random = createRandom(seed, "events");
  const kind = Array.from({ length: size }, (_, row) => (row < ironFraction * size ? "iron" : "proton"));
  const x = kind.map((name) => random.normal() + (name === "iron" ? 2 : 0));
  return { x, y: x.map(() => random.normal()), kind, unit: [...x.keys()] };
}

export const [TRAINING, MIXTURE] = [generateEvents(400, 0.5, 1), generateEvents(600, 0.3, 2)];

export const createPipeline = (estimator = {}, overrides = {}) => ({
  features: ["x", "y"],
  training: { data: TRAINING, label: "kind" },
  mixture: { data: MIXTURE },
  estimators: { only: { use: "bootstrap-bayes", ...estimator } },
  ...overrides,
});
