import { type Estimate, run } from "mixfit";
import { expect, test } from "vitest";

const createPipeline = (options, keys = {}) => ({
  derive: { lgElectrons: "log10(electrons)", lgMuons: "log10(muons)" },
  features: ["lgElectrons", "lgMuons", "age"],
  training: { generate: { use: "showers", events: 3000, lgEnergy: [15, 16] } },
  mixture: { generate: { use: "showers", events: 2000, lgEnergy: [15, 16], fractions: [4, 2, 2, 2] } },
  estimators: {
    best: { projector: "logistic", fitter: "score" },
    posterior: { projector: "logistic", fitter: { use: "bayesian", ...options } },
  },
  ...keys,
});

test("the posterior includes a nuisance parameter, and does not depend on the number of threads", async () => {
  const pipeline = createPipeline(
    { draws: 1000 },
    { nuisances: { shift: { transform: { age: "age + 0.01 * shift" } } } },
  );
  const { results } = await run(pipeline, { threads: 1 });
  const [best, posterior] = results as Estimate[];
  expect(posterior.intervalKind).toBe("credible");
  expect(posterior.parameters![0].value).toBe(best.parameters![0].value);
  expect(Math.max(...posterior.errorParts!.nuisances!)).toBeGreaterThan(0.5 * Math.max(...best.errorParts!.nuisances!));
  for (const [k, error] of best.errors!.entries()) {
    expect(Math.abs(posterior.fractions[k] - best.fractions[k])).toBeLessThan(0.5 * error);
    expect(Math.abs(posterior.errors![k] / error - 1)).toBeLessThan(0.25);
  }
  expect((await run(pipeline, { threads: 2 })).results).toEqual(results);
});
