import { createRandom, sum } from "@mixfit/core";
import { type Answer, FITTERS, LEVELS, PROJECTORS } from "./answers.ts";
import { drawMixture, drawTraining, type Scenario } from "./scenario.ts";

export interface Measures {
  readonly fitter: string;
  readonly mixture: number;
  /** For each level, then each class: the share of intervals that hold the truth. */
  readonly coverage: number[][];
  /** Each class's mean of (fraction - truth) / error. */
  readonly pulls: number[];
  /** The Kolmogorov distance of the goodness-of-fit p-values from a flat distribution, and the share under 0.05. */
  readonly distance: number;
  readonly rejected: number;
}

export const computeMean = (values: readonly number[]): number => sum(values) / values.length;

function summariseAnswers(answers: readonly Answer[], truth: readonly number[]): Omit<Measures, "fitter" | "mixture"> {
  const pValues = answers.flatMap(({ pValue }) => pValue ?? []).toSorted((a, b) => a - b);
  const isCovered = ([low, high]: readonly number[], value: number): number => Number(low <= value && value <= high);
  return {
    coverage: LEVELS.map((_, level) =>
      truth.map((value, k) => computeMean(answers.map(({ intervals }) => isCovered(intervals[level][k], value)))),
    ),
    pulls: truth.map((value, k) =>
      computeMean(answers.map(({ fractions, errors }) => (fractions[k] - value) / errors[k])),
    ),
    distance: Math.max(
      0,
      ...pValues.map((pValue, rank) => Math.abs(pValue - (rank + 0.5) / pValues.length) + 0.5 / pValues.length),
    ),
    rejected: computeMean(pValues.map((pValue) => Number(pValue < 0.05))),
  };
}

/** Fits toys, each with a fresh training sample and fresh mixtures. */
export async function measureScenario(
  scenario: Scenario,
  projector: keyof typeof PROJECTORS,
  toys: number,
): Promise<Measures[]> {
  const answers: Answer[][][] = [];
  for (let toy = 0; toy < toys; toy++) {
    const random = createRandom(toy, "calibration", JSON.stringify(scenario));
    const training = drawTraining(scenario, random);
    answers.push(
      await PROJECTORS[projector](
        scenario,
        training,
        scenario.mixtures.map((size) => drawMixture(scenario, size, random)),
        toy,
      ),
    );
  }
  return scenario.mixtures.flatMap((mixture, at) =>
    FITTERS.map((fitter, index) => ({
      fitter,
      mixture,
      ...summariseAnswers(
        answers.map((toy) => toy[at][index]),
        scenario.truth,
      ),
    })),
  );
}
