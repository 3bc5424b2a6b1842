import { sum, type Estimate } from "@mixfit/core";
import { run } from "mixfit";

const DEFAULT_FRACTIONS = [0.37, 0.27, 0.17, 0.19];
export const WITHOUT_H = [0.45, 0.33, 0, 0.22];
const CLASSES = ["p", "CNO", "H", "VH"];

export interface ToySummary {
  readonly name: string;
  /** In units of the mean error, as is the standard deviation. */
  readonly bias: number;
  readonly deviation: number;
  readonly coverage: number;
}

interface Variant {
  readonly projector?: string;
  readonly truth?: readonly number[];
}

/** Toy showers, each toy with a fresh training sample of 200 events a class. */
export async function runBootstrapToys(
  toyCount: number,
  events: number,
  { projector = "parzen", truth = DEFAULT_FRACTIONS }: Variant = {},
): Promise<ToySummary[]> {
  const classes = Object.fromEntries(
    CLASSES.map((name) => [name, { generate: { use: "showers", events: 200, fractions: { [name]: 1 } } }]),
  );
  const mixture = { generate: { use: "showers", events, fractions: truth } };
  const estimates: Estimate[] = [];
  for (let seed = 0; seed < toyCount; seed++) {
    const pipeline = {
      seed,
      training: { classes },
      mixture,
      estimators: { toy: { use: "bootstrap-bayes", projector } },
    };
    const [result] = (await run(pipeline, { threads: 1 })).results;
    if (result.error) throw new Error(result.error.message);
    estimates.push(result);
  }
  const computeMean = (values: readonly number[]): number => sum(values) / toyCount;
  return Array.from(CLASSES.entries(), ([k, name]) => {
    const residuals = estimates.map(({ fractions }) => fractions[k] - truth[k]);
    const error = computeMean(estimates.map(({ errors }) => errors![k]));
    const coverage = computeMean(
      estimates.map(({ intervals }) => Number(intervals![k][0] <= truth[k] && truth[k] <= intervals![k][1])),
    );
    return {
      name,
      bias: computeMean(residuals) / error,
      deviation:
        Math.sqrt(computeMean(residuals.map((residual) => residual ** 2)) - computeMean(residuals) ** 2) / error,
      coverage,
    };
  });
}

const CASES: readonly (readonly [title: string, events: number, variant?: Variant])[] = [
  ["50", 50],
  ["500", 500],
  ["10,000", 10_000],
  ["500, knn", 500, { projector: "knn" }],
  ["500, no H", 500, { truth: WITHOUT_H }],
];

export async function measureBootstrapCoverage(): Promise<string[][]> {
  const rows = [["Mixture", "Class", "Bias / error", "Deviation / error", "Coverage"]];
  for (const [title, events, variant] of CASES) {
    for (const { name, bias, deviation, coverage } of await runBootstrapToys(1000, events, variant)) {
      rows.push([title, name, bias.toFixed(2), deviation.toFixed(2), `${(100 * coverage).toFixed(1)}%`]);
    }
  }
  return rows;
}
