// Coverage of `bayesian` and `score` with fractions from the flat prior, and with 5 training events in a class.
// usage: node --conditions=@mixfit/source bench/calibration/posterior.ts [TOYS] [PATTERN of the names] [FITTER,...] [LEVEL,...]
import { createOrderedClasses, measureCoverage } from "../../packages/fitters/test/posterior-toys.ts";
import { createCornerClasses } from "../../packages/fitters/test/toys.ts";

const SCENARIOS = {
  "prior, 3 classes": { scenario: createCornerClasses(3, 2), sizes: [200], events: 500 },
  "prior, 3 overlapping classes": { scenario: createCornerClasses(3, 0.5), sizes: [200], events: 500 },
  "prior, 3 separated classes, 30 events": { scenario: createCornerClasses(3, 8), sizes: [200], events: 30 },
  "prior, 10 classes": { scenario: createCornerClasses(10, 2), sizes: [100], events: 500 },
  "prior, 10 ordered classes": { scenario: createOrderedClasses(10, 1), sizes: [100], events: 500 },
  "5 events in one class": {
    scenario: createCornerClasses(3, 2.5),
    sizes: [5, 100],
    events: 500,
    truth: [0.4, 0.4, 0.2],
  },
  "5 events in one rare class": {
    scenario: createCornerClasses(3, 2.5),
    sizes: [5, 100],
    events: 500,
    truth: [0.05, 0.65, 0.3],
  },
  "5 events in one separated class": {
    scenario: createCornerClasses(3, 4),
    sizes: [5, 100],
    events: 2000,
    truth: [0.6, 0.3, 0.1],
  },
  "5 events in each of 2 classes": { scenario: createCornerClasses(2, 3), sizes: [5], events: 500, truth: [0.7, 0.3] },
  "5 events in each of 4 classes": {
    scenario: createCornerClasses(4, 3.5),
    sizes: [5],
    events: 500,
    truth: [0.4, 0.3, 0.2, 0.1],
  },
};

const [toyCount = "1000", pattern = "", fitters = "bayesian,score", levels = "0.6827,0.95"] = process.argv.slice(2);
for (const [name, setUp] of Object.entries(SCENARIOS).filter(([key]) => new RegExp(pattern).test(key))) {
  for (const fitter of fitters.split(",")) {
    const { coverage, rmsError, seconds } = await measureCoverage(
      fitter,
      {},
      setUp,
      Number(toyCount),
      levels.split(",").map(Number),
    );
    const cells = coverage.map((row) => {
      const percents = row.map((value) => 100 * value);
      const mean = percents.reduce((total, value) => total + value) / percents.length;
      return `${mean.toFixed(1)}% (least ${Math.min(...percents).toFixed(1)}%)`;
    });
    console.log(
      `${name}, ${fitter}: ${cells.join(", ")}; RMS error ${rmsError.toFixed(4)}; ${(1000 * seconds).toFixed(1)} ms`,
    );
  }
}
