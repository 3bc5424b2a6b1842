import { expect, test } from "vitest";
import { measureHistogramCoverage } from "../../bench/calibration/histograms.ts";

test.for(["negative", "negative, slopes", "padded", "padded, weighted", "sparse", "sparse, ramps"])(
  "the default fit of histograms is calibrated over 1,000 toys: %s",
  async (scenario) => {
    const { coverage, outlierCount, poorFitRate } = await measureHistogramCoverage(scenario, 1000);
    expect(coverage).toBeGreaterThanOrEqual(0.64);
    expect(coverage).toBeLessThanOrEqual(0.73);
    expect(outlierCount).toBeLessThanOrEqual(3);
    expect(poorFitRate).toBeLessThan(0.01);
  },
);
