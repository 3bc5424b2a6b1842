import { type Sample, sum } from "@mixfit/core";
import { isSurelyFinite } from "@mixfit/core/host";

/** A feature, clipped against outliers and standardised. A missing value becomes 0. */
interface Axis {
  readonly feature: string;
  readonly low: number;
  readonly high: number;
  readonly mean: number;
  readonly scale: number;
}

/** A function of one or two axes, which are given by index. */
type Term =
  | { readonly kind: "linear" | "missing"; readonly axis: number }
  | { readonly kind: "product"; readonly axis: number; readonly other: number }
  | { readonly kind: "hinge"; readonly axis: number; readonly knot: number };

/** The functions of the features in which scores are expanded, the simplest first. It is plain data. */
export interface Basis {
  readonly axes: readonly Axis[];
  readonly terms: readonly Term[];
}

// These bound the regression to about 150 terms. They affect precision alone, which `bench/nuisances.ts` measures.
const MAX_LINEAR_AXES = 48;
const MAX_NON_LINEAR_AXES = 10;
const MAX_MISSING_INDICATORS = 8;
const KNOT_QUANTILES = [0.5, 0.15, 0.85, 0.03, 0.97];
const CLIPPED_PROPORTION = 5e-4;
/** The clip lies this proportion of the range beyond those quantiles, since varied events reach further. */
const CLIP_MARGIN = 0.25;
const SAMPLED_VALUES = 8192;

/** Evenly spaced values of a column, sorted, without the missing ones. */
function sampleValues(column: Float64Array): Float64Array {
  const count = Math.min(column.length, SAMPLED_VALUES);
  return Float64Array.from({ length: count }, (_, index) => column[Math.floor((index * column.length) / count)])
    .filter((value) => !Number.isNaN(value))
    .sort();
}

const getQuantile = (sorted: Float64Array, probability: number): number =>
  sorted[Math.floor(probability * sorted.length)];

function fitAxis(feature: string, sorted: Float64Array): Axis {
  const [low, high] = [getQuantile(sorted, CLIPPED_PROPORTION), getQuantile(sorted, 1 - CLIPPED_PROPORTION)];
  const clipped = sorted.map((value) => Math.min(high, Math.max(low, value)));
  const mean = sum(clipped) / clipped.length;
  const deviation = Math.sqrt(sum(clipped.map((value) => (value - mean) ** 2)) / clipped.length);
  const margin = CLIP_MARGIN * (high - low);
  return { feature, low: low - margin, high: high + margin, mean, scale: deviation > 0 ? 1 / deviation : 0 };
}

/** Each feature's linear and square term, and whether it is missing: enough to see which features a variation changes. */
export function buildScreeningBasis({ features, columns }: Sample): Basis {
  const axes = features
    .map((feature, index) => fitAxis(feature, sampleValues(columns[index])))
    .filter(({ scale }) => scale > 0);
  const terms = axes.flatMap((_, axis): Term[] => [
    { kind: "linear", axis },
    { kind: "product", axis, other: axis },
    { kind: "missing", axis },
  ]);
  return { axes, terms };
}

/**
 * Linear and quadratic terms, which hold the exact score of any shift, scale or rotation of a normal or exponential
 * class, and then linear splines for other shapes. `ranked` has the axes, those that the variations change most first.
 */
export function buildBasis(sample: Sample, ranked: readonly Axis[]): Basis {
  const axes = ranked.slice(0, MAX_LINEAR_AXES);
  const columns = axes.map(({ feature }) => sample.columns[sample.features.indexOf(feature)]);
  const leading = [...axes.keys()].slice(0, MAX_NON_LINEAR_AXES);
  const incomplete = [...axes.keys()].filter((axis) => !isSurelyFinite(columns[axis])).slice(0, MAX_MISSING_INDICATORS);
  const createHinges = (axis: number): Term[] => {
    const sorted = sampleValues(columns[axis]);
    const knots = new Set(
      KNOT_QUANTILES.map((probability) => (getQuantile(sorted, probability) - axes[axis].mean) * axes[axis].scale),
    );
    return Array.from(knots, (knot) => ({ kind: "hinge", axis, knot }));
  };
  const terms: Term[] = [
    ...axes.map((_, axis): Term => ({ kind: "linear", axis })),
    ...incomplete.map((axis): Term => ({ kind: "missing", axis })),
    ...leading.flatMap((axis) => [
      ...leading.slice(axis).map((other): Term => ({ kind: "product", axis, other })),
      ...createHinges(axis),
    ]),
  ];
  return { axes, terms };
}

/** Evaluates a basis on blocks of events. The arrays that it gives are reused by the next call. */
export function createBasisEvaluator(
  { axes, terms }: Basis,
  blockSize: number,
): (events: Sample, rows: Uint32Array) => Float64Array[] {
  const standardised = axes.map(() => new Float64Array(blockSize));
  const values = terms.map((term) => (term.kind === "linear" ? standardised[term.axis] : new Float64Array(blockSize)));
  return ({ features, columns }, rows) => {
    const size = rows.length;
    const sources = axes.map(({ feature }) => columns[features.indexOf(feature)]);
    for (const [index, { low, high, mean, scale }] of axes.entries()) {
      const [source, target] = [sources[index], standardised[index]];
      for (let row = 0; row < size; row++) {
        const value = source[rows[row]];
        target[row] = ((value < low ? low : value > high ? high : value) - mean) * scale || 0;
      }
    }
    for (const [index, term] of terms.entries()) {
      const [target, feature] = [values[index], standardised[term.axis]];
      if (term.kind === "product") {
        const other = standardised[term.other];
        for (let row = 0; row < size; row++) target[row] = feature[row] * other[row];
      } else if (term.kind === "hinge") {
        const { knot } = term;
        for (let row = 0; row < size; row++) target[row] = (Math.abs(feature[row] - knot) + feature[row] - knot) / 2;
      } else if (term.kind === "missing") {
        const source = sources[term.axis];
        for (let row = 0; row < size; row++) target[row] = Number(Number.isNaN(source[rows[row]]));
      }
    }
    return values;
  };
}
