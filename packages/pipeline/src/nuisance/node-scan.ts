// Evaluates a parameter's expressions on the whole training sample, to find its range and its effect on the selection.
import { isDeepStrictEqual } from "node:util";
import { type Context, gather, groupRowsByCode, type Sample } from "@mixfit/core";
import { isKept, type Selected } from "../input/events/selection.ts";
import type { TrainingEvents } from "../input/events/training.ts";
import {
  areTransformsFinite,
  canChangeYields,
  evaluateRows,
  type NuisanceFormulas,
  type RawTraining,
} from "./expressions.ts";
import { sumBySlice } from "./sources.ts";
import type { CountedEvents } from "./yield-noise.ts";

/** One class under one parameter. */
export interface ClassScan {
  readonly classIndex: number;
  /** In the sample before the selection. */
  readonly rows: Uint32Array;
  /** The first and the last slice in which each of them is kept at any node. */
  readonly first: Uint16Array;
  readonly last: Uint16Array;
  /** By the parameter's value. A node that is absent from these has the nominal entry. */
  readonly sums: Map<number, ReturnType<typeof sumBySlice>>;
  /** Up to ±1. */
  readonly innerEvents: Map<number, CountedEvents>;
}

export interface ScanInput {
  readonly formulas: NuisanceFormulas;
  readonly raw: RawTraining;
  readonly nominal: TrainingEvents;
}

/** Half a width of the prior apart, as far as 3. */
const EXPRESSION_NODES = [0.5, 1, 1.5, 2, 2.5, 3];
/** The rows on which an inner node is checked, where the outermost one changes no sum of weights. */
const CHECKED_ROWS = 2000;

/** The transformed columns are requested so that their values are checked. */
const createRequest = ({ formulas, raw }: ScanInput): RawTraining => ({
  ...raw,
  columns: formulas.transforms.map(({ column }) => ({ name: column })),
});

export const countSlices = ({ selector }: RawTraining): number => (selector.slices?.edges.length ?? 2) - 1;

const createScan = (classIndex: number, rows: Uint32Array, sliceCount: number): ClassScan => ({
  classIndex,
  rows,
  first: new Uint16Array(rows.length).fill(sliceCount),
  last: new Uint16Array(rows.length),
  sums: new Map(),
  innerEvents: new Map(),
});

/** Records the selection of a scan's rows at `value`. */
function recordNode(
  { first, last, sums }: ClassScan,
  value: number,
  events: Selected & Pick<Sample, "weights">,
  sliceCount: number,
): void {
  const { statuses, slices } = events;
  sums.set(value, sumBySlice(events, sliceCount));
  for (let row = 0; row < statuses.length; row++) {
    if (!isKept(statuses[row])) continue;
    if (slices[row] < first[row]) first[row] = slices[row];
    if (slices[row] > last[row]) last[row] = slices[row];
  }
}

const nominalScans = new WeakMap<TrainingEvents, ClassScan[]>();

/** For each class, the scan of a parameter that cannot change the selection or the weights. All such parameters share it. */
const getNominalScans = (nominal: TrainingEvents, sliceCount: number): ClassScan[] =>
  nominalScans.getOrInsertComputed(nominal, ({ preselectionSample: { labels, classes, statuses, slices, weights } }) =>
    groupRowsByCode(labels, classes.length).map((rows, classIndex) => {
      const scan = createScan(classIndex, rows, sliceCount);
      const events = {
        statuses: gather(statuses, rows, new Uint8Array(rows.length)),
        slices: gather(slices, rows, new Uint32Array(rows.length)),
        weights: weights && gather(weights, rows, new Float64Array(rows.length)),
      };
      recordNode(scan, 0, events, sliceCount);
      return scan;
    }),
  );

/** Evaluates the selection of each scan's rows at `value`. It gives false where the parameter is undefined there. */
async function scanNode(
  input: ScanInput,
  scans: readonly ClassScan[],
  value: number,
  context: Context,
): Promise<boolean> {
  const { formulas, raw, nominal } = input;
  const { groups } = nominal.preselectionSample;
  for (const scan of scans) {
    const { rows, sums, innerEvents } = scan;
    const evaluated = await evaluateRows(createRequest(input), [[formulas, value]], rows, context);
    if (!evaluated) return false;
    recordNode(scan, value, evaluated, countSlices(raw));
    // A class that has left a slice cannot be measured there.
    if (sums.get(value)!.kept.some((total, slice) => !(total > 0) && sums.get(0)!.kept[slice] > 0)) return false;
    if (Math.abs(value) > 1) continue;
    const { weights, statuses, slices } = evaluated;
    for (let row = 0; row < rows.length; row++) if (!isKept(statuses[row])) weights[row] = 0;
    innerEvents.set(value, {
      units: groups ? gather(groups, rows, new Uint32Array(rows.length)) : rows,
      slices,
      weights,
    });
  }
  return true;
}

/** The values at which the parameter is defined, rising, and a scan for each of `classIndices`. */
export async function scanNodes(
  input: ScanInput,
  classIndices: readonly number[],
  context: Context,
): Promise<{ nodes: number[]; scans: ClassScan[] }> {
  const { formulas, raw, nominal } = input;
  const sliceCount = countSlices(raw);
  const shared = getNominalScans(nominal, sliceCount);
  const isSelecting = await canChangeYields(formulas, raw);
  const scans = classIndices.map((k) => (isSelecting ? createScan(k, shared[k].rows, sliceCount) : shared[k]));
  // Consecutive rows are read without a copy.
  const rowSets =
    scans.length === shared.length ? [listRows(nominal.preselectionSample.size)] : scans.map(({ rows }) => rows);
  const testAllRows = async (value: number): Promise<boolean> => {
    if (isSelecting) return await scanNode(input, scans, value, context);
    for (const rows of rowSets) if (!(await areTransformsFinite(raw, [formulas, value], rows, context))) return false;
    return true;
  };
  const testSomeRows = async (value: number): Promise<boolean> => {
    for (const { rows } of scans)
      if (!(await evaluateRows(createRequest(input), [[formulas, value]], rows.subarray(0, CHECKED_ROWS), context)))
        return false;
    return true;
  };
  const nodes = (await testAllRows(0)) ? [0] : [];
  for (const side of nodes.length > 0 ? [-1, 1] : []) {
    const outermost = side * EXPRESSION_NODES.at(-1)!;
    const isDefined = await testAllRows(outermost);
    const isNeutral =
      isDefined && scans.every(({ sums }) => isDeepStrictEqual(sums.get(outermost) ?? sums.get(0), sums.get(0)));
    for (const node of EXPRESSION_NODES.map((distance) => side * distance)) {
      if (!(node === outermost ? isDefined : await (isNeutral ? testSomeRows : testAllRows)(node))) break;
      nodes.push(node);
    }
  }
  return { nodes: nodes.toSorted((left, right) => left - right), scans };
}

function listRows(rowCount: number): Uint32Array {
  const rows = new Uint32Array(rowCount);
  for (let row = 0; row < rowCount; row++) rows[row] = row;
  return rows;
}
