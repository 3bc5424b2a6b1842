import { type FitContext, FitError, type Objective } from "@mixfit/core";
import { computeMean, createVector, sum, type Vector } from "@mixfit/numeric";
import { buildDomain, FRACTIONS, getInitialPoint, indexParameters } from "../objective/parameters.ts";
import { addObjectives } from "../objective/terms.ts";
import { getYieldName } from "../objective/yields.ts";
import { computeCurvatures, createPriorTerm, estimateSmoothness, findNeighbours, type Prior } from "./prior.ts";
import { approximateTarget, type Draws, sampleTarget, type Target } from "./sampler.ts";
import { toSoftplusCoordinates } from "./softplus-coordinates.ts";

/** `columns` has the coordinates of the objective's point. */
export interface Posterior extends Draws {
  /** Those of the columns that are the classes' fractions or yields. */
  readonly classIndices: Vector;
  /** Under `smoothness: auto`, its posterior mean. */
  readonly smoothness?: number;
}

/** In softplus coordinates, the rough width of a class that has no data. */
const SOFTPLUS_WIDTH = 2;

/** Samples the posterior of a likelihood over the block `fractions` or over the yields, and over any other parameters. */
export async function samplePosterior(
  likelihood: Objective,
  prior: Prior,
  drawCount: number,
  context: FitContext,
): Promise<Posterior> {
  const { classes, fixed = [] } = context;
  const layout = indexParameters(likelihood.parameters);
  const isSimplex = layout.has(FRACTIONS);
  const indices = layout.get(FRACTIONS) ?? classes.map((name) => layout.get(getYieldName(name))![0]);
  const coordinates = { indices, fixed };
  const neighbours = prior.smoothness === 0 ? [] : findNeighbours(classes, coordinates);
  const [start, { lower, upper }] = [getInitialPoint(likelihood), buildDomain(likelihood)];
  const classWidth = sum(indices.map((index) => start[index])) / classes.length;
  const widths = start.map((_, index) =>
    indices.includes(index) ? classWidth : (upper[index] - lower[index]) / Math.sqrt(12),
  );

  const isFlat = prior.concentration === 1 && neighbours.length === 0;
  const hasFreeClass = indices.some((index, k) => fixed[k] === undefined && lower[index] < upper[index]);
  const objective =
    isSimplex && (isFlat || !hasFreeClass)
      ? likelihood
      : addObjectives([likelihood, createPriorTerm(likelihood.parameters, coordinates, neighbours, prior)]);
  let target: Target = { objective, widths, getQuantities: (point) => point };
  if (!isFlat && hasFreeClass) {
    if (isSimplex && likelihood.equalities?.length)
      throw new FitError(
        "unsupported-prior",
        'An objective with "equalities" needs "concentration: 1" and "smoothness: 0".',
      );
    const { mode, covariance } = approximateTarget({ objective: likelihood, widths });
    // The prior's tail is 1 / concentration wide in these coordinates, and this makes the likelihood as wide.
    const tailWidth = 1 / Math.min(1, prior.concentration);
    const scales = covariance.map((row, index) => Math.sqrt(row[index]) / tailWidth);
    const softplus = toSoftplusCoordinates(objective, coordinates, mode, scales);
    const softplusWidths = createVector(widths.length).map((_, index) =>
      indices.includes(index) ? SOFTPLUS_WIDTH * tailWidth : widths[index],
    );
    target = { objective: softplus.objective, widths: softplusWidths, getQuantities: softplus.toPoint };
  }

  const draws = await sampleTarget(target, drawCount, context);
  if (prior.smoothness !== "auto" || neighbours.length === 0) return { ...draws, classIndices: indices };
  const strengths = draws.columns[0].map((_, draw) =>
    estimateSmoothness(
      computeCurvatures(
        draws.columns.map((column) => column[draw]),
        neighbours,
      ),
    ),
  );
  return { ...draws, classIndices: indices, smoothness: computeMean(strengths) };
}
