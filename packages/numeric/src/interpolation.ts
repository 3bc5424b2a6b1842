import { addScaled, combineRows, createVector, type Vector } from "./matrix.ts";

/** An interpolant is Σ weights_i f(node_i), and its derivative Σ slopes_i f(node_i). */
export interface InterpolationWeights {
  readonly weights: number[];
  readonly slopes: number[];
}

/** Lagrange's polynomial through up to three nodes from `first`. */
function computeLagrangeWeights(nodes: Vector, first: number, x: number): InterpolationWeights {
  const [weights, slopes] = [createVector(nodes.length), createVector(nodes.length)];
  const end = Math.min(nodes.length, first + 3);
  for (let i = first; i < end; i++) {
    weights[i] = 1;
    for (let j = first; j < end; j++) {
      if (j === i) continue;
      slopes[i] = (slopes[i] * (x - nodes[j]) + weights[i]) / (nodes[i] - nodes[j]);
      weights[i] *= (x - nodes[j]) / (nodes[i] - nodes[j]);
    }
  }
  return { weights, slopes };
}

/**
 * Overhauser's parabolic blending (Ford technical report SL 68-40, 1968): between two nodes, a linear blend of the two
 * parabolas that pass through them and one neighbour. It is local, has a continuous slope, and is exact for a parabola.
 * The outer parabolas continue as far as `range`, and their tangents beyond it. `nodes` must rise.
 */
export function computeInterpolationWeights(
  nodes: Vector,
  x: number,
  range: readonly [number, number],
): InterpolationWeights {
  const inside = Math.min(range[1], Math.max(range[0], x));
  if (inside !== x) {
    const { weights, slopes } = computeInterpolationWeights(nodes, inside, range);
    return { weights: addScaled(weights, slopes, x - inside), slopes };
  }
  const left = nodes.findLastIndex((node) => node <= x);
  if (left < 1 || left > nodes.length - 3)
    return computeLagrangeWeights(nodes, Math.max(0, Math.min(left - 1, nodes.length - 3)), x);
  const [lower, upper] = [computeLagrangeWeights(nodes, left - 1, x), computeLagrangeWeights(nodes, left, x)];
  const width = nodes[left + 1] - nodes[left];
  const blend = (x - nodes[left]) / width;
  return {
    weights: combineRows([lower.weights, upper.weights], [1 - blend, blend]),
    slopes: combineRows(
      [lower.slopes, upper.slopes, lower.weights, upper.weights],
      [1 - blend, blend, -1 / width, 1 / width],
    ),
  };
}
