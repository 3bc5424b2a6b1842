import { sum, type WeightSets } from "@mixfit/core";
import { WeightedPointSet, type createPointSetHeap } from "@mixfit/kernels";
import { whitenPoint, whitenRows, downdateMetric, type Downdate, type Metric } from "../metric/mahalanobis.ts";
import type { ReferenceSample } from "../metric/reference.ts";
import { MIN_CLASS_WEIGHT, type ReplicaTotals } from "../metric/totals.ts";

/** The bandwidths are 2, √2, 1, 1/√2 and 1/2 times the central one. */
const BANDWIDTH_COUNT = 5;
const CACHE_STRIDE = 5;
/** Replaces a sum that negative weights have cancelled. */
const MIN_KERNEL_SUM = 1e-20;
/**
 * A term below this proportion of the sum's bootstrap standard deviation keeps its nominal weight in every replica. Set
 * by judgement; the test that triples one class's weights checks it.
 */
const MIN_RESAMPLED_TERM = 0.03;

/**
 * One class's Parzen density, at one event at a time: the median over five bandwidths h of
 *
 *     Σ w exp(−r² / 2h²) / ((2π)^(d/2) h^d √det R Σ w),
 *
 * where r is the Mahalanobis distance for the class's covariance R, in d dimensions (Chilingarian and Zazian, 1990,
 * eqs. 2.2 and 2.3, with the kernel normalised).
 */
export class Density {
  /** Of the last event: the log of the median density, and its relative standard deviation under resampling. */
  logDensity = 0;
  relativeDeviation = 0;
  readonly #reference: ReferenceSample;
  readonly #label: number;
  readonly #metric: Metric;
  readonly #maxBandwidth: number;
  readonly #pointSet: WeightedPointSet;
  /** For each row of the class, its index in the point set. */
  readonly #pointIndices: Uint32Array;
  readonly #query: Float64Array;
  readonly #logDensities = new Float64Array(BANDWIDTH_COUNT);
  /** The weight of the cluster that a typical event is resampled with. */
  readonly #clusterWeight: number;
  #sets?: WeightSets;
  #leftOut: number[] = [];
  #downdate: Downdate;
  #total = 0;
  /** The kernel sums of held-out training events, which are evaluated twice. */
  readonly #cache: Float64Array;
  #hasDistances = false;
  #lastSums = { rate: 0, nearest: 0, sum: 0, squares: 0 };

