import { expect, test } from "vitest";
import { computeNormalQuantile } from "../src/distributions.ts";
import { applyQuantileTransform, fitQuantileTransform } from "../src/quantile-transform.ts";

const SIZE = 10_000;
const logNormal = Float64Array.from({ length: SIZE }, (_, i) => Math.exp(computeNormalQuantile((i + 0.5) / SIZE)));

test("the normal score of a log-normal value is its logarithm", () => {
  const transform = fitQuantileTransform(logNormal);
  for (let score = -3; score <= 3; score += 0.25)
    expect(Math.abs(applyQuantileTransform(transform, Math.exp(score), () => NaN) - score)).toBeLessThan(0.01);
});

test("a sentinel gets its mid-rank's score, and the excess beyond the outer knots is limited", () => {
  const transform = fitQuantileTransform(logNormal.slice().fill(-999, 0, SIZE / 2));
  const computeScore = (value) => applyQuantileTransform(transform, value, (excess) => Math.min(2, excess));
  expect(computeScore(-999)).toBeCloseTo(-0.6745, 4);
  expect(computeScore(logNormal[SIZE / 2])).toBeCloseTo(0, 3);
  expect(computeScore(-1e300)).toBeCloseTo(-2.6745, 4);
});
