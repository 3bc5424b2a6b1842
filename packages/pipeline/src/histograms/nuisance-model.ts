import { sum, type Template } from "@mixfit/core";
import type { Matrix } from "@mixfit/numeric";
import type { NuisanceModel } from "../nuisance/context.ts";
import { computeYieldResponse } from "../nuisance/yield-noise.ts";
import type { HistogramInput, HistogramPart } from "./load.ts";
import { estimateNoiseProportion, MIN_INDEPENDENT_NOISE } from "./noise-proportion.ts";

/** The relative variance of the sum of all bins of `templates`. */
const computeRelativeVariance = (templates: readonly Template[]): number =>
  sum(templates.map(({ sumw2 }) => sum(sumw2))) / sum(templates.map(({ sumw }) => sum(sumw))) ** 2 || 0;

/**
 * The relative covariances of the sums of `templates`, which are by slice and node: in each slice, and then in all. A table
 * does not say whether its varied samples share events, so their correlation is read from the scatter between bins.
 */
function estimateCovariances(templates: readonly (readonly Template[])[], nominalIndex: number): Matrix[] {
  const proportions = templates.flatMap((byNode) =>
    byNode.toSpliced(nominalIndex, 1).map((varied) => estimateNoiseProportion(byNode[nominalIndex], varied)),
  );
  const meanProportion = sum(proportions) / proportions.length;
  const correlation = meanProportion > MIN_INDEPENDENT_NOISE ? 0 : 1 - meanProportion;
  return [...templates.map((byNode) => [byNode]), templates].map((slices) => {
    const errors = slices[0].map((_, node) => Math.sqrt(computeRelativeVariance(slices.map((byNode) => byNode[node]))));
    return errors.map((first, m) => errors.map((second, n) => first * second * (m === n ? 1 : correlation)));
  });
}

/** The templates' sums in each slice, through which `constrainedYields` follow the slices and the parameters. */
export function createNuisanceModel({ parameters }: HistogramInput, slices: readonly HistogramPart[]): NuisanceModel {
  const totals = slices.map(({ counts }) => counts!.templates.map(({ sumw }) => sum(sumw)));
  const classTotals = totals[0].map((_, classIndex) => sum(totals.map((row) => row[classIndex])));
  const yields = slices[0].nuisanceTemplates.map(({ parameterIndex, classIndex, nodes }, index) => {
    const templates = slices.map(({ nuisanceTemplates }) => nuisanceTemplates[index].templates);
    const kept = nodes.map((_, node) => templates.map((byNode) => sum(byNode[node].sumw)));
    const response = computeYieldResponse(nodes, kept, () => estimateCovariances(templates, nodes.indexOf(0)));
    return { parameterIndex, classIndex, nodes, kept, all: kept, response };
  });
  return {
    parameters,
    yields,
    sliceProportions: totals.map((row) => row.map((total, k) => total / classTotals[k])),
    ...(slices.length > 1 && {
      sliceVariances: slices.map(({ counts }) =>
        counts!.templates.map((template) => computeRelativeVariance([template])),
      ),
    }),
  };
}
