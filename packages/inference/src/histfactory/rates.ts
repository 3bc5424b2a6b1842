import type { Vector } from "@mixfit/numeric";
import { multiplyNormsys, writeHistosysKernel } from "./interpolation.ts";
import type { ModelChannel, ModelSample } from "./model.ts";

/**
 * Stands in for a factor of exactly 0. The derivative of a product with respect to any factor is then the product over
 * that factor, even at a bound. It is a power of 2, so that the division is exact.
 */
const ZERO_FACTOR = 2 ** -300;
const MIN_RATE = 1e-60;

/** An expected count, or 0 if it is so small that it must be a multiple of `ZERO_FACTOR`. */
export const flushToZero = (rate: number): number => (Math.abs(rate) < MIN_RATE ? 0 : rate);

/** A sample, with its intermediate values at the latest point. */
export interface SampleState {
  readonly sample: ModelSample;
  /** In each bin: the product of all factors, and the expected count. */
  readonly scales: Float64Array;
  readonly rates: Float64Array;
  /** f′ / f of each normsys. */
  readonly normsysSlopes: Float64Array;
}

/** The expected counts ν and their first derivatives. It keeps the intermediate values of the latest point. */
export class RateCalculator {
  readonly channels: readonly ModelChannel[];
  /** By channel and sample. */
  readonly states: readonly (readonly SampleState[])[];
  /** The point, with `ZERO_FACTOR` for 0. */
  readonly values: Float64Array;
  /** k, k′ and k″ of each histosys parameter. */
  readonly kernels: Float64Array;
  readonly #kernelCount: number;
  readonly #rates: Float64Array;
  readonly #weights: Float64Array;

  constructor(channels: readonly ModelChannel[], parameterCount: number) {
    this.channels = channels;
    this.states = channels.map(({ samples, binCount }) =>
      samples.map((sample) => ({
        sample,
        scales: new Float64Array(binCount),
        rates: new Float64Array(binCount),
        normsysSlopes: new Float64Array(sample.normsysIndices.length),
      })),
    );
    this.values = new Float64Array(parameterCount);
    // The histosys parameters come first in the point.
    this.#kernelCount = this.states
      .flat()
      .reduce((count, { sample }) => sample.histosysIndices.reduce((max, index) => Math.max(max, index + 1), count), 0);
    this.kernels = new Float64Array(3 * this.#kernelCount);
    this.#rates = new Float64Array(channels.at(-1)!.binOffset + channels.at(-1)!.binCount);
    this.#weights = new Float64Array(this.#rates.length);
  }

  /** The expected count of every bin. The next call overwrites the result. */
  computeRates(point: Vector): Float64Array {
    const { values, kernels, channels } = this;
    const totals = this.#rates.fill(0);
    for (let i = 0; i < values.length; i++) values[i] = point[i] === 0 ? ZERO_FACTOR : point[i];
    for (let i = 0; i < this.#kernelCount; i++) writeHistosysKernel(point[i], kernels, 3 * i);
    for (let channel = 0; channel < channels.length; channel++)
      for (const state of this.states[channel]) this.#addSampleRates(state, channels[channel].binOffset);
    for (let bin = 0; bin < totals.length; bin++) totals[bin] = flushToZero(totals[bin]);
    return totals;
  }

  /** Adds Σ_b slopes_b ∇ν_b at the latest point to `gradient`. */
  addGradient(slopes: Float64Array, gradient: number[]): void {
    for (let channel = 0; channel < this.channels.length; channel++)
      for (const state of this.states[channel])
        this.#addSampleGradient(state, slopes, this.channels[channel].binOffset, gradient);
  }

  #addSampleRates({ sample, scales, rates, normsysSlopes }: SampleState, binOffset: number): void {
    const {
      nominal,
      histosysIndices,
      histosysCoefficients,
      normsysIndices,
      normsysCoefficients,
      factorIndices,
      perBinIndices,
    } = sample;
    const { values, kernels } = this;
    const totals = this.#rates;
    const binCount = nominal.length;
    let factor = multiplyNormsys(values, normsysIndices, normsysCoefficients, normsysSlopes);
    for (let i = 0; i < factorIndices.length; i++) factor *= values[factorIndices[i]];

    for (let bin = 0; bin < binCount; bin++) rates[bin] = nominal[bin];
    for (let i = 0; i < histosysIndices.length; i++) {
      const alpha = values[histosysIndices[i]];
      const kernel = kernels[3 * histosysIndices[i]];
      for (let bin = 0, offset = 2 * i * binCount; bin < binCount; bin++, offset += 2)
        rates[bin] += alpha * histosysCoefficients[offset] + kernel * histosysCoefficients[offset + 1];
    }
    for (let bin = 0; bin < binCount; bin++) {
      let scale = factor;
      for (let i = 0; i < perBinIndices.length; i++) scale *= values[perBinIndices[i] + bin];
      scales[bin] = scale;
      totals[binOffset + bin] += rates[bin] *= scale;
    }
  }

  #addSampleGradient(
    { sample, scales, rates, normsysSlopes }: SampleState,
    slopes: Float64Array,
    binOffset: number,
    gradient: number[],
  ): void {
    const { histosysIndices, histosysCoefficients, normsysIndices, factorIndices, perBinIndices } = sample;
    const { values, kernels } = this;
    const weights = this.#weights;
    const binCount = rates.length;
    let total = 0;
    for (let bin = 0; bin < binCount; bin++) {
      const term = slopes[binOffset + bin] * rates[bin];
      total += term;
      weights[bin] = slopes[binOffset + bin] * scales[bin];
      for (let i = 0; i < perBinIndices.length; i++)
        gradient[perBinIndices[i] + bin] += term / values[perBinIndices[i] + bin];
    }
    for (let i = 0; i < factorIndices.length; i++) gradient[factorIndices[i]] += total / values[factorIndices[i]];
    for (let i = 0; i < normsysIndices.length; i++) gradient[normsysIndices[i]] += total * normsysSlopes[i];
    for (let i = 0, offset = 0; i < histosysIndices.length; i++) {
      let linear = 0;
      let asymmetric = 0;
      for (let bin = 0; bin < binCount; bin++, offset += 2) {
        linear += weights[bin] * histosysCoefficients[offset];
        asymmetric += weights[bin] * histosysCoefficients[offset + 1];
      }
      gradient[histosysIndices[i]] += linear + kernels[3 * histosysIndices[i] + 1] * asymmetric;
    }
  }
}
