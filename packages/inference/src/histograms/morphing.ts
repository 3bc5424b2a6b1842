// Templates as a function of nuisance parameters, from histograms at a few values of each.
import type { Counts, Template } from "@mixfit/core";
import {
  combineRows,
  type InterpolationWeights,
  multiplyElementwise,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { type MorphTerm, weighNodes } from "../nuisance/morphing.ts";
import { estimateNoiseRatio, type NoisyVector, shrinkNoise } from "./shift-noise.ts";

/** One class's template at several values of one parameter. */
export interface VariedTemplate {
  readonly parameterIndex: number;
  readonly classIndex: number;
  /** Increasing. One of them is 0. */
  readonly nodes: readonly number[];
  /** For each node, in any normalisation. */
  readonly templates: readonly Template[];
}

export interface VariedCounts {
  readonly counts: Counts;
  readonly variations: readonly VariedTemplate[];
}

/** How one parameter shifts one class's bin probabilities. */
interface ShapeTerm extends MorphTerm {
  /** The shift is b θ + c θ². These are the variances of b and c from the finite samples, by bin. */
  readonly slopeVariances: Vector;
  readonly curvatureVariances: Vector;
}

/** One class's bin probabilities and their variances. */
export interface MorphedShape {
  readonly nominal: { readonly mean: number[] };
  readonly variances: number[];
  readonly terms: readonly ShapeTerm[];
  /** Below its floor, a bin's probability approaches 0 and does not cross it. A bin with negative content has none. */
  readonly floors: Vector;
}

/** A floor is half of the least content at any node, but at least this proportion of the greatest. */
const MIN_FLOOR_RATIO = 1e-3;

function normaliseTemplate({ sumw, sumw2 }: Template): { shape: number[]; variances: number[] } {
  const total = sum(sumw);
  return { shape: scaleVector(sumw, 1 / total), variances: scaleVector(sumw2, total ** -2) };
}

function createShapeTerm({ parameterIndex, nodes, templates }: VariedTemplate): ShapeTerm {
  const normalised = templates.map(normaliseTemplate);
  const [shapes, variances] = [normalised.map(({ shape }) => shape), normalised.map((own) => own.variances)];
  const combine = (weights: Vector): NoisyVector => ({
    values: combineRows(shapes, weights),
    variances: combineRows(variances, multiplyElementwise(weights, weights)),
  });
  const slope = combine(weighNodes(nodes, 0).slopes);
  const curvature = combine(nodes.length === 3 ? [0.5, -1, 0.5] : [0, 0]);
  const noiseRatio = estimateNoiseRatio([slope, curvature]);
  // Noise in the curvature would favour the values of the parameter at which the samples' noise averages out.
  const shrunk = shrinkNoise(
    { ...curvature, variances: scaleVector(curvature.variances, noiseRatio) },
    combineRows(
      shapes,
      nodes.map(() => 1 / nodes.length),
    ),
  );
  return {
    parameterIndex,
    nodes,
    shifts: nodes.map((node) => combineRows([slope.values, shrunk.values], [node, node ** 2])),
    slopeVariances: scaleVector(slope.variances, noiseRatio),
    curvatureVariances: shrunk.variances,
  };
}

export function createMorphedShapes({ counts, variations }: VariedCounts): MorphedShape[] {
  return counts.templates.map((template, classIndex) => {
    const { shape, variances } = normaliseTemplate(template);
    const terms = variations.filter((variation) => variation.classIndex === classIndex).map(createShapeTerm);
    const shifts = terms.flatMap((term) => term.shifts);
    const floors = shape.map((probability, bin) => {
      let [min, max] = [probability, probability];
      for (const shift of shifts)
        [min, max] = [Math.min(min, probability + shift[bin]), Math.max(max, probability + shift[bin])];
      return min < 0 || max === min ? -Infinity : Math.max(min / 2, MIN_FLOOR_RATIO * max);
    });
    return { nominal: { mean: shape }, variances, terms, floors };
  });
}

/** Below a floor t, an interpolated p becomes t² / (2t − p), which is positive and has a continuous slope. It modifies its arguments. */
function applyFloors(shape: number[], floors: Vector, slopes: readonly number[][]): number[] {
  for (let bin = 0; bin < shape.length; bin++) {
    if (shape[bin] >= floors[bin]) continue;
    const ratio = floors[bin] / (2 * floors[bin] - shape[bin]);
    shape[bin] = ratio * floors[bin];
    for (const slope of slopes) slope[bin] *= ratio ** 2;
  }
  return shape;
}

function interpolateShape({ nominal, terms }: MorphedShape, weights: readonly InterpolationWeights[]): number[] {
  const [rows, factors] = [[nominal.mean], [1]];
  for (const [index, { shifts }] of terms.entries()) {
    rows.push(...shifts);
    factors.push(...weights[index].weights);
  }
  return combineRows(rows, factors);
}

const weighTerms = ({ terms }: MorphedShape, values: Vector): InterpolationWeights[] =>
  terms.map(({ parameterIndex, nodes }) => weighNodes(nodes, values[parameterIndex]));

/** The bin probabilities at `values`. */
export const morphProbabilities = (morphed: MorphedShape, values: Vector): number[] =>
  applyFloors(interpolateShape(morphed, weighTerms(morphed, values)), morphed.floors, []);

/** The same, with their derivatives for each of the shape's terms. */
export function morphShape(morphed: MorphedShape, values: Vector): { shape: number[]; slopes: number[][] } {
  const weights = weighTerms(morphed, values);
  const slopes = morphed.terms.map(({ shifts }, index) => combineRows(shifts, weights[index].slopes));
  return { shape: applyFloors(interpolateShape(morphed, weights), morphed.floors, slopes), slopes };
}

/** The histograms with the templates at `values`. The noise of the shifts adds to their variances. */
export function morphCounts(counts: Counts, shapes: readonly MorphedShape[], values: Vector): Counts {
  const templates = counts.templates.map((template, classIndex): Template => {
    const morphed = shapes[classIndex];
    if (morphed.terms.every(({ parameterIndex }) => values[parameterIndex] === 0)) return template;
    const { name, sumw: nominal, sumw2 } = template;
    const total = sum(nominal);
    const sumw = scaleVector(morphProbabilities(morphed, values), total);
    const meanWeight = sum(sumw2) / total;
    // A bin's events keep their weight as their number changes.
    const rescaled = sumw.map((content, bin) =>
      nominal[bin] > 0 && content > 0
        ? (sumw2[bin] * content) / nominal[bin]
        : sumw2[bin] + meanWeight * Math.max(0, content),
    );
    const variances = combineRows(
      [
        rescaled,
        ...morphed.terms.flatMap(({ slopeVariances, curvatureVariances }) => [slopeVariances, curvatureVariances]),
      ],
      [
        1,
        ...morphed.terms.flatMap(({ parameterIndex }) =>
          [2, 4].map((power) => total ** 2 * values[parameterIndex] ** power),
        ),
      ],
    );
    return { name, sumw, sumw2: variances };
  });
  return { ...counts, templates };
}

/**
 * The variations of the nominal templates, carried over to other `templates`. Each bin changes by the same factor, or,
 * where its content is within its noise, by the same amount.
 */
export function transferVariations({ variations }: VariedCounts, templates: readonly Template[]): VariedTemplate[] {
  return variations.map((variation) => {
    const target = templates[variation.classIndex];
    const nominal = variation.templates[variation.nodes.indexOf(0)];
    const [from, to] = [nominal, target].map(normaliseTemplate);
    const scale = sum(target.sumw) / sum(nominal.sumw);
    const factors = from.shape.map((probability, bin) => {
      const noise = Math.sqrt(from.variances[bin] + to.variances[bin]);
      const factor = (Math.abs(to.shape[bin]) + noise) / (Math.abs(probability) + noise);
      return Number.isFinite(factor) ? scale * factor : 0;
    });
    const transfer = ({ sumw }: Template): Template => ({
      ...target,
      sumw: target.sumw.map((content, bin) =>
        Math.max(Math.min(0, content), content + factors[bin] * (sumw[bin] - nominal.sumw[bin])),
      ),
    });
    return { ...variation, templates: variation.templates.map(transfer) };
  });
}
