import {
  createChunks,
  type FitContext,
  FitError,
  gatherPosteriors,
  mapChunks,
  type Posteriors,
  type ProjectedMixture,
} from "@mixfit/core";
import {
  addRows,
  combineRows,
  copyVector,
  createVector,
  dot,
  findMin,
  getDiagonal,
  type Matrix,
  multiplyElementwise,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { computeMixtureMoments, createPosteriorObservables, type TrainingEvents } from "../observables/moments.ts";
import { Points } from "./points.ts";

/** While neither sample has more distinct posteriors than this, they are taken as they are. */
const MAX_EXACT_POINTS = 3000;
const EXACT_STEP = 1e-9;
/** Rounding both samples to this share of the bandwidth is like widening the kernel by 0.3%. */
const GRID_STEP = 0.2;
const MAX_GRID_SCALE = 0.1;
/** A few minutes' work: pairs of distinct points, times classes. */
const MAX_PAIR_COUNT = 2e10;
/** These two bound the memory. */
const MAX_POINTS = 2e6;
const MAX_EVENTS = 2e7;
/** Kernels that have fallen by e to this power, from the nearest one, are taken as 0. */
const KERNEL_TOLERANCE = 25;

/** The mixture points whose kernels are held at once. */
const BATCH_SIZE = 6;

/** The training points that a class has events at, and its proportion of weight at each. */
interface ClassPoints {
  readonly indices: Uint32Array;
  readonly proportions: Float64Array;
}

function listClassPoints({ labels, weights, totals }: TrainingEvents, pointIndices: Uint32Array): ClassPoints[] {
  const byClass = totals.map(() => new Map<number, number>());
  for (const [row, point] of pointIndices.entries()) {
    const own = byClass[labels[row]];
    own.set(point, (own.get(point) ?? 0) + (weights?.[row] ?? 1) / totals[labels[row]]);
  }
  return byClass.map((own) => ({
    indices: Uint32Array.from(own.keys()),
    proportions: Float64Array.from(own.values()),
  }));
}

function sumKernels({ indices, proportions }: ClassPoints, kernels: Vector): number {
  let total = 0;
  for (let i = 0; i < indices.length; i++) total += proportions[i] * kernels[indices[i]];
  return Math.max(0, total);
}

/** It counts points and not events, so that repeats give just what weights do. */
function hasFewPoints(parts: Iterable<Posteriors>, width: number): boolean {
  const points = new Points(width, EXACT_STEP);
  for (const posteriors of parts) {
    for (let start = 0; start < posteriors.length; start += MAX_EXACT_POINTS * width) {
      points.add(posteriors.subarray(start, start + MAX_EXACT_POINTS * width));
      if (points.size > MAX_EXACT_POINTS) return false;
    }
  }
  return true;
}

/** The standard deviation of the posterior that varies most. */
function computeSpread({ size, posteriors, totals }: TrainingEvents): number {
  const { perEvent } = computeMixtureMoments(
    createPosteriorObservables(totals.length),
    createChunks({ size, copies: [posteriors] }),
  );
  return Math.sqrt(Math.max(0, ...getDiagonal(perEvent)));
}

/** Gaussian kernel densities of the training classes at a mixture's posteriors. Events at one point share the work. */
export class Densities {
  /** The point of each training event. */
  readonly pointIndices: Uint32Array;
  readonly #width: number;
  readonly #sharpness: number;
  /** For each axis, that coordinate of every training point. */
  readonly #centres: Matrix;
  readonly #squaredNorms: Vector;
  readonly #classPoints: ClassPoints[];
  readonly #targets: Float64Array;
  readonly #targetWeights: number[] = [];
  /** Each class's density at each mixture point, once `evaluateAtMixture` has run. */
  readonly #densities: Float64Array;
  readonly #chunks: { size: number; pointIndices: Uint32Array[]; weights?: Float64Array; groups?: Uint32Array }[] = [];

  constructor(events: TrainingEvents, mixture: ProjectedMixture, bandwidth: number) {
    const width = (this.#width = events.totals.length);
    const ofMixture = Iterator.from(mixture).flatMap(({ copies }) => copies);
    const isExact = hasFewPoints([events.posteriors], width) && hasFewPoints(ofMixture, width);
    const step = isExact
      ? EXACT_STEP
      : GRID_STEP * Math.min(bandwidth, MAX_GRID_SCALE, computeSpread(events) || MAX_GRID_SCALE);
    const centres = new Points(width, step);
    this.#sharpness = 0.5 / bandwidth ** 2;
    this.pointIndices = centres.add(events.posteriors);
    const coordinates = centres.getCoordinates();
    this.#centres = events.totals.map((_, axis) =>
      copyVector(Array.from({ length: centres.size }, (_value, point) => coordinates[point * width + axis])),
    );
    this.#squaredNorms = combineRows(
      this.#centres.map((row) => multiplyElementwise(row, row)),
      createVector(width, 1),
    );
    this.#classPoints = listClassPoints(events, this.pointIndices);

    const targets = new Points(width, step);
    for (const { size, copies, weights, groups } of mixture) {
      const pointIndices = copies.map((copy) => targets.add(copy));
      if (mixture.size > MAX_EVENTS || targets.size > Math.min(MAX_POINTS, MAX_PAIR_COUNT / coordinates.length))
        throw new FitError("too-large", 'These samples are too large for "kde". Use "score", or fewer events.');
      for (const own of pointIndices) {
        for (const [row, point] of own.entries())
          this.#targetWeights[point] = (this.#targetWeights[point] ?? 0) + (weights?.[row] ?? 1) / copies.length;
      }
      this.#chunks.push({ size, pointIndices, weights: weights?.slice(), groups: groups?.slice() });
    }
    this.#targets = targets.getCoordinates();
    this.#densities = new Float64Array(this.#targets.length);
  }

  /** The mixture with each class's density in place of its posterior, up to a factor for each event. */
  async evaluateAtMixture(context: FitContext): Promise<ProjectedMixture> {
    const [width, densities, targetCount] = [this.#width, this.#densities, this.#targetWeights.length];
    const kernels = createVector(this.#squaredNorms.length);
    for (let target = 0; target < targetCount; target++) {
      this.#fillKernels(kernels, target);
      for (let k = 0; k < width; k++) densities[target * width + k] = sumKernels(this.#classPoints[k], kernels);
      if (target % 64 === 0) await context.progress(target / targetCount / 2);
    }
    return mapChunks(createChunks(...this.#chunks), ({ pointIndices, ...chunk }) => ({
      ...chunk,
      copies: pointIndices.map((indices) => gatherPosteriors(densities, indices, width)),
    }));
  }

  /** For each class k and training point x, the mixture's mean of K(x, y) f_k(y) / (Σ_j α_j f_j(y))². */
  async computeDilutions(fractions: Vector, context: FitContext): Promise<Matrix> {
    const [width, weights] = [this.#width, this.#targetWeights];
    const createRow = (): number[] => createVector(this.#squaredNorms.length);
    const [dilutions, kernels] = [fractions.map(createRow), createVector(BATCH_SIZE).map(createRow)];
    const totalWeight = sum(weights);
    for (let start = 0; start < weights.length; start += BATCH_SIZE) {
      const factors = fractions.map(() => createVector(BATCH_SIZE));
      for (let target = start; target < Math.min(weights.length, start + BATCH_SIZE); target++) {
        this.#fillKernels(kernels[target - start], target);
        const densities = Array.from(this.#densities.subarray(target * width, (target + 1) * width));
        const scale = weights[target] / totalWeight / (dot(densities, fractions) || Infinity) ** 2;
        for (let k = 0; k < width; k++) factors[k][target - start] = scale * densities[k];
      }
      for (let k = 0; k < width; k++) addRows(dilutions[k], kernels, factors[k]);
      await context.progress((1 + start / weights.length) / 2);
    }
    return dilutions;
  }

  /** They are scaled so that the nearest is 1, since an event may lie far from every training point. */
  #fillKernels(kernels: number[], target: number): void {
    const [width, sharpness, squaredNorms] = [this.#width, this.#sharpness, this.#squaredNorms];
    const factors = createVector(width);
    for (let k = 0; k < width; k++) factors[k] = -2 * this.#targets[target * width + k];
    // The squared distances, less the target's squared norm.
    for (let point = 0; point < kernels.length; point++) kernels[point] = squaredNorms[point];
    const nearest = findMin(addRows(kernels, this.#centres, factors));
    for (let point = 0; point < kernels.length; point++) {
      const exponent = (kernels[point] - nearest) * sharpness;
      kernels[point] = exponent > KERNEL_TOLERANCE ? 0 : Math.exp(-exponent);
    }
  }
}
