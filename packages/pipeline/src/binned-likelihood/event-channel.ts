import { countGroups, type ProjectedChunk, type ProjectedTraining, sortRowsByCode } from "@mixfit/core";
import { createUnitVector, createVector, scaleVector, sum, type Vector } from "@mixfit/numeric";
import { groupIntoSources } from "../analysis/variations/sources.ts";
import type { VariedProjection } from "../model/model.ts";
import { createYieldRatio, type NuisanceModel } from "../nuisance/context.ts";
import { findNearestNode } from "../nuisance/nodes.ts";
import { HistogramAccumulator } from "./accumulator.ts";
import { SignalBinning } from "./binning.ts";
import type { Channel, ClassShift, Systematic } from "./channel.ts";
import { type BinRange, findFilledRanges, hasEqualWeights, type Histogram, mergeBins } from "./histograms.ts";
import { computeBinPositions, type HistogramPair, smoothLogRatios } from "./smoothing.ts";

/** Training events with their held-out posteriors. Without `labels` they are of one class. */
interface HeldOutEvents extends Pick<ProjectedTraining, "size" | "weights" | "groups" | "nominalRows"> {
  readonly posteriors: Float64Array | Float32Array;
  readonly labels?: Uint16Array;
}

type ShapeChange = Omit<ClassShift, "yieldRatio">;

interface BinnedEvents {
  readonly events: HeldOutEvents;
  /** Each event's bin, before any merging. */
  readonly bins: Uint32Array;
  /** For each class. */
  readonly histograms: readonly Histogram[];
}

/** What a channel is built from: one projection in one slice. */
export interface ChannelSource {
  readonly sliceIndex: number;
  readonly training: ProjectedTraining;
  /** Without the alternative models. */
  readonly varied: readonly VariedProjection[];
  readonly nuisances?: NuisanceModel;
}

function binEvents(binning: SignalBinning, events: HeldOutEvents, classCount: number): BinnedEvents {
  const { size, posteriors, labels, weights, groups } = events;
  const accumulators = Array.from({ length: classCount }, () => new HistogramAccumulator(binning.binCount));
  const order = groups && sortRowsByCode(groups, countGroups(groups)).rows;
  const [bins, stride] = [new Uint32Array(size), posteriors.length / size];
  for (let index = 0; index < size; index++) {
    const row = order ? order[index] : index;
    bins[row] = binning.findBin(posteriors, row * stride);
    accumulators[labels?.[row] ?? 0].add(bins[row], weights?.[row] ?? 1, binning.signalProbability, groups?.[row]);
  }
  return { events, bins, histograms: accumulators.map((accumulator) => accumulator.finish()) };
}

/** For each class and bin, Σ w w′ over the events that both samples have there. `getBaseRow` gives a varied event's row in `base`. */
function sumSharedWeights(base: BinnedEvents, varied: BinnedEvents, getBaseRow: (row: number) => number): Vector[] {
  const sums = varied.histograms.map(({ sumw }) => createVector(sumw.length));
  const { size, labels, weights } = varied.events;
  for (let row = 0; row < size; row++) {
    const [baseRow, bin] = [getBaseRow(row), varied.bins[row]];
    if (base.bins[baseRow] !== bin) continue;
    sums[labels?.[row] ?? 0][bin] += (weights?.[row] ?? 1) * (base.events.weights?.[baseRow] ?? 1);
  }
  return sums;
}

/** For each class, the covariance of the two histograms. It takes the design effect of `base`, as the variances do. */
function computeOverlaps(base: BinnedEvents, varied: BinnedEvents, getBaseRow: (row: number) => number): Vector[] {
  const squares = sumSharedWeights(base, base, (row) => row);
  return sumSharedWeights(base, varied, getBaseRow).map((sums, k) =>
    sums.map((value, bin) => value && (value * base.histograms[k].sumw2[bin]) / squares[k][bin]),
  );
}

