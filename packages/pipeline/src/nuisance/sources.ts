import {
  type ClassVariation,
  formatSuggestion,
  gather,
  InputError,
  type LabelledSample,
  type NuisanceParameter,
  quote,
  type Sample,
  type ScoreDirection,
} from "@mixfit/core";
import type { Matrix } from "@mixfit/numeric";
import { extendMatchesToGroups, invertRows, type Variation } from "../analysis/variations/matching.ts";
import type { NuisanceConfig } from "../config/nuisances.ts";
import { findKeptRows, isKept, type Selected, SELECTION_STATUS } from "../input/events/selection.ts";
import type { TrainingEvents } from "../input/events/training.ts";
import type { NuisanceFormulas, RawTraining } from "./expressions.ts";
import type { CountedEvents, YieldResponse } from "./yield-noise.ts";

/** Training events of one class in one slice, at one value of a parameter. */
export interface VariedSample {
  /** A weight of 0 marks an event that fails the selection at this value. */
  readonly sample: LabelledSample;
  /** The row of the whole nominal sample that each event is held out with, or `UNMATCHED`. */
  readonly nominalRows: Int32Array;
}

/** One class in one slice, as a function of one parameter. */
export interface ClassSource extends Pick<ClassVariation, "classIndex" | "relation" | "proportion"> {
  readonly getSample: (value: number) => Promise<VariedSample>;
}

/** One class's sums of weights at each node, by slice: of the events that pass the cuts, and of all. */
export interface ClassYields extends ScoreDirection {
  readonly nodes: readonly number[];
  readonly kept: Matrix;
  readonly all: Matrix;
  /** What `constrainedYields` uses of `kept`. */
  readonly response: YieldResponse;
}

/** A nuisance parameter with the means to vary the training sample. */
export interface NuisanceSource {
  readonly config: NuisanceConfig;
  /** One of these two is present. `samples` follows `config.samples`. */
  readonly expressions?: { readonly formulas: NuisanceFormulas; readonly raw: RawTraining };
  readonly samples?: readonly Variation[];
  readonly parameter: NuisanceParameter;
  /** The values at which samples can be had, rising. One of them is 0. */
  readonly nodes: readonly number[];
  readonly yields: readonly ClassYields[];
  /** The affected classes of a slice, or of all slices, less the nominal rows marked in `isHeldOut`, with up to `maxEvents` each. */
  readonly selectClasses: (
    slice: number | undefined,
    isHeldOut: Uint8Array | undefined,
    maxEvents: number,
  ) => ClassSource[];
}

export function resolveClasses({ name, classes: names }: NuisanceConfig, classes: readonly string[]): number[] {
  return [...new Set(names ?? classes)].map((className) => {
    if (classes.includes(className)) return classes.indexOf(className);
    throw new InputError(`There is no class ${quote(className)}. ${formatSuggestion(className, classes)}`, [
      "nuisances",
      name,
      "classes",
    ]);
  });
}

export function sumBySlice(
  { statuses, slices, weights }: Selected & Pick<Sample, "weights">,
  sliceCount: number,
  rows?: Uint32Array,
): Record<"kept" | "all", number[]> {
  const [kept, all] = [new Float64Array(sliceCount), new Float64Array(sliceCount)];
  for (let index = 0; index < (rows ?? statuses).length; index++) {
    const row = rows ? rows[index] : index;
    if (statuses[row] >= SELECTION_STATUS.outside) continue;
    const weight = weights ? weights[row] || 0 : 1;
    all[slices[row]] += weight;
    if (isKept(statuses[row])) kept[slices[row]] += weight;
  }
  return { kept: [...kept], all: [...all] };
}

const preselectionMatches = new WeakMap<TrainingEvents["preselectionSample"], Int32Array>();

/** For each row before the selection, the nominal row that it is held out with: its own, or one of its group. */
export const matchPreselectionRows = ({ preselectionSample }: TrainingEvents): Int32Array =>
  preselectionMatches.getOrInsertComputed(preselectionSample, ({ size, statuses, groups }) => {
    const nominalRows = invertRows(findKeptRows(statuses) ?? statuses.keys(), size);
    if (groups) extendMatchesToGroups(nominalRows, groups);
    return nominalRows;
  });

/** Some `rows` of the selected events, each its own unit or in that of its group. */
export function selectCountedEvents({ sample, slices }: TrainingEvents, rows: Uint32Array): CountedEvents {
  const { groups, weights } = sample;
  return {
    units: groups ? gather(groups, rows, new Uint32Array(rows.length)) : rows,
    slices: gather(slices, rows, new Uint32Array(rows.length)),
    weights: weights ? gather(weights, rows, new Float64Array(rows.length)) : new Float64Array(rows.length).fill(1),
  };
}
