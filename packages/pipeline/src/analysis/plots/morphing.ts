import { type ParameterEstimate, sum } from "@mixfit/core";
import { roundValue, type Templates } from "./histograms.ts";

/** One class's histogram at several values of one nuisance parameter. */
export interface TemplateVariation {
  readonly parameterIndex: number;
  readonly classIndex: number;
  /** Increasing. One of them is 0. */
  readonly nodes: readonly number[];
  /** For each node, in any normalisation. */
  readonly histograms: readonly ArrayLike<number>[];
}

/** The change in each bin probability from 0 to `value`, by the polynomial through the three nearest nodes. */
function interpolateChange({ nodes, histograms }: TemplateVariation, value: number): (bin: number) => number {
  const totals = histograms.map((histogram) => sum(histogram));
  const getProbability = (node: number, bin: number): number => histograms[node][bin] / totals[node] || 0;
  const nearest = [...nodes.keys()]
    .toSorted((a, b) => Math.abs(nodes[a] - value) - Math.abs(nodes[b] - value))
    .slice(0, 3);
  // Lagrange's weights.
  const weights = nearest.map((node) =>
    nearest.reduce(
      (product, other) =>
        other === node ? product : (product * (value - nodes[other])) / (nodes[node] - nodes[other]),
      1,
    ),
  );
  return (bin) =>
    sum(nearest.map((node, index) => weights[index] * getProbability(node, bin))) -
    getProbability(nodes.indexOf(0), bin);
}

/** The templates at the fitted `parameters`, whose effects add. It is for display: a fitter has its own interpolation. */
export function morphTemplates(
  templates: Templates,
  variations: readonly TemplateVariation[] | undefined,
  parameters: readonly ParameterEstimate[] | undefined,
): Templates {
  if (!variations || !parameters) return templates;
  const shapes = templates.shapes.map((shape, k) => {
    const changes = variations
      .filter(({ classIndex }) => classIndex === k)
      .map((variation) => interpolateChange(variation, parameters[variation.parameterIndex].value));
    const morphed = shape.map((nominal, bin) =>
      Math.max(Math.min(0, nominal), nominal + sum(changes.map((getChange) => getChange(bin)))),
    );
    const total = sum(morphed);
    return morphed.map((probability) => roundValue(probability / total));
  });
  return { shapes, variances: templates.variances, isMorphed: true };
}
