import { defineEstimator, definePlugin, defineProjector, projectAndFit } from "@mixfit/core";
import { brainOptions, logisticOptions, mlpOptions, noOptions, scoresOptions } from "./options.ts";

const mlp = defineProjector({
  name: "mlp",
  description: "Neural networks that pick their own size and training length",
  options: mlpOptions,
  load: async () => (await import("./mlp/mlp.ts")).mlp,
});

const logistic = defineProjector({
  name: "logistic",
  description: "Logistic regression on the standardised features",
  options: logisticOptions,
  load: async () => (await import("./logistic/logistic.ts")).logistic,
});

const brain = defineProjector({
  name: "brain",
  description: "The projection paper's network, on brain.js: sigmoids, squared error and back-propagation",
  options: brainOptions,
  load: async () => (await import("./brain/brain.ts")).brain,
});

const scores = defineProjector({
  name: "scores",
  description: "Columns that your own classifier wrote",
  options: scoresOptions,
  columns: (options) => [...new Set(Object.values(options.columns))],
  load: async () => (await import("./scores.ts")).scores,
});

const nnProjection = defineEstimator({
  name: "nn-projection",
  description: "Projects events on their class posteriors with a neural network, and fits the fractions there",
  options: noOptions,
  uses: { projector: "mlp", fitter: "score" },
  load: () => projectAndFit,
});

export default definePlugin({
  name: "@mixfit/estimator-nn-projection",
  module: import.meta.url,
  projectors: [mlp, logistic, brain, scores],
  estimators: [
    nnProjection,
    {
      ...nnProjection,
      name: "projection",
      description: "The same, under the name that suits any projector: what an estimator with no `use` means",
    },
  ],
  defaults: { estimator: "projection" },
});
