import { createRandom, type Estimate, normalised, type Objective, sum } from "@mixfit/core";
import { createContext } from "@mixfit/core/host";
import { describe, expect, test } from "vitest";
import { buildResult } from "../src/index.ts";
import { computeCredibleInterval, diagnoseConvergence } from "../src/posterior/draws.ts";
import { findNeighbours } from "../src/posterior/prior.ts";
import { sampleTarget } from "../src/posterior/sampler.ts";
import { computeMean } from "@mixfit/numeric";

const CLASSES = ["a", "b", "c"];
const COUNTS = [12, 5, 0];

/** The multinomial likelihood, as a plugin would give it. */
const multinomial: Objective = {
  parameters: [{ kind: "simplex", name: "fractions", classes: CLASSES }],
  evaluate: (point) => ({
    value: -2 * sum(COUNTS.map((count, k) => count && count * Math.log(point[k]))),
    gradient: COUNTS.map((count, k) => count && (-2 * count) / point[k]),
    hessian: COUNTS.map((count, k) => COUNTS.map((_, j) => (j === k && count ? (2 * count) / point[k] ** 2 : 0))),
  }),
};

async function estimate(posterior, changes = {}) {
  const context = { ...createContext({ seed: 1 }), classes: CLASSES, level: 0.9, ...changes };
  const fractions = context.fixed ? [0.8, 0.2, 0] : normalised(COUNTS);
  const total = { weight: 17, variance: 17, units: 17 };
  const fit = { fractions, objective: multinomial, posterior: { draws: 4000, ...posterior } };
  return (await buildResult({ estimator: "plugin", events: 17 }, total, context, async () => fit)) as Estimate;
}

/** The mean and the standard deviation of each fraction under the likelihood times `getWeight`, by the midpoint rule. */
function integrate(getWeight) {
  const moments = CLASSES.map(() => [0, 0, 0]);
  for (let a = 0.5 / 200; a < 1; a += 1 / 200)
    for (let root = 0.5 / 200; root < 1; root += 1 / 200) {
      const point = [a, (1 - a) * (1 - root ** 2), (1 - a) * root ** 2];
      const weight = (1 - a) * root * point[0] ** COUNTS[0] * point[1] ** COUNTS[1] * getWeight(point);
      for (const [k, row] of moments.entries()) for (const power of [0, 1, 2]) row[power] += weight * point[k] ** power;
    }
  return moments.map(([total, first, second]) => [first / total, Math.sqrt(second / total - (first / total) ** 2)]);
}

/** Within about 4 standard errors of the sampling. */
function expectMoments({ fractions, errors, warnings }: Estimate, expected) {
  expect(warnings).toEqual([]);
  for (const [k, [mean, deviation]] of expected.entries()) {
    expect(Math.abs(fractions[k] - mean)).toBeLessThanOrEqual(0.12 * deviation);
    expect(Math.abs(errors![k] - deviation)).toBeLessThanOrEqual(0.15 * deviation);
  }
}

const computeDirichletMoments = (shapes, scale = 1) =>
  normalised(shapes).map((mean) => [scale * mean, scale * Math.sqrt((mean * (1 - mean)) / (sum(shapes) + 1))]);
const computeCurvature = ([a, b, c]) => Math.log((a * c) / b ** 2);

