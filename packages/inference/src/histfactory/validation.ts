import { isDeepStrictEqual } from "node:util";
import { InputError, type KeyPath, quote } from "@mixfit/core";
import { isRecord, validate } from "@mixfit/core/host";
import { type Workspace, WORKSPACE_LIMITS, type WorkspaceSample, workspaceSchema } from "./schema.ts";

export function checkLimit(count: number, limit: number, noun: string, remedy: string): void {
  if (count > limit)
    throw new InputError(`The workspace has ${count} ${noun}, and the limit is ${limit}. ${remedy}`, ["channels"]);
}

function getList(parent: unknown, key: string): readonly unknown[] {
  return isRecord(parent) && Array.isArray(parent[key]) ? parent[key] : [];
}

/** Reads only the lengths of lists, so that an oversized workspace is refused before its values are visited. */
function checkSize(value: unknown): void {
  let [binCount, modifierCount] = [0, 0];
  for (const channel of getList(value, "channels")) {
    const samples = getList(channel, "samples");
    binCount += getList(samples[0], "data").length;
    for (const sample of samples) modifierCount += getList(sample, "modifiers").length;
  }
  checkLimit(binCount, WORKSPACE_LIMITS.bins, "bins", "Merge bins or remove channels.");
  checkLimit(modifierCount, WORKSPACE_LIMITS.modifiers, "modifiers", "Prune the modifiers that have no effect.");
}

export function checkUniqueNames(items: readonly { readonly name: string }[], noun: string, path: KeyPath): void {
  const names = new Set<string>();
  for (const [index, { name }] of items.entries()) {
    if (names.has(name))
      throw new InputError(`An earlier ${noun} is also named ${quote(name)}. Rename or remove one of them.`, [
        ...path,
        index,
        "name",
      ]);
    names.add(name);
  }
}

function createLengthError(length: number, binCount: number, path: KeyPath): InputError {
  return new InputError(
    `Has length ${length}, but the data of the channel's first sample has length ${binCount}. Give one value for each bin.`,
    path,
  );
}

/** An exact repetition of a modifier is accepted, and applied once, as in pyhf. */
function checkSample(sample: WorkspaceSample, binCount: number, path: KeyPath): void {
  if (sample.data.length !== binCount) throw createLengthError(sample.data.length, binCount, [...path, "data"]);
  const indices = new Map<string, number>();
  for (const [index, { name, type, data }] of sample.modifiers.entries()) {
    const checkLength = ({ length }: readonly number[], key?: string): void => {
      if (length !== binCount)
        throw createLengthError(length, binCount, [...path, "modifiers", index, "data", ...(key ? [key] : [])]);
    };
    if (type === "histosys") {
      checkLength(data.hi_data, "hi_data");
      checkLength(data.lo_data, "lo_data");
    } else if (type === "shapesys" || type === "staterror") checkLength(data);
    const firstIndex = indices.getOrInsert(`${type}/${name}`, index);
    if (firstIndex !== index && !isDeepStrictEqual(data, sample.modifiers[firstIndex].data)) {
      throw new InputError(
        `The sample already has the ${type} ${quote(name)}, with other data, as modifier ${firstIndex}. Rename or remove one of them.`,
        [...path, "modifiers", index],
      );
    }
  }
}

/** The workspace in `value`, or an `InputError` with the JSON path. The parameters are checked as a model is built. */
export function validateWorkspace(value: unknown): Workspace {
  checkSize(value);
  const workspace = validate(workspaceSchema, value, []);
  const { channels, observations } = workspace;
  checkUniqueNames(channels, "channel", ["channels"]);
  checkUniqueNames(observations, "observation", ["observations"]);
  const binCounts = new Map(channels.map(({ name, samples }) => [name, samples[0].data.length]));
  for (const [channelIndex, { name, samples }] of channels.entries()) {
    const path = ["channels", channelIndex, "samples"];
    checkUniqueNames(samples, "sample of this channel", path);
    for (const [index, sample] of samples.entries()) checkSample(sample, binCounts.get(name)!, [...path, index]);
  }
  for (const [index, { name, data }] of observations.entries()) {
    const binCount = binCounts.get(name) ?? data.length;
    if (data.length !== binCount) throw createLengthError(data.length, binCount, ["observations", index, "data"]);
  }
  return workspace;
}
