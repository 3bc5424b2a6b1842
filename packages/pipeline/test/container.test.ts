import { isDeepStrictEqual } from "node:util";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { decodeContainer, encodeContainer, ModelFormatError } from "../src/model/container.ts";

const encodeBytes = (value) => Buffer.concat(encodeContainer(value));
const copyThroughContainer = (value) => decodeContainer(encodeBytes(value));
const nestInArrays = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], 0);

test("any plain data is restored exactly", async () => {
  const key = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("$", "$$", "$a", "__proto__", "toJSON", "7"));
  const value = fc.anything({
    key,
    withBigInt: true,
    withDate: true,
    withMap: true,
    withSet: true,
    withTypedArray: true,
    stringUnit: "binary",
  });
  const numbers = fc.array(fc.double(), { maxLength: 70, size: "max" });
  const property = fc.property(value, numbers, (...values) => {
    expect(isDeepStrictEqual(copyThroughContainer(values), values)).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("the bytes are those of the specification", () => {
  const codes = Uint16Array.of(9, 1, 258).subarray(1);
  const bytes = encodeBytes({ $: -0, codes, again: codes, map: new Map([[NaN, undefined]]), last: Float32Array.of(1) });
  const header =
    '{"$$":{"$":"number","value":"-0"},"codes":{"$":"Uint16Array","offset":0,"length":2},"again":{"$":"ref","index":1},' +
    '"map":{"$":"Map","entries":[[{"$":"number","value":"NaN"},{"$":"undefined"}]]},' +
    '"last":{"$":"Float32Array","offset":8,"length":1}}';
  const dataOffset = bytes.indexOf("\n") + 1;
  expect(bytes.toString("utf8", 0, dataOffset).trimEnd()).toBe(header);
  expect(dataOffset % 8).toBe(0);
  expect(bytes.toString("hex", dataOffset)).toBe("01000201000000000000803f00000000");
});

test("an object that occurs twice is stored once, also in a cycle", () => {
  const values = new Float64Array(10_000).fill(0.5);
  const root = { first: values, collections: [new Set([new Date(1)]), new Map([[{}, values]])], children: [] };
  root.children.push({ parent: root }, root.collections[1]);
  expect(encodeBytes(root).length).toBeLessThan(1.01 * values.byteLength);
  const copy = copyThroughContainer(root);
  expect([...copy.collections[1].values()][0]).toBe(copy.first);
  expect(copy.children[0].parent).toBe(copy);
  expect(copy.children[1]).toBe(copy.collections[1]);
});

test("a large array is restored to shared memory, and each array has a buffer of its own", () => {
  const [large, small] = copyThroughContainer([new Float64Array(10_000), new Float64Array(3)]);
  expect(large.buffer).toBeInstanceOf(SharedArrayBuffer);
  expect([large.buffer.byteLength, small.buffer.byteLength]).toEqual([80_000, 24]);
});

test('the key "__proto__" sets no prototype', () => {
  const copy = copyThroughContainer(JSON.parse('{"__proto__":{"polluted":true}}'));
  expect([Object.keys(copy), copy.polluted]).toEqual([["__proto__"], undefined]);
});

test("nesting is limited to 1,000 levels", () => {
  expect(JSON.stringify(copyThroughContainer(nestInArrays(1000)))).toBe(JSON.stringify(nestInArrays(1000)));
  expect(() => encodeContainer(nestInArrays(1001))).toThrow(/limit of 1000 levels/);
});

test.each([
  ["[]", /header has no end/],
  ["[1,\n", /not valid JSON/],
  [`${"[".repeat(100_000)}${"]".repeat(100_000)}\n`, /limit of 1000 levels/],
  ['{"$":"Function"}\n', /invalid "\$"/],
  ['{"$":"bigint","value":"1.5"}\n', /invalid "value"/],
  ['{"$":"Uint8Array","offset":0,"length":-1}\n', /invalid "length"/],
  ['[{"$":"ref","index":1}]\n', /reference to object 1/],
  ['{"$":"Float64Array","offset":0,"length":1e12}\n12345678', /ends past the data/],
  ['[{"$":"numbers","offset":0,"length":1},{"$":"numbers","offset":0,"length":1}]\n12345678', /overlaps/],
])("malformed bytes are refused with the cause (%#)", (text, cause) => {
  expect(() => decodeContainer(Buffer.from(text))).toThrow(ModelFormatError);
  expect(() => decodeContainer(Buffer.from(text))).toThrow(cause);
});
