import { join } from "node:path";
import {
  apply,
  createRandom,
  definePlugin,
  defineProjector,
  features,
  loadModel,
  run,
  saveModel,
  train,
  z,
} from "mixfit";
import { describe, expect, test } from "vitest";
import { createTemporaryDirectory } from "./support/cli.ts";
import { computeBounds, drawEvents, GAP, mapColumns, nuisances, SHIFT } from "./support/nuisances.ts";

const [FRACTION, VALUE, EVENT_COUNT] = [0.3, 1.5, 3000];
const settings = { threads: 1 };
const nominal = drawEvents(30_000, () => 0.5, 0, 1);
const drawMixture = (value, seed = 2) => ({ x: drawEvents(EVENT_COUNT, () => FRACTION, value, seed).x });
const base = {
  features: ["x"],
  training: { data: nominal, label: "kind" },
  mixture: { data: drawMixture(VALUE) },
  estimators: { fast: { projector: { use: "logistic", folds: 2 } } },
  nuisances,
};
const runFirst = async (keys) => (await run({ ...base, ...keys }, settings)).results[0];
const bounds = computeBounds(EVENT_COUNT, FRACTION);
const reference = await runFirst({});

const computePull = ({ fractions, errors }, truth = FRACTION) => Math.abs(fractions[1] - truth) / errors[1];
function expectSameFit(result, tolerance) {
  expect(Math.abs(result.fractions[1] - reference.fractions[1])).toBeLessThan(tolerance * reference.errors[1]);
  expect(Math.abs(result.errors[1] / reference.errors[1] - 1)).toBeLessThan(tolerance);
}
const shiftEvents = (data, value) => ({ ...data, x: data.x.map((x) => x + SHIFT * value) });

describe("a transform", () => {
  test("is profiled to the Cramér-Rao bound, where ignoring it is wrong", async () => {
    const [parameter] = reference.parameters;
    expect(computePull(reference)).toBeLessThan(3);
    expect(reference.errors[1] / bounds.fraction).toBeGreaterThan(0.97);
    expect(reference.errors[1] / bounds.fraction).toBeLessThan(1.15);
    expect(parameter.error / bounds.parameter).toBeGreaterThan(0.97);
    expect(parameter.error / bounds.parameter).toBeLessThan(1.2);
    expect(Math.abs(parameter.value - VALUE)).toBeLessThan(3 * parameter.error);
    expect(reference.goodnessOfFit.pValue).toBeGreaterThan(0.001);
    expect(computePull(await runFirst({ nuisances: undefined }))).toBeGreaterThan(6);
  });

  test("gives three error components that add in quadrature, and impacts that explain the third", () => {
    const { mixture, training, nuisances: component } = reference.errorParts;
    expect(Math.hypot(mixture[1], training[1], component[1])).toBeCloseTo(reference.errors[1], 8);
    const { impacts } = reference.parameters[0];
    expect(impacts[0] + impacts[1]).toBeCloseTo(0, 8);
    expect(-impacts[1] / Math.sqrt(bounds.fraction ** 2 - bounds.fixed ** 2)).toBeCloseTo(1.05, 0.5);
  });

  test("warns of a value beyond its range", async () => {
    const getCodes = ({ warnings }) => warnings.map(({ code }) => code);
    expect(getCodes(await runFirst({ mixture: { data: drawMixture(5) } }))).toContain("extrapolated-nuisance");
    expect(getCodes(reference)).toEqual([]);
  });

  test("that the data measure far better than its prior does not bias the fractions", async () => {
    // y repeats x to 1%, so a shift of x alone is measured in every event.
    const { normal } = createRandom(1, "copy");
    const addCopy = ({ x, ...rest }, value) => ({
      ...rest,
      x,
      y: x.map((shifted) => shifted - SHIFT * value + 0.01 * normal()),
    });
    const training = {
      data: addCopy(
        drawEvents(5000, () => 0.5, 0, 1),
        0,
      ),
      label: "kind",
    };
    const mixture = { data: addCopy(drawMixture(0.35), 0.35) };
    const result = await runFirst({ features: ["x", "y"], training, mixture });
    expect(computePull(result)).toBeLessThan(3);
    expect(result.errors[1] / bounds.fixed).toBeLessThan(1.35);
    expect(result.parameters[0].value).toBeCloseTo(0.35, 1);
  });

  test("varies only the events that pass the training sample's own cuts", async () => {
    const data = { ...nominal, x: nominal.x.map((x, row) => (nominal.region[row] > 1.5 ? 100 : x)) };
    expectSameFit(await runFirst({ training: { data, label: "kind", cuts: ["region <= 1.5"] } }), 0.6);
  });

  test("acts before derive and cuts", async () => {
    const result = await runFirst({ features: ["y"], derive: { y: "2 * x" }, cuts: ["y > 0"], correctForCuts: true });
    expect(computePull(result.beforeCuts)).toBeLessThan(3);
    expect(result.beforeCuts.errors[1]).toBeGreaterThan(bounds.fraction);
    expect(Math.abs(result.parameters[0].value - VALUE)).toBeLessThan(3 * result.parameters[0].error);
  });
});

