import type { Context, LabelledSample } from "@mixfit/core";
import { groupDuplicates } from "./group-duplicates.ts";
import { createOverlapReference, type OverlapReference } from "./sample-overlap.ts";

export interface DuplicateSearch {
  /** Undefined if the sample's own groups need no change. */
  readonly groups: Uint32Array | undefined;
  readonly overlapReference: OverlapReference;
}

/** The task that groups a training sample's duplicates, and prepares the search for them in a mixture. */
export function searchDuplicates(sample: LabelledSample, context: Context): DuplicateSearch {
  const groups = groupDuplicates(sample, context.random("duplicates"));
  const grouped = groups ? { ...sample, groups } : sample;
  return { groups, overlapReference: createOverlapReference(grouped, context.random("overlap", "training")) };
}

export const DUPLICATES_TASK = { module: import.meta.url, run: searchDuplicates };
