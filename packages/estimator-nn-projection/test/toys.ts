import { createRandom, createSharedArray } from "@mixfit/core";
import { createContext } from "@mixfit/core/host";
import { inverse, Matrix } from "ml-matrix";
import plugin from "../src/index.ts";

export function createSample(rows, labels, extra = {}) {
  const columns = rows[0].map((_, i) => {
    const column = createSharedArray(Float64Array, rows.length);
    column.set(rows.map((row) => row[i]));
    return column;
  });
  const classes = Array.from({ length: new Set(labels).size }, (_, k) => `c${k}`);
  const features = columns.map((_, i) => `x${i}`);
  return { size: rows.length, columns, features, classes, labels: Uint16Array.from(labels), ...extra };
}

export const TRIANGLE = [
  { centre: [0, 0], sigma: 1 },
  { centre: [1.8, 0], sigma: 1 },
  { centre: [0.9, 1.5], sigma: 1 },
];
export const NESTED = [
  { centre: [0, 0], sigma: 1 },
  { centre: [1, 0], sigma: 1.5 },
  { centre: [0, 1.2], sigma: 0.7 },
];

/** Isotropic normal classes, with their exact posteriors for equal priors. */
export function generateNormalSample(
  shapes,
  size,
  seed,
  { transformFeatures = (x, _random) => x, getLabel = (event) => event % shapes.length } = {},
) {
  const random = createRandom(seed, "toy");
  const labels = Array.from({ length: size }, (_, event) => getLabel(event));
  const points = labels.map((k) => shapes[k].centre.map((mean) => mean + shapes[k].sigma * random.normal()));
  const exact = points.flatMap((x) => {
    const densities = shapes.map(
      ({ centre, sigma }) =>
        Math.exp(-(Math.hypot(...x.map((value, i) => value - centre[i])) ** 2) / (2 * sigma ** 2)) / sigma ** x.length,
    );
    return densities.map((density) => density / densities.reduce((a, b) => a + b));
  });
  return {
    ...createSample(
      points.map((x) => transformFeatures(x, random)),
      labels,
    ),
    exact,
  };
}

export async function trainProjector(name, sample, rawOptions = {}, settings = {}) {
  const definition = plugin.projectors!.find((candidate) => candidate.name === name)!;
  const projector = await definition.load();
  const options = definition.options.parse(rawOptions);
  const context = createContext({ seed: 1, ...settings });
  if ("holdOut" in projector) {
    const heldOut = await projector.holdOut(sample, options, context);
    // A clone, since a model must be plain data.
    return {
      ...heldOut,
      project: async (events) => projector.project(structuredClone(heldOut.model), events, context),
    };
  }
  const model = await projector.train(sample, options, context);
  return { model, project: async (events) => [await projector.project(structuredClone(model), events, context)] };
}

export const averagePosteriors = (foldPosteriors) =>
  foldPosteriors[0].map(
    (_, i) => foldPosteriors.reduce((total, posteriors) => total + posteriors[i], 0) / foldPosteriors.length,
  );

/** The error for one event of matching mean posteriors, at equal fractions. Exact ones give the Cramér-Rao bound. */
function computeFractionError(posteriors, { classes, labels, size }) {
  const classCount = classes.length;
  const observed = Matrix.from1DArray(size, classCount, Array.from(posteriors));
  const response = Matrix.zeros(classCount, classCount);
  labels.forEach((label, event) =>
    response.setColumn(
      label,
      response.getColumn(label).map((mean, k) => mean + (observed.get(event, k) * classCount) / size),
    ),
  );
  const fractions = observed.mmul(inverse(response).transpose());
  return fractions.standardDeviation("column").reduce((a, b) => a + b);
}

/** The error on independent events, over that of exact posteriors. */
export async function computeErrorRatio({ project }, testSample) {
  return (
    computeFractionError(averagePosteriors(await project(testSample)), testSample) /
    computeFractionError(testSample.exact, testSample)
  );
}

/** The mean distance from the exact posteriors, on independent events. */
export async function computePosteriorDeviation({ project }, testSample) {
  const actual = averagePosteriors(await project(testSample));
  return testSample.exact.reduce((total, value, i) => total + Math.abs(value - actual[i]), 0) / actual.length;
}
