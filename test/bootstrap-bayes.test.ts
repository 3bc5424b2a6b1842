import { join } from "node:path";
import { apply, check, definePlugin, list, loadModel, registry, run, saveModel, sum, train } from "mixfit";
import { expect, test, vi } from "vitest";
import { checkProjectorClasses, resolvePipeline } from "@mixfit/pipeline";
import { createTemporaryDirectory } from "./support/cli.ts";
import { settings, generateEvents, TRAINING, MIXTURE, createPipeline } from "./support/bootstrap-bayes.ts";

const repeatRows = (table, times) =>
  Object.fromEntries(
    Object.entries<unknown[]>(table).map(([name, values]) => [
      name,
      values.flatMap((value) => Array(times).fill(value)),
    ]),
  );

async function runEstimator(estimator = {}, overrides = {}) {
  const { results } = await run(createPipeline(estimator, overrides), settings);
  return results.map((result) => {
    if (result.error) throw new Error(result.error.message);
    return result;
  });
}

const getFirstEstimate = async (estimator = {}, overrides = {}) => (await runEstimator(estimator, overrides))[0];
const computePull = ({ fractions, errors }, truth) => Math.abs(fractions[0] - truth) / errors[0];

test.each([
  ["parzen", true],
  ["knn", true],
  ["logistic", false],
])(
  "%s finds the fraction, and the Bayes risk of classes two standard deviations apart",
  async (projector, retrained) => {
    const { fractions, errors, details } = await getFirstEstimate({ projector });
    expect(computePull({ fractions, errors }, 0.3)).toBeLessThan(3);
    expect(errors[0]).toBeLessThan(0.05);
    expect(Math.abs(details.classification.bayesRisk - 0.1587)).toBeLessThan(0.05);
    expect(details.bootstrap).toMatchObject({ replicas: 200, retrained });
  },
);

test.each(["parzen", "knn"])("priors move %s's boundary as Bayes' rule says, and not the fraction", async (use) => {
  const training = { data: generateEvents(3000, 0.5, 3), label: "kind" };
  const { fractions, errors, details } = await getFirstEstimate(
    { projector: { use, priors: { proton: 4, iron: 1 } } },
    { training },
  );
  // The boundary is at x = 1 + ln(4) / 2, and a little further for smoothed classes. Equal priors give 0.84 twice.
  const { errorMatrix, bayesRisk } = details.classification;
  expect(Math.abs(errorMatrix[0][0] - 0.6205)).toBeLessThan(0.08);
  expect(Math.abs(errorMatrix[1][1] - 0.9548)).toBeLessThan(0.025);
  expect(Math.abs(bayesRisk - 0.1121)).toBeLessThan(0.015);
  expect(computePull({ fractions, errors }, 0.3)).toBeLessThan(3);
});

test.each([
  [{ proton: 1, irn: 1 }, /unknown class "irn".*"iron"/],
  [{ proton: 1 }, /"iron" has no prior/],
])("invalid priors %j are refused", async (priors, message) => {
  await expect(getFirstEstimate({ projector: { use: "parzen", priors } })).rejects.toThrow(message);
});

test("invalid priors are refused under their projector's key, with no training", async () => {
  const input = createPipeline({ projector: { use: "knn", priors: { proton: 1, irn: 1 } } });
  const resolved = await resolvePipeline(input, registry, ".");
  await expect(checkProjectorClasses(resolved, ["iron", "proton"])).rejects.toThrow(
    /^estimators.only.projector: .*"irn"/,
  );
});

test.each([
  ["score", /^estimators.only.fitter: .*"score" is not one/],
  [{ use: "confusion", soft: true }, /^estimators.only.fitter.soft: /],
])("check refuses the fitter %j", async (fitter, message) => {
  await expect(check(createPipeline({ fitter }), settings)).rejects.toThrow(message);
});

test.each(["parzen", "knn"])("%s works with every fitter, under unequal priors too", async (use) => {
  // `count` corrects nothing, so it is not meant to find the fraction.
  const fitters = (await list()).filter(({ kind, name }) => kind === "fitter" && name !== "count");
  const estimators = Object.fromEntries(
    fitters.flatMap(({ name }) => [
      [name, { projector: use, fitter: name }],
      [`${name} with priors`, { projector: { use, priors: { proton: 3, iron: 1 } }, fitter: name }],
    ]),
  );
  const results = await runEstimator({}, { estimators });
  expect(results.length).toBeGreaterThan(6);
  expect(
    results.filter(({ fractions, errors }) => !(computePull({ fractions, errors }, 0.3) < 3 && errors[0] < 0.06)),
  ).toEqual([]);
});

