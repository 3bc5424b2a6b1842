import type { NuisanceContext, Objective, ParameterBlock } from "@mixfit/core";
import {
  applyFixedFractions,
  copyVector,
  createSimplexDomain,
  createVector,
  type Domain,
  dot,
  type Quantity,
  type Vector,
} from "@mixfit/numeric";

/** The name of the simplex block that holds a mixture's class fractions. */
export const FRACTIONS = "fractions";

export const getBlockSize = (block: ParameterBlock): number => (block.kind === "simplex" ? block.classes.length : 1);

/** The indices of each block's coordinates in the point, by the block's name. */
export function indexParameters(parameters: readonly ParameterBlock[]): Map<string, number[]> {
  let size = 0;
  return new Map(parameters.map((block) => [block.name, Array.from({ length: getBlockSize(block) }, () => size++)]));
}

/** A vector over the whole point that has `values` at `indices`, and 0 elsewhere. */
export function scatterValues(values: Vector, indices: Vector, size: number): number[] {
  const vector = createVector(size);
  for (let i = 0; i < indices.length; i++) vector[indices[i]] = values[i];
  return vector;
}

export function getInitialPoint({ parameters }: Pick<Objective, "parameters">): number[] {
  return copyVector(
    parameters.flatMap((block) => {
      if (block.kind === "simplex")
        return applyFixedFractions(block.initial ?? createVector(block.classes.length, 1), block.fixed);
      const [low, high] = block.bounds ?? [-Infinity, Infinity];
      return Math.min(high, Math.max(low, block.initial));
    }),
  );
}

export function buildDomain({ parameters, equalities = [] }: Pick<Objective, "parameters" | "equalities">): Domain {
  const [lower, upper] = [createVector(0), createVector(0)];
  const indices = indexParameters(parameters);
  for (const block of parameters) {
    const bounds = block.kind === "simplex" && createSimplexDomain(block.classes.length, block.fixed);
    const [low, high] = (block.kind === "real" && block.bounds) || [-Infinity, Infinity];
    lower.push(...(bounds ? bounds.lower : [low]));
    upper.push(...(bounds ? bounds.upper : [high]));
  }
  const sums = parameters
    .filter(({ kind }) => kind === "simplex")
    .map(({ name }) => indices.get(name)!)
    .map((blockIndices) => ({
      coefficients: scatterValues(createVector(blockIndices.length, 1), blockIndices, lower.length),
      value: 1,
    }));
  return { lower, upper, equalities: [...sums, ...equalities] };
}

/** The quantity `coefficients · point`. */
export const createLinearQuantity =
  (coefficients: Vector): Quantity =>
  (point) => ({ value: dot(coefficients, point), gradient: coefficients });

export const createParameterBlocks = ({ parameters }: NuisanceContext, values: Vector): ParameterBlock[] =>
  parameters.map(({ name }, index) => ({ kind: "real", name: getNuisanceName(name), initial: values[index] }));

/** The name of a nuisance parameter's block, which no other block can have. */
export const getNuisanceName = (name: string): string => `nuisance ${name}`;
