import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compile } from "../src/expression/compile.ts";

const ROW = { x: 3, y: 100, gap: Number.NaN, "N (muons)": 8, note: 1 };

function evaluateExpression(text) {
  const formula = compile(text);
  const numbers = formula.numbers.map((name) => Float64Array.of(ROW[name]));
  const reduced = formula.reduced.map((name) => Float64Array.of(ROW[name]));
  return formula.evaluate({ size: 1, numbers, reduced, texts: [{ codes: Uint32Array.of(1), values: ["u", "t"] }] })[0];
}

test.each([
  ["log10(y) + 2 * x", 8],
  ["-x ^ 2", -9],
  ["(-x) ** 2", 9],
  ["2 ^ 3 ^ 2", 512],
  ["10 ^ -2 * y", 1],
  ["2 * -x ^ 2", -18],
  ["y - x - 1", 96],
  ["log2(`N (muons)`)", 3],
  ["cos(radians(180))", -1],
  ["round(-1.5)", -2],
  ["round(2.5)", 3],
  ["round(0.49999999999999994)", 0],
  ["asinh(0.75)", Math.LN2],
  ["acosh(1) + atanh(0)", 0],
  ["-7 % x", -1],
  ["7.5 % -x", 1.5],
  ["(x > 0) == (y > 0)", 1],
  ["x == 3 != y", 1],
  ["1 < x < 2", 0],
  ["1 < x <= 3 < y", 1],
  ["x > 5 or y > 5 and not (x == 3)", 0],
  ["note > 0 && !missing(x)", 1],
  ["set == 't'", 1],
  ["x > 2 ? y : 0", 100],
  ["(x > 0) & ~(y > 0)", 0],
  ["gap < 1", Number.NaN],
  ["gap < 1 and x > 5", 0],
  ["gap < 1 or x < 5", 1],
  ["not (gap < 1)", Number.NaN],
  ["missing(gap) ? 0 : gap", 0],
])("%s is %d", (text, expected) => {
  expect(evaluateExpression(text)).toBe(expected);
});

test.each([
  "",
  "x y",
  "x = 3",
  "x & y",
  "x > 0 == y > 0",
  "x > 0 != y",
  "x == y <= 1",
  "0 < x < 5 == 1",
  "not x < 3",
  "constructor('1')",
  "x[y]",
  "x[0.5]",
  "sum(x, y)",
  "sum(max(x))",
  "'x' + 1",
  "(".repeat(900),
  "this",
])("%s is refused as wrong input", (text) => {
  expect(() => compile(text)).toThrow(expect.objectContaining({ name: "InputError" }));
});

test.each([
  ["length(jets)", [3, 0, NaN, 1]],
  ["sum(jets)", [7, 0, NaN, -4]],
  ["mean(jets)", [3.5, NaN, NaN, -4]],
  ["max(jets)", [5, NaN, NaN, -4]],
  ["min(abs(jets))", [2, NaN, NaN, 4]],
  ["sum(jets > scale)", [1, 0, NaN, 0]],
  ["(jets * scale)[0]", [6, NaN, NaN, -24]],
  ["abs(jets)[-1]", [5, NaN, NaN, 4]],
])("%s reduces each event's list", (text, expected) => {
  const columns = {
    jets: { lengths: Float64Array.of(3, 0, NaN, 1), values: Float64Array.of(2, NaN, 5, -4) },
    scale: Float64Array.of(3, 4, 5, 6),
  };
  const { evaluate, reduced } = compile(text);
  expect([...evaluate({ size: 4, numbers: [], texts: [], reduced: reduced.map((name) => columns[name]) })]).toEqual(
    expected,
  );
});

test("an indexed or dotted name is one column", () => {
  expect(compile("pos[0] + Jet.PT[-1] + `a b`[1][2]").numbers).toEqual(["pos[0]", "Jet.PT[-1]", "a b[1][2]"]);
});

test("any jumble of tokens is refused or gives a number", async () => {
  const token = fc.constantFrom(
    ..."x y 1 .5 e ( ) , + - * / ^ < == ? : ` ' [ ] . and not max( abs( null".split(" "),
    " ",
  );
  const property = fc.property(fc.array(token, { maxLength: 9 }), (tokens) => {
    let outcome;
    try {
      outcome = typeof evaluateExpression(tokens.join(""));
    } catch (error) {
      outcome = error.name;
    }
    expect(["number", "InputError"]).toContain(outcome);
  });
  await fc.assert(property, { seed: 1, numRuns: 20_000 });
});
