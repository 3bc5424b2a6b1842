import type { PipelineInput } from "mixfit";

export type Event = [x: number, y: number, z: number];

/** Classes with three features, as a function of the parameters. */
interface Problem {
  readonly truth: readonly number[];
  readonly parameterCount: number;
  /** Turns three unit normal or unit exponential draws into an event, so that varied copies share their draws. */
  readonly createEvent: (classIndex: number, draws: Event, values: readonly number[]) => Event;
  readonly computeDensity: (classIndex: number, event: Event, values: readonly number[]) => number;
}

export interface NuisanceScenario {
  readonly problem: Problem;
  readonly trainingEventCount: number;
  readonly mixtureEventCount: number;
  /** `drawSample` gives the training sample at some values: of the same events, shuffled, or of new ones. */
  readonly declare: (
    drawSample: (values: number[], isIndependent: boolean) => { data: Record<string, Float64Array> },
  ) => PipelineInput["nuisances"];
}

const computeNormalDensity = (value: number, mean: number, width: number): number =>
  Math.exp(-0.5 * ((value - mean) / width) ** 2) / width;

/** The problem of de Castro and Dorigo (Comput. Phys. Commun. 244 (2019) 170), with a third parameter that has no effect. */
function createInfernoProblem(rateWidth: number, parameterCount: number, shiftWidth: number = 0.4): Problem {
  const getShape = (classIndex: number, [shift = 0, rate = 0]: readonly number[]): number[] =>
    classIndex === 1 ? [0, 1, 1, 2] : [2 + shiftWidth * shift, Math.sqrt(5), 3, Math.max(0.5, 3 + rateWidth * rate)];
  return {
    truth: [1000 / 1050, 50 / 1050],
    parameterCount,
    createEvent(classIndex, [x, y, z], values): Event {
      const [mean, xWidth, yWidth, rate] = getShape(classIndex, values);
      return [mean + xWidth * x, yWidth * y, z / rate];
    },
    computeDensity(classIndex, [x, y, z], values): number {
      const [mean, xWidth, yWidth, rate] = getShape(classIndex, values);
      return computeNormalDensity(x, mean, xWidth) * computeNormalDensity(y, 0, yWidth) * rate * Math.exp(-rate * z);
    },
  };
}

const CENTRES = [
  [0, 0, 1],
  [1.5, 0, 1.5],
  [0.7, 1.3, 0.7],
];

/** Three classes. The first parameter shifts x in all of them, and the second scales y in all of them. */
const THREE_CLASSES: Problem = {
  truth: [0.5, 0.3, 0.2],
  parameterCount: 2,
  createEvent: (k, [x, y, z], [shift = 0, scale = 0]) => [
    CENTRES[k][0] + x + 0.1 * shift,
    (CENTRES[k][1] + y) * (1 + 0.05 * scale),
    z / CENTRES[k][2],
  ],
  computeDensity: (k, [x, y, z], [shift = 0, scale = 0]) =>
    computeNormalDensity(x, CENTRES[k][0] + 0.1 * shift, 1) *
    computeNormalDensity(y, CENTRES[k][1] * (1 + 0.05 * scale), 1 + 0.05 * scale) *
    CENTRES[k][2] *
    Math.exp(-CENTRES[k][2] * z),
};

/** Two unit normals that one parameter shifts together, so that it is nearly degenerate with the fraction. */
const SHIFTED_NORMALS: Problem = {
  truth: [0.7, 0.3],
  parameterCount: 1,
  createEvent: (k, [x, y, z], [shift = 0]) => [2 * k + x + 0.2 * shift, y, z],
  computeDensity: (k, [x], [shift = 0]) => computeNormalDensity(x, 2 * k + 0.2 * shift, 1),
};

const declareExpressions =
  (rateWidth: number, prior: "normal" | "flat" = "normal"): NuisanceScenario["declare"] =>
  () => ({
    shift: { classes: [0], transform: { x: "x + 0.4 * shift" }, prior },
    rate: { classes: [0], transform: { z: `z * 3 / (3 + ${rateWidth} * rate)` }, prior },
  });

const declareSamples =
  (isIndependent: boolean): NuisanceScenario["declare"] =>
  (drawSample) => ({
    first: { up: drawSample([1, 0], isIndependent), down: drawSample([-1, 0], isIndependent) },
    second: { up: drawSample([0, 1], isIndependent), down: drawSample([0, -1], isIndependent) },
  });

const BASE = { problem: createInfernoProblem(0.5, 2), trainingEventCount: 2000, mixtureEventCount: 5000 };
const NO_EFFECT = { ...BASE, problem: createInfernoProblem(0, 1, 0) };
const THREE = { problem: THREE_CLASSES, trainingEventCount: 100_000, mixtureEventCount: 5000 };

export const NUISANCE_SCENARIOS: Record<string, NuisanceScenario> = {
  "small training sample": { ...BASE, declare: declareExpressions(0.5) },
  "independent samples": { ...BASE, declare: declareSamples(true) },
  "no parameter": { ...NO_EFFECT, declare: () => ({}) },
  "no effect": {
    ...NO_EFFECT,
    declare: (drawSample) => ({ idle: { up: drawSample([], true), down: drawSample([], true) } }),
  },
  "non-linear": { ...BASE, problem: createInfernoProblem(1, 2), declare: declareExpressions(1) },
  "flat prior": { ...BASE, declare: declareExpressions(0.5, "flat") },
  "large, degenerate": {
    problem: SHIFTED_NORMALS,
    trainingEventCount: 15_000,
    mixtureEventCount: 3000,
    declare: () => ({ shift: { transform: { x: "x + 0.2 * shift" } } }),
  },
  "large, non-linear": {
    ...BASE,
    problem: createInfernoProblem(1, 2),
    trainingEventCount: 100_000,
    mixtureEventCount: 10_000,
    declare: declareExpressions(1),
  },
  "large, three classes, shuffled samples": { ...THREE, declare: declareSamples(false) },
  "large, three classes, independent samples": { ...THREE, declare: declareSamples(true) },
};