describe("the posterior of a plugin's objective", () => {
  test.for([0.5, 1, 4])("is the conjugate Dirichlet distribution at a concentration of %d", async (concentration) => {
    const result = await estimate({ concentration });
    expectMoments(result, computeDirichletMoments(COUNTS.map((count) => count + concentration)));
    expect(result.intervalKind).toBe("credible");
  });

  test("gives an absent class its upper limit, and a sum of classes its interval", async () => {
    const { intervals, merged } = await estimate({}, { merge: [{ name: "ab", members: [0, 1] }] });
    // The third fraction follows Beta(1, 19).
    const limit = 1 - 0.1 ** (1 / 19);
    expect(intervals![2]).toEqual([0, expect.closeTo(limit, 1.7)]);
    expect(merged![0].interval).toEqual([expect.closeTo(1 - intervals![2][1], 9), 1]);
  });

  test.for([1, 2])("holds a fixed class at a concentration of %d", async (concentration) => {
    const [first, third] = computeDirichletMoments([12 + concentration, concentration], 0.8);
    const result = await estimate({ concentration }, { fixed: [undefined, 0.2, undefined] });
    expectMoments(result, [first, [0.2, 0], third]);
  });

  test.for([
    ["a smoothness", { smoothness: 2 }, {}, (point) => Math.exp(-(computeCurvature(point) ** 2))],
    ["an inferred smoothness", { smoothness: "auto" }, {}, (point) => (0.01 + computeCurvature(point) ** 2) ** -0.5],
    [
      "a constrained fraction",
      {},
      { constrained: [{ index: 0, value: 0.5, error: 0.05 }] },
      ([a]) => Math.exp(-0.5 * ((a - 0.5) / 0.05) ** 2),
    ],
    // The total is then 6 / b, with the Jacobian 1 / b.
    [
      "a fixed yield",
      {},
      { constrainedYields: [{ index: 1, value: 6, error: 0 }] },
      ([, b]) => b ** -18 * Math.exp(-6 / b),
    ],
    [
      "a fixed yield and a concentration",
      { concentration: 2 },
      { constrainedYields: [{ index: 1, value: 6, error: 0 }] },
      ([a, b, c]) => a * b * c * b ** -18 * Math.exp(-6 / b),
    ],
  ] as const)("agrees with quadrature for %s", async ([, posterior, changes, getWeight]) => {
    expectMoments(await estimate(posterior, changes), integrate(getWeight));
  });

  test("has contours that hold their probability of the draws", async () => {
    const { contours, details } = await estimate({ keepDraws: true }, { contours: [[0, 2]] });
    const [{ points }, { rows }] = [contours![0], details!.posterior!.table!];
    const isInside = ([x, , y]) =>
      points.every(([x0, y0], index) => {
        const [x1, y1] = points[(index + 1) % points.length];
        return (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0) >= 0;
      });
    expect(rows.filter(isInside).length / rows.length).toBeCloseTo(0.9, 2);
  });
});

test("the sampler reflects at both bounds of a real parameter", async () => {
  const objective: Objective = {
    parameters: [{ kind: "real", name: "x", initial: 0.5, bounds: [0, 1] }],
    evaluate: ([x]) => ({ value: 6 * x, gradient: [6], hessian: [[0]] }),
  };
  const { columns } = await sampleTarget(
    { objective, widths: [0.3], getQuantities: (point) => point },
    4000,
    createContext({ seed: 1 }),
  );
  expect(computeMean(columns[0])).toBeCloseTo(1 / 3 - 1 / Math.expm1(3), 1.5);
});

test("the diagnostics measure autocorrelation, and chains that disagree", () => {
  const random = createRandom(1, "autoregression");
  let value = 0;
  const column = Array.from({ length: 20_000 }, () => (value = 0.8 * value + random.normal()));
  const { effectiveDraws, rHat } = diagnoseConvergence([column], 4);
  expect(effectiveDraws / (20_000 * (0.2 / 1.8))).toBeCloseTo(1, 0.5);
  expect(rHat).toBeLessThan(1.01);
  expect(diagnoseConvergence([column.map((draw, index) => draw + 3 * Number(index < 5000))], 4).rHat).toBeGreaterThan(
    1.2,
  );
});

test("a credible interval is central away from the limits", () => {
  const column = Array.from({ length: 99 }, (_, index) => index + 1);
  expect(computeCredibleInterval(column, 0.8, [-50, 150])).toEqual([expect.closeTo(10, 9), expect.closeTo(90, 9)]);
});

test("smoothness acts along the last label, and not across a class that is fixed at 0", () => {
  const classes = ["p / 1", "p / 2", "p / 3", "p / 4", "Fe / 1", "Fe / 2", "Fe / 3"];
  const coordinates = { indices: [...classes.keys()], fixed: [undefined, undefined, undefined, 0] };
  expect(findNeighbours(classes, coordinates)).toEqual([
    [0, 1, 2],
    [4, 5, 6],
  ]);
});
