import type { Interval } from "@mixfit/core";
import { countBelow } from "../matching/points.ts";

export interface Slices {
  readonly by: string;
  readonly edges: readonly number[];
}

export interface SliceHeading {
  readonly slice?: string;
  readonly sliceRange?: Interval;
}

/** The name and range of each slice. Without `slices`, one empty heading. */
export function createSliceHeadings(slices: Slices | undefined): SliceHeading[] {
  if (!slices) return [{}];
  return slices.edges.slice(1).map((high, index, highs) => {
    const low = slices.edges[index];
    return {
      slice: `${slices.by} in [${low}, ${high}${index === highs.length - 1 ? "]" : ")"}`,
      sliceRange: [low, high],
    };
  });
}

export const OUTSIDE = -1;

/** The index of the slice of `value`, or `OUTSIDE`. Slices are [low, high), and the last one is [low, high]. */
export function findSlice(value: number, edges: Float64Array): number {
  const last = edges.length - 1;
  return value >= edges[0] && value <= edges[last] ? Math.min(last, countBelow(edges, value, true)) - 1 : OUTSIDE;
}
