import { defineEstimator, definePlugin, defineProjector } from "@mixfit/core";
import { checkFitter, checkPriors } from "./checks.ts";
import { bootstrapOptions, knnOptions, parzenOptions } from "./options.ts";

const parzen = defineProjector({
  name: "parzen",
  description: "Gaussian kernel densities in each class's own metric, with exact leave-one-out",
  options: parzenOptions,
  checkClasses: checkPriors,
  load: async () => (await import("./projectors/parzen.ts")).parzen,
});

const knn = defineProjector({
  name: "knn",
  description: "A vote of the nearest training events, with exact leave-one-out",
  options: knnOptions,
  checkClasses: checkPriors,
  load: async () => (await import("./projectors/knn.ts")).knn,
});

const bootstrapBayes = defineEstimator({
  name: "bootstrap-bayes",
  description: "Counts Bayes decisions and corrects them with the confusion matrix, over bootstrap replicas",
  options: bootstrapOptions,
  uses: { projector: "parzen", fitter: "confusion" },
  checkParts: checkFitter,
  load: async () => (await import("./bootstrap/estimator.ts")).bootstrapBayes,
});

export default definePlugin({
  name: "@mixfit/estimator-bootstrap-bayes",
  module: import.meta.url,
  projectors: [parzen, knn],
  estimators: [bootstrapBayes],
});
