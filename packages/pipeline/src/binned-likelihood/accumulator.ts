import { createVector, sum, type Vector } from "@mixfit/numeric";
import type { Histogram } from "./histograms.ts";

/**
 * Fills a histogram with events whose groups are adjacent. A group's events may be correlated, so the variances are
 * raised by the design effect (Kish, Survey Sampling, 1965): that of each bin, or that of the signal's posterior if it is
 * greater, since only the latter shows the correlation between bins.
 */
export class HistogramAccumulator {
  // Each array has one element for each bin, and then one for the signal's posterior.
  readonly #sums: number[];
  readonly #squares: number[];
  readonly #groupSums: number[];
  readonly #groupSquares: number[];
  /** Σ over groups of the group's sum times its whole weight. */
  readonly #groupProducts: number[];
  readonly #touchedBins: number[] = [];
  #group?: number;
  #groupWeight = 0;
  #groupWeightSquares = 0;
  /** Σ w² p, for the signal's posterior p. */
  #posteriorProducts = 0;

  constructor(binCount: number) {
    this.#sums = createVector(binCount + 1);
    this.#squares = createVector(binCount + 1);
    this.#groupSums = createVector(binCount + 1);
    this.#groupSquares = createVector(binCount + 1);
    this.#groupProducts = createVector(binCount + 1);
  }

  add(bin: number, weight: number, signalProbability: number, group?: number): void {
    this.#sums[bin] += weight;
    this.#squares[bin] += weight * weight;
    if (group === undefined) return;
    if (group !== this.#group) this.#endGroup();
    this.#group = group;
    const [last, value] = [this.#sums.length - 1, weight * signalProbability];
    if (this.#groupSums[bin] === 0) this.#touchedBins.push(bin);
    this.#groupSums[bin] += weight;
    this.#groupSums[last] += value;
    this.#sums[last] += value;
    this.#squares[last] += value * value;
    this.#posteriorProducts += weight * value;
    this.#groupWeight += weight;
  }

  /** The groups' sizes move the total but not the shape. With `isTotalUsed` that fluctuation counts too. */
  finish(isTotalUsed: boolean = false): Histogram {
    const [sumw, sumw2] = [this.#sums.slice(0, -1), this.#squares.slice(0, -1)];
    if (this.#group === undefined) return { sumw, sumw2 };
    this.#endGroup();
    const means = this.#sums.map((value) => value / sum(sumw));
    const computeCentredSquares = (squares: Vector, products: Vector, totalSquares: number): number[] =>
      means.map((mean, index) => squares[index] - 2 * mean * products[index] + mean * mean * totalSquares);
    const grouped = computeCentredSquares(this.#groupSquares, this.#groupProducts, this.#groupWeightSquares);
    const ungrouped = computeCentredSquares(this.#squares, [...sumw2, this.#posteriorProducts], sum(sumw2));
    const effects = grouped.map((variance, index) =>
      Math.max(
        1,
        ungrouped[index] > 1e-9 * this.#squares[index] ? variance / ungrouped[index] || 1 : 1,
        isTotalUsed ? this.#groupSquares[index] / this.#squares[index] || 1 : 1,
      ),
    );
    return { sumw, sumw2: sumw2.map((variance, bin) => variance * Math.max(effects[bin], effects.at(-1)!)) };
  }

  #endGroup(): void {
    this.#touchedBins.push(this.#sums.length - 1);
    for (const index of this.#touchedBins) {
      this.#groupSquares[index] += this.#groupSums[index] ** 2;
      this.#groupProducts[index] += this.#groupSums[index] * this.#groupWeight;
      this.#groupSums[index] = 0;
    }
    this.#touchedBins.length = 0;
    this.#groupWeightSquares += this.#groupWeight ** 2;
    this.#groupWeight = 0;
  }
}
