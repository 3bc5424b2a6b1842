import { createRandom } from "@mixfit/core";
import { computeTwoSidedTPValue } from "@mixfit/numeric";
import { ClusteredMean } from "../src/measures/clustered-mean.ts";
import { adjustPValues, computeSignedRankPValue } from "../src/measures/rank-tests.ts";
import {
  computeAbsoluteError,
  computeEarthMoverScore,
  computeIntervalScore,
  computeKld,
  computeNormalisedMatchDistance,
  computeRelativeAbsoluteError,
  computeSquaredError,
} from "../src/components/measures.ts";
import { expect, test } from "vitest";

test("the errors follow their definitions, with additive smoothing of 1 / (2 eventCount)", () => {
  // With 5 events, [1, 0] smooths to [11, 1] / 12, and [0.8, 0.2] to [9, 3] / 12.
  const trial = { realised: [1, 0], fractions: [0.8, 0.2], events: 5 };
  expect(computeAbsoluteError(trial)).toBeCloseTo(0.2, 14);
  expect(computeRelativeAbsoluteError(trial)).toBeCloseTo((2 / 11 + 2) / 2, 14);
  expect(computeKld(trial)).toBeCloseTo((11 * Math.log(11 / 9) + Math.log(1 / 3)) / 12, 14);
});

test("with a random effect per repeat, the paired t test has a type I error rate of 5%", () => {
  const random = createRandom(1);
  let rejectionCount = 0;
  for (let study = 0; study < 4000; study++) {
    const difference = new ClusteredMean();
    for (let repeat = 0; repeat < 4; repeat++) {
      const repeatEffect = random.normal();
      for (let mixture = 0; mixture < 30; mixture++) difference.add(repeat, repeatEffect + random.normal());
    }
    const { mean, error } = difference.measure;
    rejectionCount += Number(computeTwoSidedTPValue(mean / error, difference.repeatCount - 1) < 0.05);
  }
  expect(Math.abs(rejectionCount / 4000 - 0.05)).toBeLessThan(0.012);
});

test("the squared error, the ordinal measures and the interval score follow their definitions", () => {
  const trial = { realised: [0.5, 0.3, 0.2], fractions: [0.2, 0.3, 0.5] };
  expect(computeSquaredError(trial)).toBeCloseTo(0.18 / 3, 14);
  // The estimate moves 0.3 by two classes. The farthest one, [0, 0, 1], moves 0.5 by two and 0.3 by one.
  expect(computeNormalisedMatchDistance(trial)).toBeCloseTo(0.6 / 2, 14);
  expect(computeEarthMoverScore(trial)).toBeCloseTo(1 - 0.6 / 1.3, 14);
  const intervals = [
    [0.1, 0.4],
    [0.2, 0.4],
    [0.4, 0.6],
  ];
  expect(computeIntervalScore({ truth: trial.realised, intervals, level: 0.8 })).toBeCloseTo((0.7 + 10 * 0.3) / 3, 14);
  expect(computeIntervalScore({ truth: trial.realised, level: 0.8 })).toBeUndefined();
});

test("the signed-rank test agrees with an enumeration of all sign patterns, with ties and zeros", () => {
  const random = createRandom(2);
  for (let trial = 0; trial < 50; trial++) {
    const differences = Array.from({ length: 1 + random.integer(9) }, () => random.integer(8) - 3);
    const nonZero = differences.filter(Boolean);
    const countBelow = (limit) => nonZero.filter((value) => Math.abs(value) < limit).length;
    const ranks = nonZero.map((value) => (countBelow(Math.abs(value)) + countBelow(Math.abs(value) + 1) + 1) / 2);
    const sumSigned = (getSign) => Math.abs(ranks.reduce((total, rank, index) => total + getSign(index) * rank, 0));
    const observed = sumSigned((index) => Math.sign(nonZero[index]));
    const patterns = Array.from({ length: 2 ** ranks.length }, (_, bits) =>
      sumSigned((index) => ((bits >> index) & 1) * 2 - 1),
    );
    expect(computeSignedRankPValue(differences)).toBeCloseTo(
      patterns.filter((value) => value >= observed).length / patterns.length,
      12,
    );
  }
  // From scipy.stats.wilcoxon(range(-20, 45), method="asymptotic").
  expect(computeSignedRankPValue(Array.from({ length: 65 }, (_, index) => index - 20))).toBeCloseTo(
    2.515956502268449e-5,
    10,
  );
});

test("Holm's adjustment is monotone, and keeps the order of its input", () => {
  expect(adjustPValues([0.5, 1 / 64, 1 / 16, 5 / 64])).toEqual([0.5, 4 / 64, 3 / 16, 3 / 16]);
});
