// Plain data as one line of JSON followed by raw arrays. docs/model-format.md is the specification.
import { types } from "node:util";
import { z } from "@mixfit/core";

const MAX_DEPTH = 1000;
/** Just below the longest string that V8 can parse. */
const MAX_HEADER_MEGABYTES = 500;
const ALIGNMENT = 8;
/** From this length, an array of numbers is stored as binary, which is smaller and faster than JSON. */
const MIN_BINARY_LENGTH = 32;
/** Shared memory is slow to allocate and to free, and a smaller array is cheap to copy to a thread. */
const MIN_SHARED_BYTES = 2 ** 14;

const ARRAY_TYPES = {
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  BigInt64Array,
  BigUint64Array,
  Float16Array,
  Float32Array,
  Float64Array,
};

type ArrayTypeName = keyof typeof ARRAY_TYPES;

/** A model exceeds a limit of the format, or a file is malformed. The message is a clause that gives the cause. */
export class ModelFormatError extends Error {}

function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new ModelFormatError(`it is nested deeper than the limit of ${MAX_DEPTH} levels`);
}

function checkHeaderSize(byteLength: number): void {
  if (byteLength > MAX_HEADER_MEGABYTES * 2 ** 20)
    throw new ModelFormatError(`its JSON header is larger than the limit of ${MAX_HEADER_MEGABYTES} MB`);
}

const countPaddingBytes = (byteLength: number): number => (ALIGNMENT - (byteLength % ALIGNMENT)) % ALIGNMENT;

function isLongNumberArray(value: unknown): value is number[] {
  return (
    Array.isArray(value) && value.length >= MIN_BINARY_LENGTH && value.findIndex((item) => typeof item !== "number") < 0
  );
}

/** The bytes of `root`, in pieces that share memory with its typed arrays. `root` must be plain data. */
export function encodeContainer(root: unknown): Uint8Array[] {
  const objectIndices = new Map<object, number>();
  const pieces: Uint8Array[] = [];
  let nextOffset = 0;

  function appendArray(tag: string, { buffer, byteOffset, byteLength, length }: NodeJS.TypedArray): object {
    const [offset, paddingLength] = [nextOffset, countPaddingBytes(byteLength)];
    pieces.push(new Uint8Array(buffer, byteOffset, byteLength), new Uint8Array(paddingLength));
    nextOffset += byteLength + paddingLength;
    return { $: tag, offset, length };
  }

  function encodeValue(value: unknown, depth: number): unknown {
    if (value === undefined) return { $: "undefined" };
    if (typeof value === "bigint") return { $: "bigint", value: String(value) };
    if (Object.is(value, -0)) return { $: "number", value: "-0" };
    if (typeof value === "number" && !Number.isFinite(value)) return { $: "number", value: String(value) };
    if (typeof value !== "object" || value === null) return value;
    if (objectIndices.has(value)) return { $: "ref", index: objectIndices.get(value) };
    objectIndices.set(value, objectIndices.size);
    checkDepth(depth);
    const encodeChild = (child: unknown): unknown => encodeValue(child, depth + 1);
    if (types.isTypedArray(value)) return appendArray(value[Symbol.toStringTag], value);
    if (isLongNumberArray(value)) return appendArray("numbers", Float64Array.from(value));
    if (Array.isArray(value)) return Array.from(value, encodeChild);
    if (types.isDate(value)) return { $: "Date", value: String(value.getTime()) };
    if (types.isSet(value)) return { $: "Set", values: Array.from(value, encodeChild) };
    if (types.isMap(value)) return { $: "Map", entries: Array.from(value, (entry) => entry.map(encodeChild)) };
    return Object.fromEntries(
      Object.entries(value).map(([key, child]) => [key.startsWith("$") ? `$${key}` : key, encodeChild(child)]),
    );
  }

  const header = Buffer.from(JSON.stringify(encodeValue(root, 1)));
  checkHeaderSize(header.length);
  return [header, Buffer.from(`${" ".repeat(countPaddingBytes(header.length + 1))}\n`), ...pieces];
}

type TaggedValue =
  | { $: "undefined" }
  | { $: "number" | "bigint" | "Date"; value: string }
  | { $: "ref"; index: number }
  | { $: "Set"; values: unknown[] }
  | { $: "Map"; entries: [unknown, unknown][] }
  | { $: "numbers" | ArrayTypeName; offset: number; length: number };

