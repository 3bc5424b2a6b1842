import { run, sum } from "mixfit";
import { expect, test } from "vitest";

const TRUTH = { p: 0.4, CNO: 0.3, H: 0.1, VH: 0.2 };
const generateShowers = (events, fractions) => ({ generate: { use: "showers", events, fractions } });
const classes = Object.fromEntries(Object.keys(TRUTH).map((name) => [name, generateShowers(300, { [name]: 1 })]));

async function runEstimator(overrides = {}, estimator = {}) {
  const estimators = { only: { use: "bootstrap-bayes", ...estimator } };
  const pipeline = { training: { classes }, mixture: generateShowers(1000, TRUTH), estimators, ...overrides };
  const [result] = (await run(pipeline, { threads: 1 })).results;
  if (result.error) throw new Error(result.error.message);
  return result;
}

test.each(["fractions", "matrix"])(
  "a fixed fraction stays fixed, and reduces the other classes' errors (%s)",
  async (average) => {
    const [free, held] = [await runEstimator({}, { average }), await runEstimator({ fixed: { H: 0.1 } }, { average })];
    expect([held.fractions[2], held.errors[2], ...held.intervals[2]]).toEqual([
      0.1,
      0,
      expect.closeTo(0.1),
      expect.closeTo(0.1),
    ]);
    expect(sum(held.fractions)).toBeCloseTo(1, 9);
    expect(held.errors[3]).toBeLessThan(0.9 * free.errors[3]);
    for (const k of [0, 1, 3])
      expect(Math.abs(held.fractions[k] - Object.values(TRUTH)[k])).toBeLessThan(3 * held.errors[k]);
  },
);

test("with every fraction fixed, the errors are 0", async () => {
  const { fractions, errors } = await runEstimator({ fixed: TRUTH });
  expect([fractions, errors]).toEqual([Object.values(TRUTH), [0, 0, 0, 0]]);
});

test("a constraint combines with the fit as a second measurement does", async () => {
  const { fractions, errors } = await runEstimator();
  const both = await runEstimator({ constrained: { CNO: { value: fractions[1] + 0.04, error: errors[1] } } });
  expect(both.fractions[1]).toBeCloseTo(fractions[1] + 0.02, 2);
  expect(both.errors[1]).toBeCloseTo(errors[1] / Math.SQRT2, 6);
});

test("merged classes and contours agree with the classes' own intervals", async () => {
  const merge = { rest: ["CNO", "H", "VH"] };
  const { merged, contours, fractions, errors, intervals } = await runEstimator({ merge, contours: [["p", "VH"]] });
  expect(merged[0].error).toBeCloseTo(errors[0], 9);
  expect(merged[0].interval).toEqual([expect.closeTo(1 - intervals[0][1], 3), expect.closeTo(1 - intervals[0][0], 3)]);
  // A 68.27% region in two dimensions reaches 1.515 errors along each.
  const along = contours[0].points.map(([protons]) => protons - fractions[0]);
  expect((Math.max(...along) - Math.min(...along)) / 2 / errors[0]).toBeCloseTo(1.515, 1);
});

test("a class that fits to zero gets an upper limit", async () => {
  const results = [];
  for (let seed = 0; seed < 6; seed++)
    results.push(await runEstimator({ seed, mixture: generateShowers(500, { p: 0.5, CNO: 0.3, VH: 0.2 }) }));
  const absent = results.filter(({ fractions }) => fractions[2] === 0);
  expect(absent.length).toBeGreaterThan(0);
  for (const { upperLimits, intervals } of absent) expect([0, upperLimits[2]]).toEqual(intervals[2]);
});

test("the yields of classes that never mix have the errors of their own sums of weights", async () => {
  const x = Array.from({ length: 1000 }, (_, row) => (row % 2) * 100 + Math.sin(row));
  const { yields, yieldErrors } = await runEstimator(
    {
      features: ["x"],
      training: { data: { x, kind: x.map((_, row) => (row % 2 ? "b" : "a")) }, label: "kind" },
      mixture: {
        data: { x: x.map((_, row) => (row % 2) * 100 + Math.sin(row ** 2)), w: x.map((_, row) => (row % 2 ? 5 : 1)) },
        weight: "w",
      },
    },
    { projector: { use: "parzen", scale: "raw" } },
  );
  for (const [k, weight] of [1, 5].entries()) {
    expect(yields[k] / (500 * weight)).toBeCloseTo(1, 1);
    expect(yieldErrors[k] / (Math.sqrt(500) * weight)).toBeCloseTo(1, 1);
  }
});
