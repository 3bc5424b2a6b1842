import { computeLayerShapes, type NetworkData } from "@mixfit/kernels";
import { Cholesky, copyVector, createUnitVector, scaleVector } from "@mixfit/numeric";
import { encodeColumn, type Input } from "./encoding.ts";
import { computeMoments } from "./moments.ts";

// Set by judgement. The accuracy checks of `npm run test:shared` depend on them.
/** Whitening costs the cube of the number of inputs. */
const MAX_INPUTS = 256;
const MIN_RIDGE = 1e-5;
/** The ridge is this times inputs / events. */
const RIDGE_FACTOR = 20;

/**
 * The linear layer x ↦ L⁻¹ (x − mean), where L Lᵀ = (covariance + ridge I) / (1 + ridge) on the given rows. Gradient
 * descent converges slowly along directions of low variance, which this rescales. The ridge grows as `eventCount`
 * falls, since those directions may then be noise. Undefined for no inputs, or more than `MAX_INPUTS`.
 */
export function fitWhitening(
  inputs: readonly Input[],
  columns: readonly Float64Array[],
  rows: Uint32Array,
  eventCount: number,
): NetworkData | undefined {
  const inputCount = inputs.length;
  if (inputCount === 0 || inputCount > MAX_INPUTS) return undefined;
  const { means, covariance } = computeMoments(inputs.map((input) => encodeColumn(input, columns, rows)));
  const ridge = Math.max(MIN_RIDGE, (RIDGE_FACTOR * inputCount) / eventCount);
  const factor = new Cholesky(
    covariance.map((row, i) => copyVector(row.map((value, j) => (value + ridge * Number(i === j)) / (1 + ridge)))),
  );
  // The columns of L⁻¹, and then the biases −L⁻¹ mean.
  const terms = [...means.map((_, i) => createUnitVector(inputCount, i)), scaleVector(means, -1)];
  const parameters = new Float32Array(inputCount * terms.length);
  for (const [term, vector] of terms.entries())
    for (const [row, value] of factor.solveLower(vector).entries()) parameters[row * terms.length + term] = value;
  return { sizes: [inputCount, inputCount], parameters };
}

/** Composes `whitening` with the first layer of `network`, so that the result takes unwhitened inputs. */
export function absorbWhitening(network: NetworkData, whitening: NetworkData | undefined): NetworkData {
  if (!whitening) return network;
  const [{ inputCount, end }] = computeLayerShapes(network.sizes);
  const parameters = network.parameters.slice();
  for (let row = 0; row < end; row += inputCount + 1) {
    for (let term = 0; term <= inputCount; term++) {
      let total = term === inputCount ? network.parameters[row + inputCount] : 0;
      for (let k = 0; k < inputCount; k++)
        total += network.parameters[row + k] * whitening.parameters[k * (inputCount + 1) + term];
      parameters[row + term] = total;
    }
  }
  return { sizes: network.sizes, parameters };
}
