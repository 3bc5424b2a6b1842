import { groupRowsByCode, type Matrix, type Options, type ProjectedTraining, sumClassWeights } from "@mixfit/core";
import { Cholesky, type FixedFractions, solveSimplexLeastSquares, type Vector } from "@mixfit/numeric";
import { type Baseline, createBaseline } from "./baseline.ts";
import { computeClassMeans, computeMixtureMean, resampleMeans, type Statistic } from "./event-sums.ts";
import { SortedIndex } from "./sorted-index.ts";

/** One posterior of one class's events, sorted, with the sums of w and of w × value over the first 0, 1, … of them. */
type Marginal = Record<"values" | "weightSums" | "valueSums", Float64Array>;

interface EnergyState {
  /** By class, and then by posterior. */
  readonly marginals: Marginal[][];
  /** The mean distance between the events of each two classes. */
  readonly distances: Matrix;
}

function sortMarginals(training: ProjectedTraining): Marginal[][] {
  const { classes, labels, weights, posteriors } = training;
  const totals = sumClassWeights(training);
  return groupRowsByCode(labels, classes.length).map((rows, label) =>
    classes.map((_, axis) => {
      const getValue = (row: number): number => posteriors[row * classes.length + axis];
      const sorted = rows.toSorted((left, right) => getValue(left) - getValue(right));
      const [weightSums, valueSums] = [new Float64Array(rows.length + 1), new Float64Array(rows.length + 1)];
      for (const [index, row] of sorted.entries()) {
        const weight = (weights ? weights[row] : 1) / totals[label];
        weightSums[index + 1] = weightSums[index] + weight;
        valueSums[index + 1] = valueSums[index] + weight * getValue(row);
      }
      return { values: Float64Array.from(sorted, getValue), weightSums, valueSums };
    }),
  );
}

/** An event's mean Manhattan distance to each class, by binary search and not by a pass over all pairs. */
function createDistanceStatistic(marginals: Marginal[][]): Statistic {
  const indices = marginals.map((row) => row.map(({ values }) => SortedIndex.getOrCreate(values)));
  return {
    length: marginals.length,
    addEvent(sums, posteriors, offset, weight): void {
      for (let label = 0; label < marginals.length; label++) {
        for (let axis = 0; axis < marginals.length; axis++) {
          const { values, weightSums, valueSums } = marginals[label][axis];
          const value = posteriors[offset + axis];
          const below = indices[label][axis].countAtMost(value);
          sums[label] +=
            weight * (value * (2 * weightSums[below] - 1) + valueSums[values.length] - 2 * valueSums[below]);
        }
      }
    },
  };
}

/** Up to a constant, the energy distance is a sum of squares in the differences from the first class's distance. */
function createSolver(distances: Matrix, fixed: FixedFractions): (classMeans: Matrix, observed: Vector) => number[] {
  const getDifferences = (row: Vector): number[] => row.slice(1).map((distance) => row[0] - distance);
  const [first, ...others] = distances.map(getDifferences);
  const metric = new Cholesky(others.map((row) => row.map((value, j) => value - first[j])));
  const whiten = (row: Vector): number[] => metric.solveLower(getDifferences(row));
  return (classMeans, observed) => solveSimplexLeastSquares(classMeans.map(whiten), whiten(observed), fixed).fractions;
}

/**
 * EDy (Castaño, González, González and del Coz, IEEE Trans. Neural Netw. Learn. Syst., 2022): minimises the
 * energy distance 2 αᵀa − αᵀAα, for the mean distances A between the classes' posteriors and a to the mixture's.
 */
export const energy: Baseline<Options, EnergyState> = createBaseline({
  prepare(training) {
    const marginals = sortMarginals(training);
    return { marginals, distances: computeClassMeans(createDistanceStatistic(marginals), training) };
  },
  fit: ({ marginals, distances }, mixture, _options, { fixed }) => ({
    fractions: createSolver(distances, fixed)(
      distances,
      computeMixtureMean(createDistanceStatistic(marginals), mixture),
    ),
  }),
  errors(prepared, mixture, _fit, _options, context) {
    const { marginals, distances } = prepared.state;
    const solve = createSolver(distances, context.fixed);
    return resampleMeans(createDistanceStatistic(marginals), solve, prepared, mixture, context);
  },
});
