import { createVector, type Vector } from "@mixfit/numeric";
import type { TrainingEvents } from "../observables/moments.ts";
import { computeSmoothedProbabilities } from "./binned-model.ts";
import type { Histograms } from "./histograms.ts";
import { findBin, type Partition } from "./partition.ts";

/**
 * The mean of each class's Poisson score that template noise causes, where the training events come in groups:
 * Σ_b [P_kb Var(μ_b) / μ_b² − Cov(P_kb, μ_b) / μ_b], with μ = Σ α_j P_j. Both moments are sums over groups, because
 * a group that spans classes correlates their templates, which one factor on the variances cannot express.
 */
export function computeGroupedScoreBias(
  histograms: Histograms,
  fractions: Vector,
  { size, labels, weights, groups, posteriors, totals }: TrainingEvents,
  partition: Partition,
  targets: Vector,
): number[] {
  const { shapes } = histograms;
  const classCount = shapes.length;
  const precisions = computeSmoothedProbabilities(histograms, fractions).map((share) => (share > 0 ? 1 / share : 0));
  const [bias, variances, groupContents] = [
    createVector(classCount),
    createVector(precisions.length),
    createVector(precisions.length),
  ];
  const bins = new Uint32Array(size);
  const getProportion = (row: number): number => (weights ? weights[row] : 1) / totals[labels[row]];
  for (let start = 0, end = 0; start < size; start = end) {
    for (; end < size && groups![end] === groups![start]; end++) {
      bins[end] = targets[findBin(partition, posteriors, end * classCount)];
      groupContents[bins[end]] += fractions[labels[end]] * getProportion(end);
    }
    for (let row = start; row < end; row++) {
      const product = getProportion(row) * groupContents[bins[row]];
      bias[labels[row]] -= product * precisions[bins[row]];
      variances[bins[row]] += fractions[labels[row]] * product;
    }
    for (let row = start; row < end; row++) groupContents[bins[row]] = 0;
  }
  for (const [classIndex, shape] of shapes.entries())
    for (let bin = 0; bin < shape.length; bin++) bias[classIndex] += shape[bin] * variances[bin] * precisions[bin] ** 2;
  return bias;
}
