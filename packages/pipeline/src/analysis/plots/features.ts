import {
  type Axis,
  type LabelledSample,
  type Mixture,
  OTHER_CATEGORY,
  type Plane,
  type Stack,
  sum,
} from "@mixfit/core";
import { getAxisOptions, type PlotOptions } from "../../config/plot-options.ts";
import { createAxis, createBinFinder, subsampleRows } from "./axes.ts";
import { fillTemplates, Histogram, type Templates } from "./histograms.ts";
import { buildPlane } from "./plane.ts";
import { buildStack } from "./stack.ts";

const BIN_COUNT = 24;
const MAX_PLOTTED_FEATURES = 36;

/** Histograms of the training features, which a model stores for plots. */
export interface FeatureTemplates {
  /** One for each of the sample's columns. */
  readonly features: readonly (Templates & { readonly axis: Axis })[];
  /** The index of the feature with the least overlap between classes. */
  readonly best: number;
  /** Of the best two. */
  readonly plane?: Plane;
}

/** A bin for each of the most frequent categories, which come first, and one for all the others. */
function createCategoryAxis(title: string, dictionary: readonly string[]): Axis {
  const categories = [...dictionary.slice(0, BIN_COUNT - 1), OTHER_CATEGORY];
  return { title, low: -0.5, high: categories.length - 0.5, bins: categories.length, categories };
}

/** Histograms each feature by class. A last bin holds the missing values. */
export function buildFeatureTemplates(sample: LabelledSample, options: PlotOptions = {}): FeatureTemplates {
  const rows = subsampleRows(sample.size);
  const features = sample.columns.map((values, index) => {
    const subsample = rows.map((row) => values[row]);
    const title = sample.features[index];
    const categories = sample.categories?.get(title);
    const axis = categories
      ? createCategoryAxis(title, categories)
      : createAxis(title, subsample, BIN_COUNT, getAxisOptions(options, title));
    const findBin = createBinFinder(axis);
    return { axis, ...fillTemplates(sample, axis.bins + 1, (row) => findBin(values[row])) };
  });
  const overlaps = features.map(computeOverlap);
  const ranked = [...features.keys()].toSorted((a, b) => overlaps[a] - overlaps[b]);
  const numeric = ranked.filter((index) => !sample.categories?.has(sample.features[index]));
  const [x, y] = numeric.map((index) => ({
    title: sample.features[index],
    getValue: (row: number): number => sample.columns[index][row],
  }));
  return { features, best: ranked[0], plane: y && buildPlane(sample, x, y) };
}

/** Σ over bins of (Σ_k √p_k)²: the sum of the Bhattacharyya coefficients of all ordered pairs of classes. */
function computeOverlap({ shapes }: Templates): number {
  return sum(shapes[0].map((_, bin) => sum(shapes.map((shape) => Math.sqrt(Math.max(0, shape[bin])))) ** 2));
}

/** Histograms each feature of `mixture` on its template's axis. */
export function binFeatures({ features }: FeatureTemplates, mixture: Mixture): Histogram[] {
  const histograms = features.map(({ axis }) => new Histogram(axis.bins + 1));
  for (const { size, features: names, columns, weights, groups } of mixture) {
    for (const [index, { axis }] of features.entries()) {
      const [values, findBin] = [columns[names.indexOf(axis.title)], createBinFinder(axis)];
      for (let row = 0; row < size; row++)
        histograms[index].addEvent(findBin(values[row]), weights?.[row], groups?.[row]);
    }
  }
  return histograms;
}

/** One stack for each feature, from the `histograms` of `binFeatures` and the fitted `fractions`. */
export function buildFeatureStacks(
  { features }: FeatureTemplates,
  histograms: readonly Histogram[],
  fractions: readonly number[],
): Stack[] {
  return features.map((templates, index) => ({
    axis: templates.axis,
    ...buildStack(histograms[index], templates, fractions),
  }));
}

/** The `MAX_PLOTTED_FEATURES` stacks with the largest (χ² − bins) / √bins, in their original order. */
export function selectWorstFitting(stacks: readonly Stack[]): Stack[] {
  const computeMisfit = ({ pulls, axis }: Stack): number =>
    (sum(pulls.map((pull) => pull ** 2)) - axis.bins) / Math.sqrt(axis.bins);
  const worst = new Set(stacks.toSorted((a, b) => computeMisfit(b) - computeMisfit(a)).slice(0, MAX_PLOTTED_FEATURES));
  return stacks.filter((stack) => worst.has(stack));
}
