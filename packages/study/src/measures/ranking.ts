import { sum } from "@mixfit/core";
import { type CellResult, SIGNIFICANCE_LEVEL, type StudyMeasure } from "./cell.ts";
import { adjustPValues, computeSignedRankPValue } from "./rank-tests.ts";
import type { Ranking } from "./summary.ts";

/**
 * Compares the estimators across `cells`, which are the data sets at one point of the sweep, after Demšar (2006),
 * "Statistical comparisons of classifiers over multiple data sets": average ranks, and signed-rank tests with Holm's
 * correction. An estimator with no value of the measure on any data set is left out.
 */
export function rankAcrossDataSets(cells: readonly CellResult[], measure: StudyMeasure): Ranking {
  const getMean = ({ summary }: CellResult, name: string): number | null =>
    summary.estimators.find((estimator) => estimator.name === name)!.measures![measure.name]?.mean ?? null;
  const names = cells[0].names.filter((name) => cells.some((cell) => getMean(cell, name) !== null));
  /** For each data set, how much worse `name` is than `other`. With no value, it is infinitely worse. */
  const listLosses = (name: string, other: string): number[] =>
    cells.map((cell) => {
      const missing = Number(getMean(cell, name) === null) - Number(getMean(cell, other) === null);
      return missing === 0 ? cell.getLoss(measure.name, name, other) : missing * Infinity;
    });

  const estimators = names
    .map((name) => {
      const losses = names.filter((other) => other !== name).map((other) => listLosses(name, other));
      const ranks = cells.map((_, index) => 1 + sum(losses.map((own) => (Math.sign(own[index]) + 1) / 2)));
      return { name, averageRank: sum(ranks) / ranks.length, ranks, means: cells.map((cell) => getMean(cell, name)) };
    })
    .toSorted((a, b) => a.averageRank - b.averageRank);
  const pairs = estimators.flatMap(({ name: first }, index) =>
    estimators.slice(index + 1).map(({ name: second }) => ({
      first,
      second,
      pValue: computeSignedRankPValue(listLosses(first, second)),
    })),
  );
  const adjusted = adjustPValues(pairs.map(({ pValue }) => pValue));
  return {
    measure: measure.name,
    sweep: cells[0].summary.sweep,
    data: cells.map(({ summary }) => summary.data),
    estimators,
    comparisons: pairs.map((pair, index) => ({
      ...pair,
      adjustedPValue: adjusted[index],
      distinguishable: adjusted[index] < SIGNIFICANCE_LEVEL,
    })),
  };
}
