import { apply, registry, train } from "@mixfit/cli";
import { createChunks, type Fitter, type Interval, type Options } from "@mixfit/core";
import { computeCriticalValue } from "@mixfit/numeric";
import type { Columns } from "@mixfit/pipeline";
import { type Events, computeExactPosteriors, type Scenario } from "./scenario.ts";
import { createContext } from "@mixfit/core/host";

export const FITTERS = ["score", "poisson", "chi2", "barlow-beeston", "confusion"];
export const LEVELS = [0.6827, 0.95];

export interface Answer {
  readonly fractions: readonly number[];
  readonly errors: readonly number[];
  /** For each level, then each class. */
  readonly intervals: readonly (readonly Interval[])[];
  readonly pValue?: number;
}

/** Trains once, and answers for each mixture, then each fitter. A fit with no answer throws. */
export type Projector = (
  scenario: Scenario,
  training: Events,
  mixtures: readonly Events[],
  seed: number,
) => Promise<Answer[][]>;

const getClassNames = ({ truth }: Scenario): string[] => truth.map((_, k) => `c${k}`);

/** The fitters alone, on the true posteriors. */
const exact: Projector = async (scenario, events, mixtures, seed) => {
  const classes = getClassNames(scenario);
  const training = {
    ...events,
    classes,
    priors: classes.map(() => 1 / classes.length),
    posteriors: computeExactPosteriors(scenario, events),
  };
  const chunks = mixtures.map((mixture) =>
    createChunks({ ...mixture, copies: [computeExactPosteriors(scenario, mixture)] }),
  );
  const context = { ...createContext({ seed }), classes, level: LEVELS[0] };
  const answers: Answer[][] = mixtures.map(() => []);
  let state: unknown;
  for (const name of FITTERS) {
    const { part } = registry.find("fitter", name);
    const [fitter, options] = [(await part.load()) as Fitter<Options, unknown>, part.options.parse({})];
    // These two prepare just what "poisson" does.
    if (name !== "chi2" && name !== "barlow-beeston") state = await fitter.prepare(training, options, context);
    for (const [at, mixture] of chunks.entries()) {
      const { fractions, covariance, intervalAlong, goodnessOfFit } = await fitter.fit(
        state,
        mixture,
        options,
        context,
      );
      answers[at].push({
        fractions,
        errors: classes.map((_, k) => Math.sqrt(covariance!.mixture[k][k] + covariance!.training[k][k])),
        intervals: SIGMAS.map((sigmas) =>
          classes.map((own) =>
            intervalAlong!(
              classes.map((other) => Number(other === own)),
              sigmas,
            ),
          ),
        ),
        pValue: goodnessOfFit?.pValue,
      });
    }
  }
  return answers;
};

const SIGMAS = LEVELS.map(computeCriticalValue);

/** The whole product through the library. With `score`, that is the default estimator. */
const mlp: Projector = async (scenario, events, mixtures, seed) => {
  const classes = getClassNames(scenario);
  const createOrigin = (
    { size, features, weights }: Events,
    more: Columns = {},
  ): { data: Columns; weight?: string } => {
    const columns = classes.map(
      (_, k) => [`x${k}`, new Float64Array(size).map((_zero, row) => features[row * classes.length + k])] as const,
    );
    return {
      data: { ...Object.fromEntries(columns), ...more, ...(weights && { w: weights }) },
      ...(weights && { weight: "w" }),
    };
  };
  const training = {
    ...createOrigin(events, { label: Array.from(events.labels, (label) => classes[label]) }),
    label: "label",
  };
  const estimators = Object.fromEntries(FITTERS.map((fitter) => [fitter, { use: "nn-projection", fitter }]));
  const model = await train({ seed, training, estimators }, { threads: 1 });
  return Array.fromAsync(mixtures, async (mixture) => {
    const documents = await Array.fromAsync(LEVELS, (level) =>
      apply({ ...model, inferenceOptions: { level } }, createOrigin(mixture), { threads: 1 }),
    );
    return FITTERS.map((_, at): Answer => {
      const results = documents.map(({ results: all }) => {
        if (all[at].error) throw new Error(all[at].error.message);
        return all[at];
      });
      const [{ fractions, errors, goodnessOfFit }] = results;
      return {
        fractions,
        errors: errors!,
        intervals: results.map(({ intervals }) => intervals!),
        pValue: goodnessOfFit?.pValue,
      };
    });
  });
};

export const PROJECTORS = { exact, mlp };
