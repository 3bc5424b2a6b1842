import {
  type Corrected,
  countGroups,
  type Estimate,
  groupRowsByCode,
  type Interval,
  type Matrix,
  type SelectionReport,
  sum,
} from "@mixfit/core";
import { computeCorrelation, computeStandardErrors } from "@mixfit/inference";
import { computeCriticalValue, copyVector, createVector, propagateCovariance } from "@mixfit/numeric";
import { createStatusCounts, isKept, SELECTION_STATUS, toEventCounts } from "../input/events/selection.ts";
import type { PreselectionSample } from "../input/events/training.ts";

/** The fraction of each class's weight that passes the cuts, and the covariance of those fractions. */
export interface Efficiencies {
  readonly values: readonly number[];
  readonly covariance: Matrix;
}

/**
 * ε_k = Σ w·pass / Σ w over the events of class k in `slice`, or in all slices. The covariance is the cluster-robust
 * linearisation of a ratio estimator: Σ u uᵀ over the independent units (events or groups), where u_k sums w (pass −
 * ε_k) / Σ w over a unit's events of class k. For unit weights that is the binomial ε (1 − ε) / n.
 */
export function computeEfficiencies(
  { size, classes, labels, weights, groups, statuses, slices }: PreselectionSample,
  slice?: number,
): Efficiencies {
  const getWeight = (row: number): number => {
    if (statuses[row] >= SELECTION_STATUS.outside || (slice !== undefined && slices[row] !== slice)) return 0;
    return weights ? (Number.isFinite(weights[row]) ? weights[row] : 0) : 1;
  };
  const [totals, passing] = [new Float64Array(classes.length), new Float64Array(classes.length)];
  for (let row = 0; row < size; row++) {
    totals[labels[row]] += getWeight(row);
    if (isKept(statuses[row])) passing[labels[row]] += getWeight(row);
  }
  const values = classes.map((_, index) => passing[index] / totals[index]);

  const covariance = classes.map(() => createVector(classes.length));
  const computeInfluence = (row: number): number =>
    (getWeight(row) * (Number(isKept(statuses[row])) - values[labels[row]])) / totals[labels[row]];
  if (!groups) for (let row = 0; row < size; row++) covariance[labels[row]][labels[row]] += computeInfluence(row) ** 2;
  for (const rows of groups ? groupRowsByCode(groups, countGroups(groups)) : []) {
    const influences = new Map<number, number>();
    for (const row of rows) influences.set(labels[row], (influences.get(labels[row]) ?? 0) + computeInfluence(row));
    for (const [i, first] of influences) for (const [j, second] of influences) covariance[i][j] += first * second;
  }
  return { values, covariance };
}

/** Each class's event counts by selection status, and its efficiency. */
export function buildSelectionReport(preselectionSample: PreselectionSample): SelectionReport["training"] {
  const statusCounts = preselectionSample.classes.map(() => createStatusCounts());
  for (let row = 0; row < preselectionSample.size; row++)
    statusCounts[preselectionSample.labels[row]][preselectionSample.statuses[row]]++;
  const { values } = computeEfficiencies({ ...preselectionSample, groups: undefined });
  return statusCounts.map((counts, index) => ({ ...toEventCounts(counts), efficiency: values[index] }));
}

/**
 * The fractions before the cuts, g_k = y_k / Σ y with y_k = f_k / ε_k. Errors follow by the delta method, with the
 * fitted fractions f and the efficiencies ε taken as independent. Every ε_k must be positive.
 */
export function correctForCuts(
  estimate: Estimate,
  { values: efficiencies, covariance: efficiencyCovariance }: Efficiencies,
): Corrected {
  const { errors, correlation, intervals, level } = estimate;
  const yields = estimate.fractions.map((fraction, index) => fraction / efficiencies[index]);
  const total = sum(yields);
  const fractions = yields.map((value) => value / total);
  if (!errors || !correlation || !intervals || !level) return { efficiencies, fractions };

  const yieldCovariance = yields.map((first, i) =>
    yields.map(
      (second, j) =>
        (errors[i] * errors[j] * correlation[i][j] + first * second * efficiencyCovariance[i][j]) /
        (efficiencies[i] * efficiencies[j]),
    ),
  );
  // `copyVector` keeps boxed arrays out of the loops that the fitters share.
  const jacobian = fractions.map((fraction, i) =>
    copyVector(fractions.map((_, j) => (Number(i === j) - fraction) / total)),
  );
  const covariance = propagateCovariance(jacobian, yieldCovariance.map(copyVector));
  const correctedErrors = computeStandardErrors(covariance);

  // An interval's endpoints are mapped with the other classes in fixed ratio, which keeps its asymmetry.
  // It is then widened in quadrature by the error that this mapping leaves out.
  const mapped = intervals.map((ends, i): Interval => {
    const rest = 1 - estimate.fractions[i];
    const others = rest > 1e-9 ? (total - yields[i]) / rest : 1 / Math.max(...efficiencies.toSpliced(i, 1));
    const correctFraction = (fraction: number): number =>
      fraction / (fraction + (1 - fraction) * others * efficiencies[i]);
    const slope = others / (efficiencies[i] * total ** 2);
    const extra =
      computeCriticalValue(level) * Math.sqrt(Math.max(0, correctedErrors[i] ** 2 - (slope * errors[i]) ** 2));
    const [below, above] = ends.map((end) => Math.hypot(correctFraction(end) - fractions[i], extra));
    return [Math.max(0, fractions[i] - below), Math.min(1, fractions[i] + above)];
  });
  return {
    efficiencies,
    fractions,
    errors: correctedErrors,
    correlation: computeCorrelation(covariance),
    intervals: mapped,
  };
}
