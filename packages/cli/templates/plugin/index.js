// @ts-check
import { defineEstimator, definePlugin, defineProjector, projectAndFit, z } from "@mixfit/core";

// A projector learns to turn events into class probabilities. mixfit cross-fits it on threads, fits the
// fractions and gives their errors. This one uses the distance to each class's centre: replace it with your own.
const projector = defineProjector({
  name: "PART",
  description: "Class probabilities from the distance to each class's centre",
  options: z.object({
    width: z.number().positive().default(1).describe("The width of a class, in standard deviations"),
  }),
  load: () => ({
    // What this returns must be plain data, so that it can be saved and cross threads. If its structure
    // changes after a release, give the projector a `stateVersion` and a `migrateState`, so that saved models still open.
    train({ classes, columns, labels, weights }, { width }) {
      const features = columns.map((values) => {
        const totals = classes.map(() => ({ weight: 0, sum: 0 }));
        // A missing value is NaN.
        const rows = [...values.keys()].filter((row) => !Number.isNaN(values[row]));
        for (const row of rows) {
          totals[labels[row]].weight += weights?.[row] ?? 1;
          totals[labels[row]].sum += (weights?.[row] ?? 1) * values[row];
        }
        const centres = totals.map(({ weight, sum }) => sum / weight);
        const squares = rows.reduce((total, row) => total + (values[row] - centres[labels[row]]) ** 2, 0);
        return { centres, scale: width * Math.sqrt(squares / rows.length) };
      });
      return { classCount: classes.length, features };
    },

    // The probability of class k for event e goes at e * classCount + k, for equally likely classes.
    project({ classCount, features }, { size, columns }) {
      const posteriors = new Float64Array(size * classCount);
      for (let event = 0; event < size; event++) {
        const distances = Array.from({ length: classCount }, (_, k) =>
          features.reduce((total, { centres, scale }, index) => {
            const term = ((columns[index][event] - centres[k]) / scale) ** 2;
            return Number.isFinite(term) ? total + term : total;
          }, 0),
        );
        const nearest = Math.min(...distances);
        const likelihoods = distances.map((distance) => Math.exp((nearest - distance) / 2));
        const total = likelihoods.reduce((sum, likelihood) => sum + likelihood);
        likelihoods.forEach((likelihood, k) => (posteriors[event * classCount + k] = likelihood / total));
      }
      return posteriors;
    },
  }),
});

// An estimator is what a pipeline runs. This one joins the projector to a built-in fitter, which a pipeline may change.
const estimator = defineEstimator({
  name: "PART",
  description: "The PART projector, with a fitter",
  options: z.object({}),
  uses: { projector: "PART", fitter: "score" },
  load: () => projectAndFit,
});

export default definePlugin({
  name: "PLUGIN",
  module: import.meta.url,
  projectors: [projector],
  estimators: [estimator],
});
