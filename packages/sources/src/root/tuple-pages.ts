import { createDataView } from "../bytes.ts";
import type { Page } from "../binary/paged.ts";
import { decodeScalars, getScalarSize, type Scalar } from "../binary/scalars.ts";

interface Encoding {
  readonly scalar: Scalar;
  /** All first bytes come first, then all second bytes, and so on. */
  readonly isSplit: boolean;
  /** It holds the end offset of each entry of a string or a collection. */
  readonly isIndex: boolean;
}

const MULTIBYTE_SCALARS: readonly Scalar[] = ["i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "u4", "u8"];
const listMultibyteEncodings = (isSplit: boolean): Encoding[] =>
  MULTIBYTE_SCALARS.map((scalar, index) => ({ scalar, isSplit, isIndex: index >= MULTIBYTE_SCALARS.length - 2 }));

/** By the column type's number in the RNTuple specification. A variant's switch, 0x10, is left out. */
export const ENCODINGS: readonly (Encoding | undefined)[] = [
  ...(["b1", "u1", "i1", "i1", "u1"] as const).map((scalar) => ({ scalar, isSplit: false, isIndex: false })),
  ...listMultibyteEncodings(false),
  undefined,
  ...listMultibyteEncodings(true),
];

function interleaveBytes(split: Uint8Array, count: number, size: number): Uint8Array {
  const joined = new Uint8Array(count * size);
  for (let byte = 0; byte < size; byte++) {
    for (let row = 0; row < count; row++) joined[row * size + byte] = split[byte * count + row];
  }
  return joined;
}

/** Split signed numbers keep their sign in the lowest bit. */
function decodeZigzag(cell: unknown): number | bigint {
  return typeof cell === "bigint" ? (cell >> 1n) ^ -(cell & 1n) : (Number(cell) >>> 1) ^ -(Number(cell) & 1);
}

export function decodePage(content: Buffer, count: number, type: number): Page {
  const { scalar, isSplit, isIndex } = ENCODINGS[type]!;
  if (content.length !== Math.ceil(scalar === "b1" ? count / 8 : count * getScalarSize(scalar)))
    throw new Error("a page has the wrong length");
  if (scalar === "b1") return Array.from({ length: count }, (_, row) => ((content[row >> 3] >> (row & 7)) & 1) === 1);
  if (!isSplit) return decodeScalars(createDataView(content), scalar, true, count);
  const values = decodeScalars(
    createDataView(interleaveBytes(content, count, getScalarSize(scalar))),
    scalar.replace("i", "u") as Scalar,
    true,
    count,
  );
  if (scalar.startsWith("i")) return Array.from(values, decodeZigzag);
  let end = 0;
  // A split index holds the differences of consecutive end offsets.
  return isIndex ? Array.from(values, (delta) => (end += Number(delta))) : values;
}
