import { formatCount, InputError, normalised, quote, formatSuggestion, sum } from "@mixfit/core";
import type { GaussiansOptions, NormalClass } from "./options.ts";

/** An event is `mean + factor · z` for standard normal `z`. The factor's rows end at the diagonal. */
export interface NormalDistribution {
  readonly mean: readonly number[];
  readonly factor: readonly (readonly number[])[];
}

const PAPER_CORRELATIONS = { C1: 0, C2: 0.2, C3: -0.2 };

/** Ten unit normal variables, of which the first three are correlated. */
function createPaperDistribution(correlation: number): NormalDistribution {
  const second = Math.sqrt(1 - correlation ** 2);
  const cross = (correlation - correlation ** 2) / second;
  const factor = createDiagonalFactor(Array.from({ length: 10 }, () => 1));
  factor[1] = [correlation, second];
  factor[2] = [correlation, cross, Math.sqrt(1 - correlation ** 2 - cross ** 2)];
  return { mean: factor.map(() => 0), factor };
}

function createDiagonalFactor(sigmas: readonly number[]): number[][] {
  return sigmas.map((sigma, row) => [...Array.from({ length: row }, () => 0), sigma]);
}

async function createDistribution(
  name: string,
  { mean, sigma, covariance }: NormalClass,
  dimension: number,
): Promise<NormalDistribution> {
  const createClassError = (key: string, cause: string): InputError =>
    new InputError(`The ${key} of class ${quote(name)} ${cause}.`, ["classes", name, key]);
  const perColumn = `must have ${formatCount(dimension, "number")}, one for each column`;
  if (mean.length !== dimension) throw createClassError("mean", perColumn);
  if (!covariance) {
    const sigmas = Array.isArray(sigma) ? sigma : mean.map(() => sigma ?? 1);
    if (sigmas.length !== dimension) throw createClassError("sigma", perColumn);
    return { mean, factor: createDiagonalFactor(sigmas) };
  }
  if (sigma !== undefined) throw createClassError("sigma", "repeats its covariance. Keep one of the two");
  if (covariance.length !== dimension || covariance.some((row) => row.length !== dimension)) {
    throw createClassError(
      "covariance",
      `must have ${formatCount(dimension, "row")} of ${formatCount(dimension, "number")}`,
    );
  }
  const { CholeskyDecomposition, Matrix } = await import("ml-matrix");
  const matrix = new Matrix(covariance);
  const decomposition = matrix.isSymmetric() ? new CholeskyDecomposition(matrix) : undefined;
  if (!decomposition?.isPositiveDefinite())
    throw createClassError("covariance", "must be symmetric and positive definite");
  return { mean, factor: decomposition.lowerTriangularMatrix.to2DArray().map((row, index) => row.slice(0, index + 1)) };
}

export async function createDistributions(
  classes: GaussiansOptions["classes"],
): Promise<Map<string, NormalDistribution>> {
  if (!classes)
    return new Map(Object.entries(PAPER_CORRELATIONS).map(([name, rho]) => [name, createPaperDistribution(rho)]));
  const entries = Object.entries(classes);
  if (entries.length === 0) throw new InputError("There are no classes. Give each one a mean.", ["classes"]);
  const distributions = new Map<string, NormalDistribution>();
  for (const [name, given] of entries)
    distributions.set(name, await createDistribution(name, given, entries[0][1].mean.length));
  return distributions;
}

export function resolveProportions(fractions: GaussiansOptions["fractions"], names: readonly string[]): number[] {
  const given = fractions ?? names.map(() => 1);
  const unknownClass = Array.isArray(given) ? undefined : Object.keys(given).find((name) => !names.includes(name));
  if (unknownClass !== undefined) {
    throw new InputError(`There is no class ${quote(unknownClass)}. ${formatSuggestion(unknownClass, names)}`, [
      "fractions",
      unknownClass,
    ]);
  }
  const proportions = Array.isArray(given)
    ? given
    : names.map((name) => (Object.hasOwn(given, name) ? given[name] : 0));
  if (proportions.length !== names.length) {
    const counts = `${formatCount(proportions.length, "fraction")} for ${formatCount(names.length, "class", "classes")}`;
    throw new InputError(`The generator has ${counts}. Give one for each class.`, ["fractions"]);
  }
  if (sum(proportions) === 0) throw new InputError("All fractions are 0. Make at least one positive.", ["fractions"]);
  return normalised(proportions);
}
