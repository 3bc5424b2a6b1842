import { defineEstimator, defineFitter, definePlugin, defineProjector, projectAndFit, z } from "@mixfit/core";

/** Remembers its training events, and says through its posteriors whether it has seen an event. */
const memory = defineProjector({
  name: "memory",
  description: "Tells seen events from unseen ones.",
  options: z.object({ tag: z.number().default(0) }),
  load: () => ({
    train: (sample, _options, context) => ({ seen: [...sample.columns[0]], draw: context.random().uniform() }),
    project: ({ seen, draw }, events) =>
      Float64Array.from([...events.columns[0]].flatMap((value) => [seen.includes(value) ? 1 : 0, draw])),
  }),
});

/** Returns the fitter's input as details. */
const echo = defineFitter({
  name: "echo",
  description: "Reports its input.",
  options: z.object({}),
  load: () => ({
    prepare: (training) => [...training.posteriors],
    fit: (training, mixture) => ({
      fractions: [0.25, 0.75],
      covariance: {
        mixture: [
          [0.09, -0.09],
          [-0.09, 0.09],
        ],
        training: [
          [0.16, -0.16],
          [-0.16, 0.16],
        ],
      },
      details: { training, copies: Array.from(mixture, ({ copies }) => copies.length) } as object,
    }),
  }),
});

/** Returns the estimator's input as details. */
const spy = defineEstimator({
  name: "spy",
  description: "Reports its input.",
  options: z.object({}),
  load: () => ({
    train: (sample) => sample,
    estimate: (sample, mixture) => ({
      fractions: sample.classes.map(() => 1 / sample.classes.length),
      details: { sample, chunks: Array.from(mixture, (chunk) => structuredClone(chunk)) } as object,
    }),
  }),
});

const composite = defineEstimator({
  name: "composite",
  description: "A projector with a fitter.",
  options: z.object({}),
  uses: { projector: "memory", fitter: "echo" },
  load: () => projectAndFit,
});

export default definePlugin({
  name: "toys",
  projectors: [memory],
  fitters: [echo],
  estimators: [spy, composite],
  defaults: { estimator: composite.name },
});