function createTaggedValueSchema(): z.ZodType<TaggedValue> {
  const arrayTags = ["numbers" as const, ...(Object.keys(ARRAY_TYPES) as ArrayTypeName[])];
  return z.discriminatedUnion("$", [
    z.object({ $: z.literal("undefined") }),
    z.object({ $: z.literal("number"), value: z.enum(["NaN", "Infinity", "-Infinity", "-0"]) }),
    z.object({ $: z.literal("bigint"), value: z.string().regex(/^-?\d+$/) }),
    z.object({ $: z.literal("Date"), value: z.string().regex(/^(-?\d+|NaN)$/) }),
    z.object({ $: z.literal("ref"), index: z.int().min(0) }),
    z.object({ $: z.literal("Set"), values: z.array(z.unknown()) }),
    z.object({ $: z.literal("Map"), entries: z.array(z.tuple([z.unknown(), z.unknown()])) }),
    z.object({ $: z.literal(arrayTags), offset: z.int(), length: z.int().min(0) }),
  ]);
}

function parseHeader(bytes: Buffer): { header: unknown; data: Buffer } {
  const headerLength = bytes.indexOf("\n");
  if (headerLength < 0) throw new ModelFormatError("its JSON header has no end");
  checkHeaderSize(headerLength - ALIGNMENT);
  try {
    return { header: JSON.parse(bytes.toString("utf8", 0, headerLength)), data: bytes.subarray(headerLength + 1) };
  } catch (cause) {
    throw new ModelFormatError("its header is not valid JSON", { cause });
  }
}

/** The inverse of `encodeContainer`. Each typed array gets a buffer of its own, in shared memory if it is large. */
export function decodeContainer(bytes: Buffer): unknown {
  const { header, data } = parseHeader(bytes);
  const taggedValueSchema = createTaggedValueSchema();
  const objects: object[] = [];
  let minOffset = 0;

  /** Gives `object` the next index. A collection gets it before its children, which may refer to it. */
  function registerObject<Value extends object>(object: Value): Value {
    objects.push(object);
    return object;
  }

  function readArray(typeName: ArrayTypeName, offset: number, length: number, mayShare: boolean): NodeJS.TypedArray {
    const byteLength = length * ARRAY_TYPES[typeName].BYTES_PER_ELEMENT;
    // Arrays may not overlap, which bounds the memory that a file can claim.
    if (offset < minOffset || offset + byteLength > data.length)
      throw new ModelFormatError(`the array at offset ${offset} overlaps the previous one or ends past the data`);
    minOffset = offset + byteLength;
    const buffer = new (mayShare && byteLength >= MIN_SHARED_BYTES ? SharedArrayBuffer : ArrayBuffer)(byteLength);
    data.copy(new Uint8Array(buffer), 0, offset, minOffset);
    return new ARRAY_TYPES[typeName](buffer as ArrayBuffer);
  }

  function decodeTaggedValue(node: unknown, decodeChild: (child: unknown) => unknown): unknown {
    const { data: tagged, error } = taggedValueSchema.safeParse(node);
    if (error) throw new ModelFormatError(`a tagged value has an invalid "${String(error.issues[0].path[0])}"`);
    switch (tagged.$) {
      case "undefined":
        return undefined;
      case "number":
        return Number(tagged.value);
      case "bigint":
        return BigInt(tagged.value);
      case "Date":
        return registerObject(new Date(Number(tagged.value)));
      case "ref":
        if (tagged.index < objects.length) return objects[tagged.index];
        throw new ModelFormatError(`the reference to object ${tagged.index} precedes that object`);
      case "Set":
        return tagged.values.reduce(
          (set: Set<unknown>, child) => set.add(decodeChild(child)),
          registerObject(new Set()),
        );
      case "Map":
        return tagged.entries.reduce(
          (map, [key, child]) => map.set(decodeChild(key), decodeChild(child)),
          registerObject(new Map()),
        );
      case "numbers":
        return registerObject([...readArray("Float64Array", tagged.offset, tagged.length, false)]);
      default:
        return registerObject(readArray(tagged.$, tagged.offset, tagged.length, true));
    }
  }

  function decodeValue(node: unknown, depth: number): unknown {
    if (typeof node !== "object" || node === null) return node;
    const decodeChild = (child: unknown): unknown => {
      checkDepth(depth);
      return decodeValue(child, depth + 1);
    };
    if ("$" in node) return decodeTaggedValue(node, decodeChild);
    if (Array.isArray(node)) {
      const array = registerObject<unknown[]>([]);
      for (const child of node) array.push(decodeChild(child));
      return array;
    }
    const object = registerObject({});
    for (const [key, child] of Object.entries(node)) {
      // An assignment to "__proto__" would set the prototype.
      const descriptor = { value: decodeChild(child), enumerable: true, writable: true, configurable: true };
      Object.defineProperty(object, key.startsWith("$") ? key.slice(1) : key, descriptor);
    }
    return object;
  }

  return decodeValue(header, 1);
}