  constructor(
    heap: ReturnType<typeof createPointSetHeap>,
    reference: ReferenceSample,
    label: number,
    metric: Metric,
    bandwidth: number,
  ) {
    const { points, weights, groups, axes, members } = reference;
    const rows = members[label];
    [this.#reference, this.#label, this.#metric, this.#maxBandwidth] = [reference, label, metric, 2 * bandwidth];
    const pointWeights = Float32Array.from(rows, (row) => weights[row]);
    this.#pointSet = new WeightedPointSet(heap, whitenRows(metric, points, rows), pointWeights, axes.length);
    this.#pointIndices = new Uint32Array(reference.size);
    for (const [point, row] of rows.entries()) this.#pointIndices[row] = point;
    this.#query = new Float64Array(axes.length);
    this.#downdate = { directions: [], scale: 1, logVolume: metric.logVolume };
    const clusterWeights = new Map<number, number>();
    for (const row of rows)
      clusterWeights.set(groups?.[row] ?? row, (clusterWeights.get(groups?.[row] ?? row) ?? 0) + weights[row]);
    this.#clusterWeight = clusterWeights.values().reduce((total, weight) => total + weight ** 2, 0) / rows.length;
    this.#total = rows.length;
    this.#cache = new Float64Array(reference.size * CACHE_STRIDE);
  }

  leaveOutRows(rows: readonly number[]): void {
    if (rows.length === 0 && this.#leftOut.length === 0) return;
    const { points, weights, members } = this.#reference;
    const classRows = members[this.#label];
    this.#leftOut = rows.map((row) => this.#pointIndices[row]);
    this.#total = this.#leftOut.length < classRows.length ? classRows.length - sum(rows.map((row) => weights[row])) : 0;
    this.#downdate =
      rows.length > 0
        ? downdateMetric(this.#metric, points, rows, weights)
        : { directions: [], scale: 1, logVolume: this.#metric.logVolume };
  }

  /** The reference's own `points` must come with the same rows left out each time. */
  evaluateAt(points: Float64Array, row: number): void {
    this.logDensity = -Infinity;
    this.relativeDeviation = 0;
    if (this.#total < MIN_CLASS_WEIGHT) return;
    whitenPoint(this.#metric, points, row, this.#query);
    this.#hasDistances = false;
    const [cache, offset, isTrainingEvent] = [this.#cache, row * CACHE_STRIDE, points === this.#reference.points];
    if (isTrainingEvent && cache[offset] > 0) {
      this.#lastSums = {
        rate: cache[offset],
        nearest: cache[offset + 1],
        sum: cache[offset + 2],
        squares: cache[offset + 3],
      };
      this.logDensity = cache[offset + 4];
    } else this.#sumKernels();
    const { rate, nearest, sum: total, squares } = this.#lastSums;
    if (isTrainingEvent) cache.set([rate, nearest, total, squares, this.logDensity], offset);
    this.relativeDeviation = Math.sqrt(this.#clusterWeight * squares) / total;
  }

  #ensureDistances(): void {
    if (!this.#hasDistances) this.#pointSet.computeDistances(this.#query, this.#downdate.directions, this.#leftOut);
    this.#hasDistances = true;
  }

  #sumKernels(): void {
    const [{ scale, logVolume }, logDensities, dimension] = [this.#downdate, this.#logDensities, this.#query.length];
    this.#ensureDistances();
    // Sums are taken relative to the nearest point's kernel, so that a far event does not underflow.
    const nearest = this.#pointSet.findNearestDistance();
    const rate = scale / (2 * this.#maxBandwidth ** 2);
    const sums = this.#pointSet.sumKernels(nearest, rate);
    for (let index = 0; index < BANDWIDTH_COUNT; index++) {
      const logSum = Math.log(Math.max(MIN_KERNEL_SUM, sums[index]));
      logDensities[index] = logSum - (1 << index) * rate * nearest + (index * dimension * Math.LN2) / 2;
    }
    const median = findMedianIndex(logDensities);
    const [total, squares] = [Math.max(MIN_KERNEL_SUM, sums[median]), Math.abs(sums[median + 1])];
    this.#lastSums = { rate: rate * (1 << median), nearest, sum: total, squares };
    const logNormalisation = dimension * Math.log(this.#maxBandwidth * Math.sqrt(2 * Math.PI));
    this.logDensity = logDensities[median] - logVolume - Math.log(this.#total) - logNormalisation;
  }

  /** Fills `target` with `posterior` times each replica's density over the nominal density, at a fixed bandwidth. */
  reweighDensity(totals: ReplicaTotals, posterior: number, target: Float64Array): void {
    const { sets } = totals;
    if (sets !== this.#sets)
      this.#pointSet.setMultiplicities(sets.copies, this.#reference.members[this.#label], sets.count);
    this.#sets = sets;
    this.#ensureDistances();
    const { nearest, rate, sum: fullSum, squares } = this.#lastSums;
    const minKernel = MIN_RESAMPLED_TERM * Math.min(10, Math.max(1e-3, Math.sqrt(squares)));
    const near = this.#pointSet.sumResampledKernels(nearest, rate, nearest - Math.log(minKernel) / rate);
    const [farSum, factor] = [fullSum - near.nominal, (posterior * this.#total) / fullSum];
    const classTotals = totals.getClassTotals(this.#label);
    for (let replica = 0; replica < sets.count; replica++) {
      const total = classTotals[replica];
      target[replica] = total < MIN_CLASS_WEIGHT ? 0 : (factor * Math.max(0, farSum + near.byReplica[replica])) / total;
    }
  }
}

function findMedianIndex(values: Float64Array): number {
  for (let index = 0; index < BANDWIDTH_COUNT; index++) {
    let rank = 0;
    for (let other = 0; other < BANDWIDTH_COUNT; other++) {
      if (values[other] < values[index] || (values[other] === values[index] && other < index)) rank++;
    }
    if (rank === BANDWIDTH_COUNT >> 1) return index;
  }
  return BANDWIDTH_COUNT >> 1;
}