test("duplicates within groups reduce neither error, and ungrouped duplicates do", async () => {
  const training = { data: repeatRows(TRAINING, 4), label: "kind", group: "unit" };
  const data = repeatRows(MIXTURE, 4);
  const [once, grouped, loose] = [
    await getFirstEstimate(),
    await getFirstEstimate({}, { training, mixture: { data, group: "unit" } }),
    await getFirstEstimate({}, { mixture: { data } }),
  ].map(({ errorParts }) => errorParts);
  expect(Math.abs(grouped.training[0] / once.training[0] - 1)).toBeLessThan(0.1);
  expect(Math.abs(grouped.mixture[0] / once.mixture[0] - 1)).toBeLessThan(0.1);
  expect(loose.mixture[0] / once.mixture[0]).toBeCloseTo(0.5, 1);
});

test("a mixture's weights count as that many copies in a group, whatever their unit", async () => {
  const times = MIXTURE.kind.map((kind) => (kind === "iron" ? 3 : 1));
  const estimateWeighted = (unit) =>
    getFirstEstimate({}, { mixture: { data: { ...MIXTURE, w: times.map((count) => count * unit) }, weight: "w" } });
  const data = Object.fromEntries(
    Object.entries<unknown[]>(MIXTURE).map(([name, all]) => [
      name,
      all.flatMap((value, row) => Array(times[row]).fill(value)),
    ]),
  );
  const [plain, tiny, copied] = [
    await estimateWeighted(1),
    await estimateWeighted(1e-9),
    await getFirstEstimate({}, { mixture: { data, group: "unit" } }),
  ];
  expect(computePull(plain as never, 0.9 / 1.6)).toBeLessThan(3);
  for (const other of [tiny, copied]) {
    expect(other.fractions[0]).toBeCloseTo(plain.fractions[0], 6);
    expect(other.errors[0]).toBeCloseTo(plain.errors[0], 3);
  }
});

test.each(["parzen", "knn"])("variations shift %s's result as their templates say", async (projector) => {
  const derive = { two: 2, tilt: "exp(0.2 * x)" };
  const variations = {
    same: { weight: "two" },
    tilted: { weight: "tilt" },
    fresh: { data: generateEvents(2000, 0.5, 5) },
  };
  const samples = {
    training: { data: generateEvents(3000, 0.5, 8), label: "kind" },
    mixture: { data: generateEvents(2000, 0.3, 9) },
  };
  const [nominal, same, tilted, fresh] = await runEstimator({ projector }, { ...samples, derive, variations });
  expect(nominal.fractions).toEqual((await getFirstEstimate({ projector }, samples)).fractions);
  expect(same.shift[0]).toBeCloseTo(0, 9);
  // The tilt moves both classes up by 0.2, which lowers the iron fraction from 0.3 to 0.224.
  expect(Math.abs(tilted.shift[0] + 0.076)).toBeLessThan(0.015);
  expect(Math.abs(fresh.shift[0])).toBeLessThan(
    3 * Math.hypot(nominal.errorParts.training[0], fresh.errorParts.training[0]),
  );
});

test.each(["parzen", "knn"])("a saved %s model gives exactly the results of a run", async (projector) => {
  const input = createPipeline(
    { projector },
    { training: { data: repeatRows(TRAINING, 2), label: "kind", group: "unit" } },
  );
  const path = join(createTemporaryDirectory(), "model.mixfit");
  await saveModel(await train(input, settings), path);
  const { results } = await apply(loadModel(path), input.mixture, settings);
  expect(results[0].error).toBeUndefined();
  expect(results).toEqual((await run(input, settings)).results);
});

test("mixtures split with `by` share one pass over the training sample", async () => {
  const { default: builtIn } = await import("@mixfit/estimator-bootstrap-bayes");
  const [component] = builtIn.projectors;
  const parzen = (await component.load()) as Required<import("mixfit").HoldOutProjector<unknown, unknown>>;
  const [holdOut, reweigh] = [vi.fn(parzen.holdOut), vi.fn(parzen.reweigh)];
  const watched = { ...component, name: "watched", load: async () => ({ ...parzen, holdOut, reweigh }) };
  const mixture = { data: { ...MIXTURE, night: MIXTURE.unit.map((unit) => unit % 3) }, by: "night" };
  const plugins = [definePlugin({ name: "watch", projectors: [watched] })];
  const results = await runEstimator({ projector: "watched" }, { plugins, mixture });

  expect(holdOut).toHaveBeenCalledOnce();
  expect(reweigh.mock.calls.map(([, request]) => request.events?.size)).toEqual([undefined, 200, 200, 200]);
  const whole = await getFirstEstimate();
  expect(Math.abs(sum(results.map(({ fractions }) => fractions[0])) / 3 - whole.fractions[0])).toBeLessThan(0.005);
});
