import type { ReferenceSample } from "./reference.ts";

// Set by judgement; bench/tied-features.ts checks them.
const MIN_TIED_CLUSTERS = 5;
/** Times the square root of the sample's size, which is the scale of a count's sampling uncertainty. */
const MIN_RELATIVE_TIED_CLUSTERS = 0.5;

/**
 * Whether many independent events share one point. Leave-one-out gives those one posterior for each class, since each
 * lacks only its own vote, and new events yet another. The posterior then identifies the label.
 */
export function hasHeavyTies({ points, axes, groups, members, size }: ReferenceSample): boolean {
  const minClusterCount = Math.max(MIN_TIED_CLUSTERS, MIN_RELATIVE_TIED_CLUSTERS * Math.sqrt(size));
  const coefficients = axes.map((_, axis) => Math.sin(axis + 1));
  const clustersByHash = new Map<number, Set<number>>();
  for (const row of members.values().flatMap((rows) => rows)) {
    let hash = 0;
    for (let axis = 0; axis < axes.length; axis++) hash += coefficients[axis] * points[row * axes.length + axis];
    const clusters = clustersByHash.getOrInsertComputed(hash, () => new Set());
    if (clusters.add(groups?.[row] ?? row).size >= minClusterCount) return true;
  }
  return false;
}
