import { defineEstimator, defineFitter, definePlugin, z } from "@mixfit/core";
import {
  bayesianOptions,
  binOptions,
  confusionOptions,
  constantOptions,
  countOptions,
  hellingerOptions,
  kdeOptions,
  medianSweepOptions,
} from "./options.ts";

declare module "@mixfit/core" {
  interface Details {
    /** The fitter's own cost at the fitted fractions, on the χ² scale. */
    readonly minimum?: number;
  }
}

const score = defineFitter({
  name: "score",
  description: "Matches the means of optimal observables: no bins, and any number of classes",
  options: z.object({}),
  load: async () => (await import("./fitters/score.ts")).score,
});

const bayesian = defineFitter({
  name: "bayesian",
  description: "Posterior means and credible intervals, with a Dirichlet prior and optional smoothing",
  options: bayesianOptions,
  load: async () => (await import("./fitters/bayesian.ts")).bayesian,
});

const poisson = defineFitter({
  name: "poisson",
  description: "Binned Poisson likelihood of the posteriors",
  options: binOptions,
  load: async () => (await import("./fitters/template.ts")).poisson,
});

const chi2 = defineFitter({
  name: "chi2",
  description: "Pearson's χ² of the binned posteriors",
  options: binOptions,
  load: async () => (await import("./fitters/template.ts")).chi2,
});

const barlowBeeston = defineFitter({
  name: "barlow-beeston",
  description: "Binned likelihood that allows for the noise of the templates",
  options: binOptions,
  load: async () => (await import("./fitters/template.ts")).barlowBeeston,
});

const confusion = defineFitter({
  name: "confusion",
  description: "Counts the Bayes decisions and corrects them with the error matrix",
  options: confusionOptions,
  load: async () => (await import("./fitters/confusion.ts")).confusion,
});

const count = defineFitter({
  name: "count",
  description: "Counts the Bayes decisions, or averages the posteriors, with no correction (CC, PCC)",
  options: countOptions,
  load: async () => (await import("./baselines/count.ts")).count,
});

const em = defineFitter({
  name: "em",
  description: "Maximum likelihood that trusts the posteriors to be calibrated (EMQ)",
  options: z.object({}),
  load: async () => (await import("./baselines/em.ts")).em,
});

const kde = defineFitter({
  name: "kde",
  description: "Maximum likelihood with kernel densities of the posteriors (KDEy-ML)",
  options: kdeOptions,
  load: async () => (await import("./baselines/kde.ts")).kde,
});

const hellinger = defineFitter({
  name: "hellinger",
  description: "Least Hellinger distance between histograms of the posteriors (DMy)",
  options: hellingerOptions,
  load: async () => (await import("./baselines/hellinger.ts")).hellinger,
});

const energy = defineFitter({
  name: "energy",
  description: "Least energy distance between the distributions of the posteriors (EDy)",
  options: z.object({}),
  load: async () => (await import("./baselines/energy.ts")).energy,
});

const medianSweep = defineFitter({
  name: "median-sweep",
  description: "The median over thresholds of each class's adjusted count (MS2)",
  options: medianSweepOptions,
  load: async () => (await import("./baselines/median-sweep.ts")).medianSweep,
});

const constant = defineEstimator({
  name: "constant",
  description: "Ignores the mixture, and gives the training sample's fractions",
  options: constantOptions,
  load: async () => (await import("./baselines/constant.ts")).constant,
});

export default definePlugin({
  name: "@mixfit/fitters",
  module: import.meta.url,
  defaults: { histogramFitter: barlowBeeston.name },
  fitters: [score, bayesian, poisson, chi2, barlowBeeston, confusion, count, em, kde, hellinger, energy, medianSweep],
  estimators: [constant],
  loadMinimiser: async () => (await import("@mixfit/inference")).estimateFractions,
});
