import type { Chunks, LabelledSample, Labels, Posteriors, Sample } from "../contracts/sample.ts";
import { gather, createSharedArray, type ArrayType, type NumberArray } from "./arrays.ts";

/** Shared memory is slow to allocate and to free, and below this many events a copy to a thread costs less. */
const MIN_SHARED_LENGTH = 2 ** 14;

/** A zero-filled array, in shared memory if it is long. */
export function allocateArray<Items extends NumberArray>(type: ArrayType<Items>, length: number): Items {
  return length < MIN_SHARED_LENGTH
    ? new type(new ArrayBuffer(length * type.BYTES_PER_ELEMENT))
    : createSharedArray(type, length);
}

/** Wraps chunks that are all in memory as `Chunks`. */
export function createChunks<Chunk extends { readonly size: number }>(...chunks: Chunk[]): Chunks<Chunk> {
  return { size: chunks.reduce((total, chunk) => total + chunk.size, 0), [Symbol.iterator]: () => chunks.values() };
}

/** A copy of `chunk` that stays valid when the next is taken. */
export function copyChunk(chunk: Sample): Sample {
  const { columns, weights } = chunk;
  return { ...chunk, columns: columns.map((column) => column.slice()), ...(weights && { weights: weights.slice() }) };
}

/** Applies `transform` lazily, on each iteration. It must keep each chunk's size. */
export function mapChunks<From, To>(chunks: Chunks<From>, transform: (chunk: From) => To): Chunks<To> {
  return { size: chunks.size, [Symbol.iterator]: () => Iterator.from(chunks).map((chunk) => transform(chunk)) };
}

/** A copy of the posteriors of the events in `rows`. */
export function gatherPosteriors(posteriors: Posteriors, rows: Uint32Array, classCount: number): Posteriors {
  const gathered = new Float64Array(rows.length * classCount);
  for (let i = 0; i < rows.length; i++) {
    for (let k = 0; k < classCount; k++) gathered[i * classCount + k] = posteriors[rows[i] * classCount + k];
  }
  return gathered;
}

/** A view of the columns `features`, in that order. */
export function selectColumns<Events extends Sample>(sample: Events, features: readonly string[]): Events {
  return { ...sample, features, columns: features.map((name) => sample.columns[sample.features.indexOf(name)]) };
}

/** A copy of the events in `rows`, with their groups renumbered in order of appearance. */
export function takeRows(sample: LabelledSample, rows: Uint32Array): LabelledSample {
  const gatherColumn = (column: Float64Array): Float64Array =>
    gather(column, rows, allocateArray(Float64Array, rows.length));
  return {
    size: rows.length,
    features: sample.features,
    classes: sample.classes,
    ...(sample.categories && { categories: sample.categories }),
    columns: sample.columns.map(gatherColumn),
    labels: gather(sample.labels, rows, allocateArray(Uint16Array, rows.length)),
    ...(sample.weights && { weights: gatherColumn(sample.weights) }),
    ...(sample.groups && { groups: renumberGroups(sample.groups, rows) }),
  };
}

function renumberGroups(groups: Uint32Array, rows: Uint32Array): Uint32Array {
  const newCodes = new Int32Array(countGroups(groups)).fill(-1);
  const gathered = gather(groups, rows, allocateArray(Uint32Array, rows.length));
  let nextCode = 0;
  for (let i = 0; i < gathered.length; i++) {
    if (newCodes[gathered[i]] < 0) newCodes[gathered[i]] = nextCode++;
    gathered[i] = newCodes[gathered[i]];
  }
  return gathered;
}

/** The largest code in `groups`, plus 1: the number of groups, since the codes are dense. */
export function countGroups(groups: Uint32Array): number {
  let last = -1;
  for (let row = 0; row < groups.length; row++) if (groups[row] > last) last = groups[row];
  return last + 1;
}

/** Each class's sum of weights. */
export function sumClassWeights({ classes, labels, weights }: Labels & Pick<Sample, "weights">): number[] {
  const totals = new Float64Array(classes.length);
  for (let row = 0; row < labels.length; row++) totals[labels[row]] += weights ? weights[row] : 1;
  return [...totals];
}

/** Views of a sample's columns, `chunkSize` events at a time, without weights or groups. */
export function* splitIntoChunks({ size, features, columns }: Sample, chunkSize: number = 8192): Generator<Sample> {
  for (let start = 0; start < size; start += chunkSize) {
    const end = Math.min(size, start + chunkSize);
    yield { size: end - start, features, columns: columns.map((column) => column.subarray(start, end)) };
  }
}
