// Takes each class to be normal, with a covariance of its own. Where one is not, that costs precision but adds no bias.
import { defineEstimator, definePlugin, defineProjector, normalised, projectAndFit, sum, z } from "@mixfit/core";
import type { LabelledSample, Sample } from "@mixfit/core";

type Normal = { mean: number[]; cholesky: number[][] }; // the lower Cholesky factor of the covariance

function fitNormal({ columns, labels, weights }: LabelledSample, label: number, ridge: number): Normal {
  const rows = [...labels.keys()].filter((row) => labels[row] === label);
  const proportions = normalised(rows.map((row) => weights?.[row] ?? 1));
  // A missing value, which is NaN, adds nothing to a sum.
  const computeMean = (term: (row: number) => number): number =>
    sum(rows.map((row, index) => proportions[index] * term(row) || 0));
  const mean = columns.map((x) => computeMean((row) => x[row]) / computeMean((row) => Number(!isNaN(x[row]))));
  const cholesky = columns.map((): number[] => []);
  for (let i = 0; i < columns.length; i++) {
    for (let j = 0; j <= i; j++) {
      const covariance = computeMean((row) => (columns[i][row] - mean[i]) * (columns[j][row] - mean[j]));
      const residual = covariance - sum(cholesky[j].slice(0, j).map((value, k) => value * cholesky[i][k]));
      const pivot = Math.sqrt(Math.max(0, residual) + ridge * Math.abs(covariance)) || 1;
      cholesky[i][j] = j < i ? residual / cholesky[j][j] : pivot;
    }
  }
  return { mean, cholesky };
}

/** −|L⁻¹(x − μ)|² / 2 − ln det L, for the Cholesky factor L: the log density up to a constant. */
function computeLogDensity({ mean, cholesky }: Normal, { columns }: Sample, row: number): number {
  const whitened: number[] = [];
  for (const [i, factors] of cholesky.entries())
    whitened.push((columns[i][row] - mean[i] - sum(whitened.map((value, j) => value * factors[j]))) / factors[i] || 0);
  return -sum(whitened.map((value, i) => value ** 2 / 2 + Math.log(cholesky[i][i])));
}

const densities = defineProjector({
  name: "gaussian",
  description: "Posteriors from a normal density for each class",
  options: z.object({ ridge: z.number().positive().default(1e-3).describe("Added to each variance, relatively") }),
  load: () => ({
    train: (sample, { ridge }): Normal[] => sample.classes.map((_, label) => fitNormal(sample, label, ridge)),
    project(normals, events): Float64Array {
      const posteriors = new Float64Array(events.size * normals.length);
      for (let row = 0; row < events.size; row++) {
        const logs = normals.map((normal) => computeLogDensity(normal, events, row));
        posteriors.set(normalised(logs.map((log) => Math.exp(log - Math.max(...logs)))), row * normals.length);
      }
      return posteriors;
    },
  }),
});

const gaussian = defineEstimator({
  name: "gaussian",
  description: "Normal class densities, with the errors of both samples",
  options: z.object({}),
  uses: { projector: "gaussian", fitter: "score" },
  load: () => projectAndFit,
});

export default definePlugin({ name: "gaussian", projectors: [densities], estimators: [gaussian] });
