import type { Envelope, EnvelopeMatrix } from "@mixfit/numeric";
import { computeNormsysCurvature, NORMSYS_STRIDE } from "./interpolation.ts";
import type { ModelChannel } from "./model.ts";
import type { RateCalculator, SampleState } from "./rates.ts";

/**
 * The second derivatives of a sum of per-bin costs c_b(ν_b): Σ_b c″_b ∇ν_b ∇ν_bᵀ + c′_b ∇²ν_b.
 *
 * Among a channel's scalar parameters, a sample's part of the second term is l vᵀ + v lᵀ off the diagonal. Here l holds
 * the logarithmic derivatives of its scalar factors, and v = Σ_b c′_b (l ν_b / 2 + the histosys part of ∇ν_b). So the
 * whole block is one matrix product, with a column for each bin and two for each sample.
 */
export class HessianCalculator {
  readonly #rates: RateCalculator;
  /** The row of each parameter in the present channel's matrices. */
  readonly #rows: Int32Array;
  /** The product's factors, by rows of length `#width`. The first columns of `#right` are the Jacobian. */
  readonly #left: Float64Array;
  readonly #right: Float64Array;
  #width = 0;
  /** ∂ν_b / ∂γ_b for each per-bin modifier of the present channel. */
  readonly #perBinJacobian: Float64Array;
  /** One sample's ∂ν_b / ∂θ. */
  readonly #derivatives: Float64Array;
  /** Each channel's scalar parameters, in the envelope's order. */
  readonly #scalars: readonly Int32Array[];

