import { type EventCounts, gather, InputError, type KeyPath, type Registry } from "@mixfit/core";
import { compileFormula, type KeyedFormula } from "../tables/formulas.ts";
import { findSlice, OUTSIDE, type Slices } from "./slices.ts";

/** The keys of a pipeline that act on training and mixture alike. */
export interface PreprocessingConfig {
  readonly missing: readonly number[];
  readonly derive: readonly (readonly [name: string, expression: string])[];
  readonly cuts: readonly string[];
  /** Whether the training sample or the mixture has `cuts` of its own. */
  readonly hasSampleCuts?: boolean;
  readonly correctForCuts: boolean;
  readonly slices?: Slices;
}

/** The compiled cuts and the slices. */
export interface Selector {
  readonly cuts: readonly KeyedFormula[];
  /** Compiles the `cuts` of one sample, whose key is at `path`. */
  readonly compileCuts: (cuts: readonly string[], path: KeyPath) => Promise<KeyedFormula[]>;
  /** If true, the events that fail a cut need finite weights too. */
  readonly correctForCuts: boolean;
  readonly slices?: Slices;
}

export const hasSelection = ({ cuts, hasSampleCuts, slices }: PreprocessingConfig): boolean =>
  cuts.length > 0 || hasSampleCuts === true || slices !== undefined;

/** Compiles the cuts. Throws if one is not a condition. */
export async function compileSelector(config: PreprocessingConfig, registry: Registry): Promise<Selector> {
  const { cuts, slices, correctForCuts } = config;
  const compileCuts: Selector["compileCuts"] = (texts, path) =>
    Array.fromAsync(texts, async (text, index) => {
      const formula = await compileFormula(text, registry, [...path, "cuts", index]);
      if (formula.isCondition) return formula;
      throw new InputError("A cut must be a condition, such as zenith < 40.", formula.path);
    });
  return { cuts: await compileCuts(cuts, []), compileCuts, slices, correctForCuts };
}

/**
 * `undecided`: a cut's value is missing, and the event is kept. `outside`: in no slice. `unplaced`: it passes the cuts,
 * but its slice variable is missing. `excluded`: it fails a cut of its own sample, and so enters no efficiency.
 */
export const SELECTION_STATUS = { kept: 0, undecided: 1, cut: 2, outside: 3, unplaced: 4, excluded: 5 } as const;

/** A count for each status. */
export const createStatusCounts = (): Float64Array => new Float64Array(Object.keys(SELECTION_STATUS).length);

export const isKept = (status: number): boolean => status <= SELECTION_STATUS.undecided;

export interface Selected {
  readonly statuses: Uint8Array;
  /** Each event's slice, or 0 where it has none. */
  readonly slices: Uint32Array;
}

/** Each row's status and slice, from the results (0, 1 or NaN) of the shared and the sample's cuts, and the slice `variable`. */
export function selectEvents(
  size: number,
  cutResults: readonly Float64Array[],
  sampleCutResults: readonly Float64Array[],
  variable?: { values: Float64Array; edges: Float64Array },
): Selected {
  const statuses = new Uint8Array(size);
  const slices = new Uint32Array(size);
  for (const cutResult of [...cutResults, ...sampleCutResults]) {
    for (let row = 0; row < size; row++) {
      if (cutResult[row] === 0) statuses[row] = SELECTION_STATUS.cut;
      else if (Number.isNaN(cutResult[row]) && statuses[row] === SELECTION_STATUS.kept)
        statuses[row] = SELECTION_STATUS.undecided;
    }
  }
  for (let row = 0; variable && row < size; row++) {
    const slice = findSlice(variable.values[row], variable.edges);
    if (slice !== OUTSIDE) slices[row] = slice;
    else if (Number.isNaN(variable.values[row]) && isKept(statuses[row])) statuses[row] = SELECTION_STATUS.unplaced;
    else statuses[row] = SELECTION_STATUS.outside;
  }
  for (const cutResult of sampleCutResults)
    for (let row = 0; row < size; row++) if (cutResult[row] === 0) statuses[row] = SELECTION_STATUS.excluded;
  return { statuses, slices };
}

/** From the number of events with each status, in the order of `SELECTION_STATUS`. */
export function toEventCounts([kept, undecided, cut, outside, unplaced, excluded]: Iterable<number>): EventCounts {
  return {
    events: kept + undecided + cut + outside + unplaced + excluded,
    outside: outside + unplaced,
    unplaced,
    cut: cut + excluded,
    kept: kept + undecided,
    undecided,
  };
}

/** The indices of the kept rows, or `undefined` if all rows are kept. */
export function findKeptRows(statuses: Uint8Array): Uint32Array | undefined {
  if (Object.values(SELECTION_STATUS).every((status) => isKept(status) || !statuses.includes(status))) return undefined;
  let kept = 0;
  for (let row = 0; row < statuses.length; row++) if (isKept(statuses[row])) kept++;

  const rows = new Uint32Array(kept);
  for (let row = 0, next = 0; next < kept; row++) if (isKept(statuses[row])) rows[next++] = row;
  return rows;
}

/** New columns with the given `rows`, or `columns` themselves without `rows`. */
export function gatherColumns(columns: readonly Float64Array[], rows?: Uint32Array): readonly Float64Array[] {
  return rows ? columns.map((values) => gather(values, rows, new Float64Array(rows.length))) : columns;
}