/** The templates and systematics of one projection in one slice. They do not depend on the mixture. */
export class EventChannel {
  readonly channel: Channel;
  readonly #binning: SignalBinning;
  readonly #nominal: BinnedEvents;
  /** The binning's bins that make up each of the channel's. */
  readonly #ranges: readonly BinRange[];
  readonly #regions: readonly BinRange[];
  readonly #positions: Vector;

  constructor(source: ChannelSource, signalIndex: number) {
    const { training, nuisances, sliceIndex } = source;
    const classCount = training.classes.length;
    this.#binning = new SignalBinning(training, signalIndex);
    this.#nominal = binEvents(this.#binning, training, classCount);
    const backgrounds = this.#nominal.histograms.toSpliced(signalIndex, 1);
    // A Poisson count needs no minimum, and the binning has few bins without one.
    const parts = this.#binning.regions.map(({ start, end }) =>
      backgrounds.every(hasEqualWeights)
        ? Array.from({ length: end - start }, (_, index) => ({ start: start + index, end: start + index + 1 }))
        : findFilledRanges(backgrounds, { start, end }),
    );
    let binCount = 0;
    this.#ranges = parts.flat();
    this.#regions = parts.map(({ length }) => ({ start: binCount, end: (binCount += length) }));

    const counts = createVector(this.#binning.binCount);
    for (const [row, bin] of this.#nominal.bins.entries()) counts[bin] += Number(training.labels[row] !== signalIndex);
    this.#positions = computeBinPositions(this.#mergeValues(counts), this.#regions);
    this.channel = {
      templates: this.#nominal.histograms.map((histogram) => mergeBins(histogram, this.#ranges)),
      proportions: nuisances?.sliceProportions[sliceIndex] ?? createVector(classCount, 1),
      systematics: [...this.#describeVariations(source), ...this.#describeNuisances(source)],
    };
  }

  /** Each event goes through one fold's model, in turn, as the training events did. So the contents stay counts. */
  async fillMixture(
    chunks: AsyncIterable<ProjectedChunk> | ProjectedChunk[],
    isTotalUsed: boolean,
  ): Promise<Histogram> {
    const accumulator = new HistogramAccumulator(this.#binning.binCount);
    const classCount = this.channel.templates.length;
    let eventCount = 0;
    for await (const { size, copies, weights, groups } of chunks) {
      for (let row = 0; row < size; row++) {
        const bin = this.#binning.findBin(copies[eventCount++ % copies.length], row * classCount);
        accumulator.add(bin, weights?.[row] ?? 1, this.#binning.signalProbability, groups?.[row]);
      }
    }
    return mergeBins(accumulator.finish(isTotalUsed), this.#ranges);
  }

  #mergeValues(values: Vector): Vector {
    return mergeBins({ sumw: values, sumw2: values }, this.#ranges).sumw;
  }

  /** Undefined where nothing changes. */
  #compareShapes({ base, varied, overlap }: HistogramPair): ShapeChange | undefined {
    if (!(sum(varied.sumw) > 0) || base.sumw.every((value, bin) => value === varied.sumw[bin])) return undefined;
    const pair = {
      base: mergeBins(base, this.#ranges),
      varied: mergeBins(varied, this.#ranges),
      overlap: this.#mergeValues(overlap),
    };
    return smoothLogRatios(pair, this.#positions, this.#regions);
  }

  /** For each class, from a whole varied sample. */
  #compareWithNominal({ events }: VariedProjection): { change?: ShapeChange; yieldRatio: number }[] {
    const { histograms } = this.#nominal;
    const varied = binEvents(this.#binning, events, histograms.length);
    const overlaps = computeOverlaps(this.#nominal, varied, (row) => events.nominalRows?.[row] ?? -1);
    return histograms.map((base, k) => ({
      change: this.#compareShapes({ base, varied: varied.histograms[k], overlap: overlaps[k] }),
      yieldRatio: sum(varied.histograms[k].sumw) / sum(base.sumw),
    }));
  }

  #describeVariations({ training, varied }: ChannelSource): Systematic[] {
    return groupIntoSources(varied.filter(({ variation }) => variation !== undefined)).flatMap((members) => {
      const sides = members.map((member) => this.#compareWithNominal(member));
      return training.classes.flatMap((_, classIndex): Systematic | [] => {
        const shifts = sides.map((side) => side[classIndex]);
        if (!shifts.some(({ change }) => change)) return [];
        const [up, down] = shifts.map(({ change, yieldRatio }) => this.#createShift(change, yieldRatio, 1));
        const name = `variation ${members[0].variation}`;
        return { name, prior: "normal", interpolation: "exponential", keepsTotal: true, classIndex, up, down };
      });
    });
  }

  #describeNuisances({ training, varied, nuisances, sliceIndex }: ChannelSource): Systematic[] {
    return (nuisances?.parameters ?? []).flatMap(({ name, prior }, parameterIndex, { length }) => {
      const propagated = varied
        .filter((own) => own.parameterIndex === parameterIndex)
        .map((own) => ({ value: own.value!, byClass: this.#compareWithNominal(own) }));
      return training.classes.flatMap((_, classIndex): Systematic | [] => {
        const nodes = training.nuisances
          ? this.#compareNodes(training, parameterIndex, classIndex)
          : propagated.map(({ value, byClass }) => ({ value, change: byClass[classIndex].change }));
        const getRatio = createYieldRatio(nuisances!, classIndex, sliceIndex, "kept");
        if (!getRatio && !nodes.some(({ change }) => change)) return [];
        const [down, up] = [-1, 1].map((side) => {
          const node = nodes.find(({ value }) => Math.sign(value) === side);
          const point = scaleVector(createUnitVector(length, parameterIndex), node?.value ?? 0);
          return node && this.#createShift(node.change, getRatio?.(point).value ?? 1, Math.abs(node.value));
        });
        return (up ?? down)
          ? { name: `nuisance ${name}`, prior, interpolation: "exponential", keepsTotal: false, classIndex, up, down }
          : [];
      });
    });
  }

  /** At the nodes nearest to ±1, from the samples that a profiling fitter gets. */
  #compareNodes(
    { nuisances }: ProjectedTraining,
    parameterIndex: number,
    classIndex: number,
  ): { value: number; change?: ShapeChange }[] {
    const term = nuisances!.variations.find(
      (own) => own.parameterIndex === parameterIndex && own.classIndex === classIndex,
    );
    if (!term) return [];
    const binNode = (value: number): BinnedEvents => {
      const { rows, ...events } = term.samples[term.nodes.indexOf(value)];
      return binEvents(this.#binning, { ...events, posteriors: rows }, 1);
    };
    const base = binNode(0);
    return [-1, 1]
      .map((side) => findNearestNode(term.nodes, side))
      .filter((value) => value !== 0)
      .map((value) => {
        const varied = binNode(value);
        const [[before], [after]] = [base.histograms, varied.histograms];
        // Paired events are in no known order, so none of their residuals is taken for noise.
        const overlap =
          term.relation === "paired"
            ? before.sumw2.map((variance, bin) => Math.sqrt(variance * after.sumw2[bin]))
            : computeOverlaps(base, varied, (row) => (term.relation === "aligned" ? row : -1))[0];
        return { value, change: this.#compareShapes({ base: before, varied: after, overlap }) };
      });
  }

  /** From the changes at `distance` standard deviations. */
  #createShift(change: ShapeChange | undefined, yieldRatio: number, distance: number): ClassShift {
    return {
      changes: scaleVector(change?.changes ?? createVector(this.#ranges.length), 1 / distance),
      yieldRatio: yieldRatio ** (1 / distance),
      noise: change?.noise,
    };
  }
}
