import type { Axis } from "@mixfit/core";
import type { AxisSpec } from "../../drawing/axes.ts";
import { createUniformEdges } from "../../drawing/geometry.ts";

/** The edges of the axis's bins. */
export function computeBinEdges({ low, high, bins, isLog, edges }: Axis): readonly number[] {
  if (edges) return edges;
  return isLog
    ? createUniformEdges(Math.log(low), Math.log(high), bins).map(Math.exp)
    : createUniformEdges(low, high, bins);
}

/** The drawn axis that spans `edges`. */
export const createBinnedAxis = ({ isLog }: Axis, title: string, edges: readonly number[]): AxisSpec => ({
  title,
  isLog,
  domain: [edges[0], edges.at(-1)!],
});