describe("other forms give the transform's answer", () => {
  test("a weight, the ratio of the shifted density to the nominal one", async () => {
    const data = { ...nominal, offset: nominal.x.map((x, row) => x - (nominal.kind[row] === "s" ? GAP : 0)) };
    const weight = `exp(${SHIFT} * shift * offset - (${SHIFT} * shift) ^ 2 / 2)`;
    expectSameFit(await runFirst({ training: { data, label: "kind" }, nuisances: { shift: { weight } } }), 0.5);
  });

  test("shuffled up and down samples", async () => {
    const order = createRandom(3, "order").shuffle([...nominal.x.keys()]);
    const shuffled = mapColumns(nominal, (column) => order.map((row) => column[row]));
    const [up, down] = [1, -1].map((value) => ({ data: shiftEvents(shuffled, value) }));
    expectSameFit(await runFirst({ nuisances: { shift: { up, down } } }), 0.2);
  });

  test("an up sample alone", async () => {
    expectSameFit(await runFirst({ nuisances: { shift: { up: { data: shiftEvents(nominal, 1) } } } }), 0.6);
  });

  test("independent samples, with their own noise", async () => {
    const [up, down] = [1, -1].map((value) => ({ data: drawEvents(30_000, () => 0.5, value, 5 + value) }));
    const result = await runFirst({ nuisances: { shift: { up, down } } });
    expect(computePull(result)).toBeLessThan(3);
    expect(result.errors[1]).toBeGreaterThan(reference.errors[1]);
  });

  test("training events that are repeated in groups, with weights", async () => {
    const data = mapColumns({ ...nominal, id: [...nominal.x.keys()] }, (column) =>
      column.flatMap((value) => [value, value]),
    );
    const training = {
      data: { ...data, w: data.id.map((_, row) => 1 + (row % 2)) },
      label: "kind",
      group: "id",
      weight: "w",
    };
    const result = await runFirst({ training });
    expectSameFit(result, 0.1);
    expect(result.errorParts.training[1] / reference.errorParts.training[1]).toBeCloseTo(1, 1);
  });
});

describe("fitters", () => {
  const { projector } = base.estimators.fast;

  test.each(["poisson", "chi2", "barlow-beeston", "confusion"])("%s morphs its templates", async (fitter) => {
    const result = await runFirst({ estimators: { fast: { projector, fitter } } });
    expect(computePull(result)).toBeLessThan(3);
    expect(result.errors[1] / bounds.fraction).toBeLessThan(fitter === "confusion" ? 1.7 : 1.3);
    expect(result.parameters[0].error).toBeLessThan(0.5);
  });

  test("bayesian's interval does not shrink with a parameter, where the mixture has few events", async () => {
    const mixture = { data: { x: drawEvents(12, () => 0, 0, 3).x } };
    const keys = { mixture, estimators: { fast: { projector, fitter: "bayesian" } } };
    const [without, withParameter] = [await runFirst({ ...keys, nuisances: undefined }), await runFirst(keys)];
    expect(withParameter.errors[1] / without.errors[1]).toBeCloseTo(1, 0.5);
    expectSameFit(await runFirst({ estimators: keys.estimators }), 0.3);
  });

  const training = { data: drawEvents(2000, () => 0.5, 0, 1), label: "kind" };
  test.each([
    { projector, fitter: "em" },
    { use: "bootstrap-bayes", replicas: 20 },
  ])("%o propagates the prior", async (estimator) => {
    const result = await runFirst({ training, estimators: { estimator } });
    const [up, down] = await Array.fromAsync([1, -1], (value) =>
      runFirst({
        training: { ...training, data: shiftEvents(training.data, value) },
        estimators: { estimator },
        nuisances: undefined,
      }),
    );
    expect(result.errorParts.nuisances[1] / ((down.fractions[1] - up.fractions[1]) / 2)).toBeCloseTo(1, 0.5);
    expect(result.parameters[0]).toMatchObject({ value: 0, error: 1 });
    expect(computePull(result)).toBeLessThan(3);
  });

  test("a plugin's projector needs no code for the parameters", async () => {
    const exact = {
      train: () => ({}),
      project: (_, { columns: [x] }) =>
        Float64Array.from(
          [...x].flatMap((value) => [-1, 1].map((sign) => 1 / (1 + Math.exp(-sign * GAP * (value - GAP / 2))))),
        ),
    };
    const plugin = definePlugin({
      name: "exact",
      projectors: [defineProjector({ name: "exact", description: "Exact.", options: z.object({}), load: () => exact })],
    });
    expectSameFit(await runFirst({ plugins: [plugin], estimators: { fast: { projector: "exact" } } }), 0.1);
  });
});

