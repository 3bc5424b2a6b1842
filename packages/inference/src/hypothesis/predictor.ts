import { combineRows, type Domain, type Vector } from "@mixfit/numeric";

const MAX_NODE_COUNT = 3;
/** Nodes are at least this proportion of their distance apart, or they would amplify the errors of their own fits. */
const MIN_RELATIVE_SPACING = 0.25;

/**
 * Starts for a fit with coordinate `index` at `value`, from earlier such fits: a Lagrange polynomial through the nearest
 * of `points`, if it stays in the domain, and then the nearest point itself.
 */
export function predictStarts(points: readonly Vector[], index: number, value: number, domain: Domain): Vector[] {
  const getDistance = (point: Vector): number => Math.abs(point[index] - value);
  const nodes: Vector[] = [];
  for (const point of points.toSorted((left, right) => getDistance(left) - getDistance(right))) {
    const isApart = nodes.every(
      (node) => Math.abs(node[index] - point[index]) > MIN_RELATIVE_SPACING * getDistance(point),
    );
    if (isApart && nodes.length < MAX_NODE_COUNT) nodes.push(point);
  }
  const nearest = nodes[0] ?? points[0];
  if (nodes.length < 2) return [nearest];
  const getWeight = (node: Vector): number =>
    nodes.reduce(
      (weight, other) => (other === node ? weight : (weight * (value - other[index])) / (node[index] - other[index])),
      1,
    );
  const predicted = combineRows(nodes, nodes.map(getWeight));
  const { lower, upper, equalities } = domain;
  const isInside = (point: Vector, i: number): boolean => point[i] > lower[i] && point[i] < upper[i];
  for (let i = 0; i < predicted.length; i++) {
    // A coordinate that rests on a bound stays there.
    if (isInside(predicted, i) && (i === index || isInside(nearest, i))) continue;
    if (equalities.some(({ coefficients }) => coefficients[i] !== 0)) return [nearest];
    predicted[i] = nearest[i];
  }
  return [predicted, nearest];
}
