import { countGroups, gather, type LabelledSample, sum } from "@mixfit/core";
import { UNMATCHED } from "../input/matching/match-rows.ts";
import { findNearestNode } from "./nodes.ts";
import type { NominalSlice } from "./project.ts";
import type { NuisanceSource, VariedSample } from "./sources.ts";
import { takeRows } from "@mixfit/core/host";

/** The values at which an estimator that cannot profile is trained again: the nodes nearest to ±1. */
export const listPropagationNodes = ({ nodes }: NuisanceSource): number[] =>
  [...new Set([findNearestNode(nodes, -1), findNearestNode(nodes, 1)])].filter((node) => node !== 0);

/** The rows of all `parts` in turn. Each part's groups stay its own. */
export function joinSamples(parts: readonly LabelledSample[]): LabelledSample {
  const size = sum(parts.map((part) => part.size));
  const last = parts.at(-1)!;
  const isWeighted = parts.some(({ weights }) => weights?.some((weight) => weight !== 1));
  const joined = {
    ...last,
    size,
    columns: last.columns.map(() => new Float64Array(size)),
    labels: new Uint16Array(size),
    weights: isWeighted ? new Float64Array(size).fill(1) : undefined,
    groups: parts.some(({ groups }) => groups) ? new Uint32Array(size) : undefined,
  };
  let [offset, groupCount] = [0, 0];
  for (const part of parts) {
    for (const [index, column] of joined.columns.entries()) column.set(part.columns[index], offset);
    joined.labels.set(part.labels, offset);
    if (part.weights) joined.weights?.set(part.weights, offset);
    for (let row = 0; joined.groups && row < part.size; row++)
      joined.groups[offset + row] = groupCount + (part.groups?.[row] ?? row);
    groupCount += part.groups ? countGroups(part.groups) : part.size;
    offset += part.size;
  }
  return joined;
}

/** A slice's whole training sample at one value of a parameter, with the slice's row for each event. */
export async function buildCompleteSample(
  source: NuisanceSource,
  value: number,
  slice: NominalSlice,
): Promise<VariedSample> {
  const { sample: nominal } = slice;
  const classSources = source.selectClasses(slice.index, slice.isHeldOut, Infinity);
  const varied = await Array.fromAsync(classSources, ({ getSample }) => getSample(value));
  const joined = joinSamples([...varied.map(({ sample }) => sample), nominal]);
  const variedSize = joined.size - nominal.size;
  const nominalRows = new Int32Array(joined.size).map((_, row) => row - variedSize);
  nominalRows.set(varied.flatMap((part) => Array.from(part.nominalRows, (row) => slice.sliceRows[row] ?? UNMATCHED)));

  const affected = new Set(classSources.map(({ classIndex }) => classIndex));
  const isUsed = (row: number): boolean =>
    row < variedSize ? joined.weights?.[row] !== 0 : !affected.has(joined.labels[row]);
  // The nominal order keeps a change of weights alone recognisable as one.
  const getRank = (row: number): number => (nominalRows[row] === UNMATCHED ? nominal.size : nominalRows[row]);
  const rows = new Uint32Array(joined.size)
    .map((_, row) => row)
    .filter(isUsed)
    .sort((left, right) => getRank(left) - getRank(right));
  const groups = joined.groups?.map((group, row) =>
    nominalRows[row] === UNMATCHED ? nominal.size + group : (nominal.groups?.[nominalRows[row]] ?? nominalRows[row]),
  );
  return {
    sample: takeRows({ ...joined, groups }, rows),
    nominalRows: gather(nominalRows, rows, new Int32Array(rows.length)),
  };
}
