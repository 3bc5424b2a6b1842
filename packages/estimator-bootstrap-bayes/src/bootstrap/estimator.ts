import {
  formatList,
  type Choice,
  type Estimator,
  type Fit,
  type FitContext,
  type Interval,
  type Matrix,
  type Notice,
  type Slot,
} from "@mixfit/core";
import type { BootstrapOptions } from "../options.ts";
import { computeUncertainty } from "./uncertainty.ts";
import { resampleMixture } from "./mixture.ts";
import { scaleToEventCount, solveReplicas, type ClassWeights, type FractionSolver } from "./replicas.ts";
import { trainReplicas, type BootstrapModel } from "./training.ts";

/** The paper requires that this proportion of the events be classified correctly. Here it applies to each class. */
const MIN_RECALL = 0.6;
const HISTOGRAM_BINS = 16;

function warnOfLowRecall(errorMatrix: Matrix, classes: readonly string[]): Notice[] {
  const lowRecallClasses = classes.filter((_, k) => errorMatrix[k][k] < MIN_RECALL);
  if (lowRecallClasses.length === 0) return [];
  const message =
    `Under ${100 * MIN_RECALL}% of the training events of ${formatList(lowRecallClasses)} are classified correctly, so the fractions ` +
    "are sensitive to the simulated confusion matrix. Merge similar classes, or add features that separate them.";
  return [{ code: "weak-classification", message }];
}

function buildHistogram(values: readonly number[]): { range: Interval; counts: number[] } {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const counts = Array.from({ length: HISTOGRAM_BINS }, () => 0);
  for (const value of values)
    counts[Math.min(HISTOGRAM_BINS - 1, Math.floor((HISTOGRAM_BINS * (value - low)) / (high - low || 1)))]++;
  return { range: [low, high], counts };
}

/**
 * The estimator of Chilingarian and Zazian, "A bootstrap method of distribution mixture proportion determination"
 * (1990): the counts of Bayes decisions, corrected with the held-out confusion matrix in each bootstrap replica of both
 * samples.
 */
export const bootstrapBayes: Estimator<BootstrapOptions & Record<Slot, Choice>, BootstrapModel> = {
  acceptsCategories: true,
  train: (_sample, { projector, replicas }, context) => trainReplicas(projector, replicas, context),

  async estimate(model, mixture, { fitter: choice, replicas, average }, context) {
    const { classes } = context;
    const fitter = await context.fitter(choice);
    const resampled = await resampleMixture(model, mixture, replicas, context);
    const fitWeights = async (
      data: ClassWeights,
      rows: readonly ClassWeights[],
      options: Choice["options"],
      fitContext: FitContext,
    ): Promise<Fit> => {
      const templates = rows.map((row, k) => {
        const sumw = scaleToEventCount(row, model.sizes[k]);
        return { name: classes[k], sumw, sumw2: sumw };
      });
      return fitter.fitCounts!({ data: scaleToEventCount(data, resampled.events), templates }, options, fitContext);
    };
    // A fitter gives intervals at any threshold only if `merge` is set.
    const centralFit = await fitWeights(resampled.mean, model.meanMatrix, choice.options, {
      ...context,
      merge: context.merge ?? [],
    });

    const replicaOptions = "errors" in choice.options ? { ...choice.options, errors: false } : choice.options;
    const solveFractions: FractionSolver = async (data, rows) =>
      (await fitWeights(data, rows, replicaOptions, context)).fractions;
    const { solutions, meanProportions } = await solveReplicas(model, resampled, solveFractions, context);
    const fractions =
      average === "matrix" ? centralFit.fractions : await solveFractions(meanProportions, model.meanMatrix);
    const { errorMatrix, bayesRisk } = model;
    return {
      fractions,
      ...computeUncertainty(fractions, centralFit, { model, resampled, replicas: solutions.length }, context),
      warnings: [...(centralFit.warnings ?? []), ...warnOfLowRecall(errorMatrix, classes)],
      details: {
        classification: { errorMatrix, bayesRisk },
        bootstrap: {
          replicas: solutions.length,
          retrained: model.sets !== undefined,
          histograms: classes.map((_, k) => buildHistogram(solutions.map((solution) => solution[k]))),
        },
      },
    };
  },
};