  constructor(rates: RateCalculator, { positions }: Envelope) {
    const allocate = (getSize: (channel: ModelChannel) => number): Float64Array =>
      new Float64Array(rates.channels.reduce((max, channel) => Math.max(max, getSize(channel)), 0));
    this.#rates = rates;
    this.#rows = new Int32Array(positions.length);
    // The product reads rows in pairs, so an odd count needs a spare one.
    this.#left = allocate(
      ({ scalarIndices, binCount, samples }) => (scalarIndices.length + 1) * (binCount + 2 * samples.length),
    );
    this.#right = new Float64Array(this.#left.length);
    this.#perBinJacobian = allocate(({ perBinIndices, binCount }) => perBinIndices.length * binCount);
    this.#derivatives = allocate(({ binCount }) => binCount);
    this.#scalars = rates.channels.map(({ scalarIndices }) =>
      scalarIndices.toSorted((left, right) => positions[left] - positions[right]),
    );
  }

  /** Adds them to `hessian`, at the latest point of the rates. `slopes` is c′ and `curvatures` is c″. */
  addHessian(slopes: Float64Array, curvatures: Float64Array, hessian: EnvelopeMatrix): void {
    for (const [index, channel] of this.#rates.channels.entries()) {
      const { binOffset, binCount, perBinIndices, samples } = channel;
      const scalars = this.#scalars[index];
      this.#width = binCount + 2 * samples.length;
      this.#right.fill(0, 0, scalars.length * this.#width);
      this.#perBinJacobian.fill(0, 0, perBinIndices.length * binCount);
      for (let row = 0; row < scalars.length; row++) this.#rows[scalars[row]] = row;
      for (let row = 0; row < perBinIndices.length; row++) this.#rows[perBinIndices[row]] = row;
      const [channelSlopes, channelCurvatures] = [slopes, curvatures].map((values) =>
        values.subarray(binOffset, binOffset + binCount),
      );
      for (const [sampleIndex, state] of this.#rates.states[index].entries()) {
        this.#addScalarTerms(state, binCount + 2 * sampleIndex, channelSlopes, hessian);
        this.#addPerBinTerms(state, channelSlopes, hessian);
      }
      this.#fillLeftFactor(scalars, channelCurvatures, hessian);
      this.#addPerBinProducts(scalars, perBinIndices, channelCurvatures, hessian);
      this.#addScalarProducts(scalars, hessian);
    }
  }

  /** Writes a sample's l and v at `column` and the next, and adds its diagonal terms and its part of the Jacobian. */
  #addScalarTerms(state: SampleState, column: number, slopes: Float64Array, hessian: EnvelopeMatrix): void {
    const { sample, rates, scales, normsysSlopes } = state;
    const { histosysIndices, histosysCoefficients, normsysIndices, normsysCoefficients, factorIndices } = sample;
    const { values, kernels } = this.#rates;
    const right = this.#right;
    const derivatives = this.#derivatives;
    let total = 0;
    for (let bin = 0; bin < rates.length; bin++) total += slopes[bin] * rates[bin];

    for (let i = 0, offset = 0; i < histosysIndices.length; i++) {
      const index = histosysIndices[i];
      const kernelSlope = kernels[3 * index + 1];
      let first = 0;
      let asymmetric = 0;
      for (let bin = 0; bin < rates.length; bin++, offset += 2) {
        derivatives[bin] =
          scales[bin] * (histosysCoefficients[offset] + kernelSlope * histosysCoefficients[offset + 1]);
        first += slopes[bin] * derivatives[bin];
        asymmetric += slopes[bin] * scales[bin] * histosysCoefficients[offset + 1];
      }
      right[this.#rows[index] * this.#width + column + 1] = first;
      hessian.add(index, index, kernels[3 * index + 2] * asymmetric);
      this.#addDerivatives(sample.perBinIndices, index, slopes, hessian);
    }
    for (let i = 0; i < normsysIndices.length + factorIndices.length; i++) {
      const isNormsys = i < normsysIndices.length;
      const index = isNormsys ? normsysIndices[i] : factorIndices[i - normsysIndices.length];
      const logSlope = isNormsys ? normsysSlopes[i] : 1 / values[index];
      const offset = this.#rows[index] * this.#width + column;
      if (isNormsys) {
        const curvature = computeNormsysCurvature(values[index], normsysCoefficients, NORMSYS_STRIDE * i);
        hessian.add(index, index, total * curvature + 2 * logSlope * right[offset + 1]);
      }
      right[offset] = logSlope;
      right[offset + 1] += (total * logSlope) / 2;
      for (let bin = 0; bin < rates.length; bin++) derivatives[bin] = rates[bin] * logSlope;
      this.#addDerivatives(sample.perBinIndices, index, slopes, hessian);
    }
  }

  /** Adds `#derivatives` to the Jacobian, and their derivatives by the sample's per-bin factors to the Hessian. */
  #addDerivatives(perBinIndices: Int32Array, index: number, slopes: Float64Array, hessian: EnvelopeMatrix): void {
    const { positions, offsets } = hessian.envelope;
    const { values } = this.#rates;
    const elements = hessian.values;
    const right = this.#right;
    const derivatives = this.#derivatives;
    const offset = this.#rows[index] * this.#width;
    const rowOffset = offsets[positions[index]];
    for (let bin = 0; bin < slopes.length; bin++) right[offset + bin] += derivatives[bin];
    for (let i = 0; i < perBinIndices.length; i++) {
      for (let bin = 0, other = perBinIndices[i]; bin < slopes.length; bin++, other++)
        elements[rowOffset + positions[other]] += (slopes[bin] * derivatives[bin]) / values[other];
    }
  }

  #addPerBinTerms(
    { sample: { perBinIndices }, rates }: SampleState,
    slopes: Float64Array,
    hessian: EnvelopeMatrix,
  ): void {
    const { values } = this.#rates;
    for (let i = 0; i < perBinIndices.length; i++) {
      const offset = this.#rows[perBinIndices[i]] * rates.length;
      for (let bin = 0; bin < rates.length; bin++) {
        const derivative = rates[bin] / values[perBinIndices[i] + bin];
        this.#perBinJacobian[offset + bin] += derivative;
        for (let j = 0; j < i; j++)
          hessian.add(
            perBinIndices[i] + bin,
            perBinIndices[j] + bin,
            (slopes[bin] * derivative) / values[perBinIndices[j] + bin],
          );
      }
    }
  }

  /** The weighted Jacobian, and l and v exchanged. It adds the diagonal of the first term, which the product skips. */
  #fillLeftFactor(scalars: Int32Array, curvatures: Float64Array, hessian: EnvelopeMatrix): void {
    const left = this.#left;
    const right = this.#right;
    for (let row = 0; row < scalars.length; row++) {
      let offset = row * this.#width;
      let diagonal = 0;
      for (let bin = 0; bin < curvatures.length; bin++, offset++)
        diagonal += (left[offset] = curvatures[bin] * right[offset]) * right[offset];
      hessian.add(scalars[row], scalars[row], diagonal);
      for (; offset < (row + 1) * this.#width; offset += 2) {
        left[offset] = right[offset + 1];
        left[offset + 1] = right[offset];
      }
    }
  }

  #addPerBinProducts(
    scalars: Int32Array,
    perBinIndices: Int32Array,
    curvatures: Float64Array,
    hessian: EnvelopeMatrix,
  ): void {
    const jacobian = this.#perBinJacobian;
    const binCount = curvatures.length;
    for (let i = 0; i < perBinIndices.length; i++) {
      for (let j = 0; j <= i; j++) {
        for (let bin = 0; bin < binCount; bin++)
          hessian.add(
            perBinIndices[i] + bin,
            perBinIndices[j] + bin,
            curvatures[bin] * jacobian[i * binCount + bin] * jacobian[j * binCount + bin],
          );
      }
      for (let row = 0; row < scalars.length; row++) {
        for (let bin = 0; bin < binCount; bin++)
          hessian.add(
            scalars[row],
            perBinIndices[i] + bin,
            this.#left[row * this.#width + bin] * jacobian[i * binCount + bin],
          );
      }
    }
  }

  /** The product below the diagonal, in blocks of 2 × 2 so that each loaded number is used twice. */
  #addScalarProducts(scalars: Int32Array, { envelope: { positions, offsets }, values }: EnvelopeMatrix): void {
    const left = this.#left;
    const right = this.#right;
    const width = this.#width;
    const columns = scalars.map((index) => positions[index]);
    for (let row = 0; row < scalars.length; row += 2) {
      const hasSecondRow = row + 1 < scalars.length;
      const firstOffset = offsets[columns[row]];
      const secondOffset = hasSecondRow ? offsets[columns[row + 1]] : 0;
      for (let column = 0; column <= row; column += 2) {
        let topLeft = 0;
        let topRight = 0;
        let bottomLeft = 0;
        let bottomRight = 0;
        for (let i = row * width, j = column * width, end = i + width; i < end; i++, j++) {
          topLeft += left[i] * right[j];
          topRight += left[i] * right[j + width];
          bottomLeft += left[i + width] * right[j];
          bottomRight += left[i + width] * right[j + width];
        }
        if (hasSecondRow) values[secondOffset + columns[column]] += bottomLeft;
        if (column === row) break;
        values[firstOffset + columns[column]] += topLeft;
        values[firstOffset + columns[column + 1]] += topRight;
        if (hasSecondRow) values[secondOffset + columns[column + 1]] += bottomRight;
      }
    }
  }
}
