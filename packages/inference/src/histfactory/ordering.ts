import { createEnvelope, type Envelope } from "@mixfit/numeric";
import type { ModelChannel } from "./model.ts";

/** The channels in groups, such that a shapefactor's channels are in one group. */
function groupChannels(channels: readonly ModelChannel[]): ModelChannel[][] {
  const parents = [...channels.keys()];
  const findRoot = (start: number): number => {
    let index = start;
    while (parents[index] !== index) index = parents[index] = parents[parents[index]];
    return index;
  };
  const firstUsers = new Map<number, number>();
  for (const [index, { perBinIndices }] of channels.entries())
    for (const parameter of perBinIndices)
      parents[findRoot(index)] = findRoot(firstUsers.getOrInsert(parameter, index));
  return [...Map.groupBy(channels, (_, index) => findRoot(index)).values()];
}

/**
 * The pattern of the Hessian, where two parameters are coupled only if they act on the same bin. Per-bin parameters come
 * bin by bin, in small diagonal blocks, and each scalar follows the last channel that it acts on. The factorisation then
 * takes time in proportion to the number of bins.
 */
export function buildHessianEnvelope(channels: readonly ModelChannel[], parameterCount: number): Envelope {
  const groups = groupChannels(channels);
  const lastGroups = new Int32Array(parameterCount);
  const scalarsByGroup = groups.map((group, groupIndex) => {
    const scalars = [...new Set(group.flatMap(({ scalarIndices }) => [...scalarIndices]))];
    for (const index of scalars) lastGroups[index] = groupIndex;
    return scalars;
  });
  const order: number[] = [];
  const starts = new Map<number, number>();
  for (const [groupIndex, group] of groups.entries()) {
    for (const index of scalarsByGroup[groupIndex]) starts.getOrInsert(index, order.length);
    const perBinIndices = new Set(group.flatMap((channel) => [...channel.perBinIndices]));
    for (let bin = 0; bin < group[0].binCount; bin++) {
      const blockStart = order.length;
      for (const first of perBinIndices) {
        starts.set(first + bin, blockStart);
        order.push(first + bin);
      }
    }
    const completed = scalarsByGroup[groupIndex].filter((index) => lastGroups[index] === groupIndex);
    order.push(...completed.toSorted((left, right) => starts.get(right)! - starts.get(left)!));
  }
  // A parameter whose modifiers change nothing is in no channel.
  for (let index = 0; index < parameterCount; index++) if (!starts.has(index)) starts.set(index, order.push(index) - 1);
  return createEnvelope(
    order,
    order.map((index) => starts.get(index)!),
  );
}
