import type { ProjectedMixture, ProjectedTraining } from "@mixfit/core";
import { type FixedFractions, scaleVector } from "@mixfit/numeric";
import type { TrainingEvents } from "../observables/moments.ts";
import { buildTree } from "./choose.ts";
import { computeMixtureDesignEffect, computeTrainingDesignEffect } from "./group-effects.ts";
import { type FilledMixture, fillMixture, fillTemplates, type Histograms, type Templates } from "./histograms.ts";
import { mergeToFirstBins } from "./merge.ts";
import type { Partition } from "./partition.ts";

/** Bins, and the training sample in them. */
export interface Binned {
  readonly partition: Partition;
  readonly templates: Templates;
}

/** Few enough bins that a goodness of fit has power, and enough to leave it degrees of freedom. */
export const getCoarseBinCount = (classes: number): number => Math.max(24, 3 * classes);

/** The bins of a goodness of fit. `templates` may be on finer bins of the same tree. */
export function createCoarseBinning(partition: Partition, templates: Templates, related?: TrainingEvents): Binned {
  const effect = computeTrainingDesignEffect(partition, related);
  return {
    partition,
    templates: { ...templates, variances: templates.variances.map((row) => scaleVector(row, effect)) },
  };
}

/** Coarse bins for a fitter that has none to spare: they give its goodness of fit, and a first guess. */
export function prepareCoarseBinning(training: ProjectedTraining, related?: TrainingEvents): Binned {
  const partition = buildTree(training, getCoarseBinCount(training.classes.length));
  return createCoarseBinning(partition, fillTemplates(partition, training, related), related);
}

/** The histograms for a goodness of fit. They take a pass unless they are `filled`, and another for groups. */
export function fillCoarseHistograms(
  { partition, templates }: Binned,
  mixture: ProjectedMixture,
  fixed: FixedFractions,
  filled?: FilledMixture,
): Histograms {
  const classes = templates.shapes.length;
  const { single, grouped } = filled ?? fillMixture(partition, mixture, classes, false);
  const shareVariances = scaleVector(
    single.shareVariances,
    grouped ? computeMixtureDesignEffect(partition, mixture, classes) : 1,
  );
  return { ...mergeToFirstBins(templates, { ...single, shareVariances }, partition.parents.length), fixed };
}
