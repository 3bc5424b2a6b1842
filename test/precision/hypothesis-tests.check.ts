import { expect, test } from "vitest";
import { measureTests, TEST_SCENARIOS } from "../../bench/calibration/hypothesis-tests.ts";

// The bounds are about 3 standard errors from 2.28%, 0.135% and 95%, for 1,200 and 120 mixtures. With small
// training samples the test is conservative, so the lower bound only shows that excesses are found at all.
test.each(["small training", "weak separation"])(
  "with %s, background gives excesses at their nominal rates, and limits cover",
  async (name) => {
    const settings = { trainingCount: 60, mixtureCount: 20, projector: "exact" };
    const { twoSigmaRate, threeSigmaRate, coverage } = await measureTests(TEST_SCENARIOS[name], settings);
    expect(twoSigmaRate).toBeGreaterThan(0.002);
    expect(twoSigmaRate).toBeLessThan(0.038);
    expect(threeSigmaRate).toBeLessThan(0.0055);
    expect(coverage).toBeGreaterThan(0.88);
  },
);