describe("slices and groups", () => {
  test("a control region constrains the signal region", async () => {
    const { x, region } = drawEvents(2 * EVENT_COUNT, (position) => (position < 1 ? 0.02 : FRACTION), VALUE, 4);
    const keys = { ...base, mixture: { data: { x, region } }, slices: { by: "region", edges: [0, 1, 2] } };
    const [control, signal] = (await run(keys, settings)).results;
    const alone = await runFirst({ ...keys, slices: { by: "region", edges: [1, 2] } });
    expect(control.parameters[0].value).toBe(signal.parameters[0].value);
    expect(signal.parameters[0].error).toBeLessThan(0.75 * alone.parameters[0].error);
    expect(signal.errors[1]).toBeLessThan(0.9 * alone.errors[1]);
    expect(computePull(signal)).toBeLessThan(3);
  });

  test("groups of by are independent", async () => {
    const x = [...base.mixture.data.x, ...drawMixture(-1, 7).x];
    const mixture = { data: { x, run: x.map((_, row) => Math.floor(row / EVENT_COUNT)) }, by: "run" };
    const [first, second] = (await run({ ...base, mixture }, settings)).results;
    expectSameFit(first, 1e-9);
    expect(Math.abs(second.parameters[0].value + 1)).toBeLessThan(3 * second.parameters[0].error);
  });
});

test("a saved model, and two threads, give the same numbers", async () => {
  const file = join(createTemporaryDirectory(), "model.mixfit");
  await saveModel(await train(base, { threads: 2 }), file);
  expect((await apply(loadModel(file), base.mixture, { threads: 2 })).results[0]).toEqual(reference);
});

test("a closure test draws the parameters, and the fit finds them", async () => {
  const truths = [];
  for (const seed of [1, 2, 3]) {
    const result = await runFirst({ seed, cuts: ["x > -1"], mixture: { holdout: 0.5 } });
    const [{ value, error, truth }] = result.parameters;
    expect(Math.abs(value - truth)).toBeLessThan(3.5 * error);
    expect(computePull(result, result.truth[1])).toBeLessThan(3.5);
    truths.push(Math.abs(truth) / error);
  }
  expect(Math.max(...truths)).toBeGreaterThan(4);
  expect((await runFirst({ mixture: { holdout: 0.5, drawNuisances: false } })).parameters[0].truth).toBeUndefined();
});

test("a forecast includes the parameters", async () => {
  const { subsets } = await features(
    base,
    { events: EVENT_COUNT, fractions: { b: 1 - FRACTION, s: FRACTION } },
    settings,
  );
  expect(subsets[0].errors[1] / reference.errors[1]).toBeCloseTo(1, 0.8);
  expect(subsets[0].errorParts.nuisances[1]).toBeGreaterThan(0);
});

test("sWeights are those of the fitted parameters", async () => {
  const { x, kind } = drawEvents(20_000, () => FRACTION, 2, 8);
  const weights = [];
  await run(
    { ...base, mixture: { data: { x } } },
    { ...settings, onEvents: ({ numbers }) => void weights.push(...numbers.get("sweight_s")) },
  );
  const backgroundWeights = weights.filter((_, row) => kind[row] === "b");
  expect(Math.abs(backgroundWeights.reduce((total, weight) => total + weight) / backgroundWeights.length)).toBeLessThan(
    0.02,
  );
  const signalWeights = weights.filter((_, row) => kind[row] === "s");
  expect(signalWeights.reduce((total, weight) => total + weight) / signalWeights.length).toBeCloseTo(1, 1.3);
});

test.each([
  [{ transform: { x: "x + 0.1" } }, /does not use the parameter "shift"/],
  [{ transform: { x: "x * shift" } }, /must give the nominal value/],
  [{ transform: { z: "z + shift" } }, /"z"/],
  [{ weight: "shift" }, /must give the nominal factor 1/],
  [{ weight: "1 + shift", up: "up.csv" }, /either expressions/],
  [{ ...nuisances.shift, classes: ["signal"] }, /no class "signal"/],
])("%o is refused", async (shift, message) => {
  await expect(runFirst({ nuisances: { shift } })).rejects.toThrow(message);
});

test("a transform cannot reach ready-made scores", async () => {
  const addScores = (data) => {
    const s = data.x.map((x) => 1 / (1 + Math.exp(-x)));
    return { ...data, s, b: s.map((score) => 1 - score) };
  };
  const keys = {
    training: { data: addScores(nominal), label: "kind" },
    mixture: { data: addScores(base.mixture.data) },
    estimators: { ready: { projector: { use: "scores", columns: { b: "b", s: "s" } } } },
  };
  await expect(runFirst(keys)).rejects.toThrow(/"up" and "down"/);
});
