import { normalised, sum } from "../src/data/arrays.ts";
import { z } from "../src/index.ts";
import { MOMENT_FITTER } from "../src/testing/reference.ts";

export const momentFitter = await MOMENT_FITTER.load();
export const createPlugin = (kind, code) => ({
  name: "mine",
  [`${kind}s`]: [{ name: "own", description: "", options: z.object({}), load: () => code }],
});

const shiftFractions = ({ fractions }, offset) => ({
  fractions: normalised(fractions.map((f, k) => f + (k === 0 ? offset : 0))),
});
const addErrors = (fit, error) => {
  const createDiagonal = (value) => fit.fractions.map((_, i) => fit.fractions.map((_, j) => (i === j ? value : 0)));
  return { ...fit, covariance: { mixture: createDiagonal(error ** 2), training: createDiagonal(0) } };
};

/** Posteriors that fall with the distance to each class mean. */
const projector = {
  train({ classes, labels, columns, weights }) {
    const getWeight = (row, k) => (labels[row] === k ? (weights?.[row] ?? 1) : 0);
    const computeMean = (values, k) =>
      sum(values.map((value, row) => (value || 0) * getWeight(row, k))) /
      sum(values.map((_, row) => getWeight(row, k)));
    return classes.map((_, k) => columns.map((values) => computeMean(values, k)));
  },
  project: (means, { size, columns }) =>
    Float64Array.from(
      Array.from({ length: size }, (_, row) =>
        normalised(
          means.map((mean) => 1 / (1 + sum(mean.map((centre, i) => ((columns[i][row] || 0) - centre) ** 2)) ** 2)),
        ),
      ).flat(),
    ),
};

const estimator = {
  train(sample) {
    const means = projector.train(sample);
    return { means, state: momentFitter.prepare({ ...sample, posteriors: projector.project(means, sample) }) };
  },
  estimate: ({ means, state }, mixture) =>
    momentFitter.fit(
      state,
      Array.from(mixture, (chunk) => ({ ...chunk, copies: [projector.project(means, chunk)] })),
    ),
};

export const CORRECT = { fitter: momentFitter, projector, estimator };

let latest;

export const DEFECTIVE: [string, string, RegExp, object][] = [
  [
    "fitter",
    "determinism",
    /second time/,
    { fit: (...all) => shiftFractions(momentFitter.fit(...all), Math.random() * 1e-9) },
  ],
  [
    "fitter",
    "objective",
    /gradient gives/,
    {
      createObjective: (_state, _mixture, _options, { classes }) => ({
        parameters: [{ kind: "simplex", name: "fractions", classes }],
        evaluate: (point) => ({
          value: 1000 * sum(point.map((value) => value ** 2)),
          gradient: point.map((value) => 1000 * value),
          hessian: point.map((_, i) => point.map((_other, j) => (i === j ? 2000 : 0))),
        }),
      }),
    },
  ],
  ["fitter", "mixture order", /several chunks/, { fit: (state, [first]) => momentFitter.fit(state, [first]) }],
  [
    "fitter",
    "training order",
    /sorted/,
    { prepare: (training) => momentFitter.prepare({ ...training, labels: training.labels.subarray(0, -1) }) },
  ],
  ["fitter", "class names", /renamed/, { fit: (...all) => shiftFractions(momentFitter.fit(...all), 1e-4) }],
  [
    "fitter",
    "mixture weights",
    /mixture's weights/,
    {
      fit: (state, mixture) =>
        momentFitter.fit(
          state,
          Array.from(mixture, ({ size, copies }) => ({ size, copies })),
        ),
    },
  ],
  [
    "fitter",
    "training weights",
    /training weights/,
    { prepare: (all) => momentFitter.prepare({ ...all, weights: undefined }) },
  ],
  [
    "fitter",
    "unchanged inputs",
    /changed the projected sample/,
    { prepare: (training) => momentFitter.prepare({ ...training, posteriors: training.posteriors.reverse() }) },
  ],
  [
    "fitter",
    "unchanged inputs",
    /changed the projected mixture/,
    { fit: (state, [chunk]) => momentFitter.fit(state, [{ ...chunk, copies: [chunk.copies[0].reverse()] }]) },
  ],
  [
    "fitter",
    "saving",
    /not plain data/,
    {
      prepare: (training) => () => momentFitter.prepare(training),
      fit: (state, mixture) => momentFitter.fit(state(), mixture),
    },
  ],
  [
    "fitter",
    "saving",
    /after training another/,
    {
      prepare: (training) => void (latest = momentFitter.prepare(training)),
      fit: (_, mixture) => momentFitter.fit(latest, mixture),
    },
  ],
  [
    "fitter",
    "bad input",
    /With a mixture of one event: .*finite/,
    { fit: (state, mixture) => shiftFractions(momentFitter.fit(state, mixture), mixture.size > 1 ? 0 : NaN) },
  ],
  ["fitter", "recovery", /errors away/, { fit: (...all) => shiftFractions(momentFitter.fit(...all), 0.15) }],
  ["fitter", "recovery", /an efficient method/, { fit: (...all) => addErrors(momentFitter.fit(...all), 0.3) }],
  ["fitter", "errors", /scatters/, { fit: (...all) => addErrors(momentFitter.fit(...all), 0.015) }],
  ["fitter", "errors", /scatters/, { fit: (...all) => addErrors(momentFitter.fit(...all), 0.06) }],
  [
    "projector",
    "determinism",
    /same seed/,
    { train: (sample) => projector.train(sample).map((mean) => mean.map((centre) => centre + 1e-6 * Math.random())) },
  ],
  [
    "projector",
    "unchanged inputs",
    /changed the training sample/,
    { train: (sample) => (sample.columns[0].sort(), projector.train(sample)) },
  ],
  [
    "projector",
    "posteriors",
    /sum to (2|1.99)/,
    { project: (...all) => projector.project(...all).map((posterior) => 2 * posterior) },
  ],
  [
    "projector",
    "recovery",
    /do not identify/,
    { project: (means, { size }) => new Float64Array(size * means.length).fill(0.25) },
  ],
  [
    "projector",
    "bad input",
    /With missing values: .*NaN/,
    {
      project: (means, events) =>
        projector.project(means, events).map((posterior) => (isNaN(sum(events.columns[0])) ? NaN : posterior)),
    },
  ],
  [
    "estimator",
    "determinism",
    /two threads/,
    {
      estimate: (model, mixture, _, { threads }) => shiftFractions(estimator.estimate(model, mixture), threads * 1e-12),
    },
  ],
  [
    "estimator",
    "training order",
    /sorted/,
    {
      train: (sample) => estimator.train({ ...sample, weights: sample.columns[0].map((_, row) => Number(row < 2400)) }),
    },
  ],
  ["estimator", "mixture order", /chunks/, { estimate: (model, [first]) => estimator.estimate(model, [first]) }],
  ["estimator", "class names", /renamed/, { estimate: (...all) => shiftFractions(estimator.estimate(...all), 0.04) }],
  ["estimator", "training weights", /weights/, { train: (all) => estimator.train({ ...all, weights: undefined }) }],
  [
    "estimator",
    "unchanged inputs",
    /changed its options/,
    { train: (sample, options) => ((options.seen = true), estimator.train(sample)) },
  ],
];
