import {
  createChunks,
  createRandom,
  type Fit,
  type Fitter,
  type FitterPart,
  normalised,
  type ProjectedChunk,
  type ProjectedTraining,
  type Random,
} from "@mixfit/core";
import { createContext } from "@mixfit/core/host";
import plugin from "../src/index.ts";

/** Draws an event of one class and gives each class's log density there. */
export interface Scenario {
  readonly classes: number;
  readonly draw: (label: number, random: Random) => number[];
}

/** Unit normal classes with these means. */
export const createNormalClasses = (means: number[][]): Scenario => ({
  classes: means.length,
  draw(label, random) {
    const point = means[label].map((mean) => mean + random.normal());
    return means.map((mean) => -0.5 * mean.reduce((total, value, i) => total + (point[i] - value) ** 2, 0));
  },
});

/** One axis for each class, with every two classes `distance` apart. */
export const createCornerClasses = (classes: number, distance: number) =>
  createNormalClasses(
    Array.from({ length: classes }, (_, k) =>
      Array.from({ length: classes }, (_, i) => (i === k ? distance / Math.SQRT2 : 0)),
    ),
  );

/** The example of Garrido et al.: three variables with a correlation of 0, 0.2 or -0.2. */
export const paper: Scenario = {
  classes: 3,
  draw(label, random) {
    const correlations = [0, 0.2, -0.2];
    const along = random.normal() ** 2 * (1 + 2 * correlations[label]);
    const across = (random.normal() ** 2 + random.normal() ** 2) * (1 - correlations[label]);
    return correlations.map(
      (rho) => -0.5 * (along / (1 + 2 * rho) + across / (1 - rho) + Math.log((1 + 2 * rho) * (1 - rho) ** 2)),
    );
  },
};

function drawPosteriors(scenario: Scenario, labels: ArrayLike<number>, random: Random) {
  const posteriors = new Float64Array(labels.length * scenario.classes);
  for (let row = 0; row < labels.length; row++) {
    const logs = scenario.draw(labels[row], random);
    const top = Math.max(...logs);
    posteriors.set(normalised(logs.map((log) => Math.exp(log - top))), row * scenario.classes);
  }
  return posteriors;
}

export const createClassNames = (classes: number) => Array.from({ length: classes }, (_, k) => `c${k}`);

export function drawTraining(scenario: Scenario, each: number, random: Random): ProjectedTraining {
  const labels = Uint16Array.from({ length: each * scenario.classes }, (_, row) => row % scenario.classes);
  const classes = createClassNames(scenario.classes);
  return {
    size: labels.length,
    classes,
    labels,
    priors: classes.map(() => 1 / scenario.classes),
    posteriors: drawPosteriors(scenario, labels, random),
  };
}

export function drawMixture(scenario: Scenario, truth: number[], size: number, random: Random): ProjectedChunk {
  const labels = Uint16Array.from({ length: size }, () => random.pick(truth));
  return { size, copies: [drawPosteriors(scenario, labels, random)] };
}

export const createFitContext = (classes: readonly string[], level = 0.6827) => ({
  ...createContext({ seed: 1 }),
  classes,
  level,
});

export async function loadFitter(name: string, settings = {}) {
  const part = plugin.fitters!.find((fitter) => fitter.name === name) as FitterPart;
  const [fitter, options] = [(await part.load()) as Fitter<unknown, unknown>, part.options.parse(settings)];
  const prepare = (training: ProjectedTraining) =>
    fitter.prepare(training, options, createFitContext(training.classes));
  return {
    fitter,
    options,
    prepare,
    fit: async (training: ProjectedTraining, ...chunks: ProjectedChunk[]) =>
      fitter.fit(await prepare(training), createChunks(...chunks), options, createFitContext(training.classes)),
    fitCounts: async (data: number[], sumw: number[][], sumw2 = sumw.map((row) => row.map(Math.abs))) => {
      const classes = createClassNames(sumw.length);
      const templates = classes.map((name, k) => ({ name, sumw: sumw[k], sumw2: sumw2[k] }));
      return fitter.fitCounts!({ data, templates }, options, createFitContext(classes));
    },
  };
}

export const getErrors = ({ covariance }: Fit, ...parts: ("mixture" | "training")[]) =>
  covariance!.mixture.map((_, k) =>
    Math.sqrt(
      (parts.length > 0 ? parts : (["mixture", "training"] as typeof parts)).reduce(
        (total, part) => total + covariance![part][k][k],
        0,
      ),
    ),
  );

export const getWarningCodes = (fit: Fit) => (fit.warnings ?? []).map(({ code }) => code);

export const computeMean = (values: number[]) => values.reduce((total, value) => total + value, 0) / values.length;

export type Toy = (random: Random) => [ProjectedTraining, ProjectedChunk];

export const createToy =
  (scenario: Scenario, truth: number[], each: number, size: number): Toy =>
  (random) => [drawTraining(scenario, each, random), drawMixture(scenario, truth, size, random)];

/** Fits toys with fresh training samples, and compares each fitter's answers with the truth. */
export async function measureCalibration(
  names: string[],
  toy: Toy,
  truth: number[],
  toys: number,
  settings = {},
  level = 0.6827,
) {
  const fitters = await Promise.all(names.map((name) => loadFitter(name, settings)));
  const fits: Fit[][] = names.map(() => []);
  for (let index = 0; index < toys; index++) {
    const [training, chunk] = toy(createRandom(index, "toy"));
    for (const [at, { fitter, options, prepare }] of fitters.entries()) {
      fits[at].push(
        await fitter.fit(
          await prepare(training),
          createChunks(chunk),
          options,
          createFitContext(training.classes, level),
        ),
      );
    }
  }
  return fits.map((own, at) => {
    const errors = truth.map((_, k) => Math.sqrt(computeMean(own.map((fit) => getErrors(fit)[k] ** 2))));
    const misses = truth.map((value, k) => own.map((fit) => fit.fractions[k] - value));
    const pValues = own.flatMap((fit) => fit.goodnessOfFit?.pValue ?? []);
    return {
      name: names[at],
      error: computeMean(errors),
      spread: computeMean(misses.map((miss, k) => Math.sqrt(computeMean(miss.map((value) => value ** 2))) / errors[k])),
      bias: Math.max(...misses.map((miss, k) => Math.abs(computeMean(miss)) / errors[k])),
      coverage: truth.map((value, k) =>
        computeMean(own.map(({ intervals }) => Number(intervals![k][0] <= value && value <= intervals![k][1]))),
      ),
      meanP: computeMean(pValues),
      rejected: computeMean(pValues.map((pValue) => Number(pValue < 0.05))),
      merged: computeMean(own.map((fit) => Number(getWarningCodes(fit).includes("indistinguishable-classes")))),
      bins: computeMean(own.map((fit) => fit.details?.histogram?.data.length ?? 0)),
    };
  });
}
