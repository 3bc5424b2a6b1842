import * as fc from "fast-check";
import { expect, test } from "vitest";
import { scanNumber } from "../src/text/parse-float.ts";

/** Whether the scan gives `Number()`'s double, or declines where that is allowed. */
function assertMatchesNumber(text, mayDecline = true) {
  const target = new Float64Array(1);
  const end = scanNumber(Buffer.from(`${text}\n`), 0, 46, target, 0);
  return end === 0 ? mayDecline : end === text.length && Object.is(target[0], Number(text));
}

const RUNS = { seed: 1, numRuns: 20_000 };
const createDigitStrings = (maxLength) =>
  fc.string({ unit: fc.constantFrom(..."0123456789".split("")), maxLength, size: "max" });

test("any decimal spelling gives the same double as Number()", async () => {
  const exponent = fc.oneof(
    fc.constant(""),
    fc.integer({ min: -330, max: 330 }).map((power) => `e${power}`),
  );
  const parts = fc.tuple(
    fc.constantFrom("", "-"),
    createDigitStrings(18),
    fc.constantFrom("", "."),
    createDigitStrings(18),
    exponent,
  );
  await expect(
    fc.assert(
      fc.property(parts, (spelling) => assertMatchesNumber(spelling.join(""))),
      RUNS,
    ),
  ).resolves.toBeUndefined();
});

test("numbers at and beside the midpoint of two doubles round as Number() does", async () => {
  const near = fc.tuple(fc.bigInt(2n ** 52n, 2n ** 53n - 1n), fc.bigInt(0n, 18n), fc.bigInt(-1n, 1n));
  const rounds = ([mantissa, places, step]) =>
    assertMatchesNumber(`${(2n * mantissa + 1n) * 5n ** places + step}e-${places}`) &&
    assertMatchesNumber(`${((2n * mantissa + 1n) << places) + step}`);
  await expect(fc.assert(fc.property(near, rounds), RUNS)).resolves.toBeUndefined();
});

test.each([
  "0",
  "-0",
  "-0.0",
  "1.",
  ".5",
  "999999999",
  "4294967297",
  "0.1e1",
  "1.000000000000000072e-18",
  "-0.30000000000000004",
])("%s needs no string", (text) => expect(assertMatchesNumber(text, false)).toBe(true));
