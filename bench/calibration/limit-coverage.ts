// Coverage of asymptotic 95% limits under a systematic shift, for each way to simulate it. It bins exact posteriors and
// tests the true yield alone, so that thousands of training samples take seconds.
// usage: node bench/calibration/limit-coverage.ts [TRAININGS] [MIXTURES a training] [BACKGROUND YIELD] [SIGNAL YIELD] [PATTERN of the scenarios' names]
import { createRandom, type ProjectedTraining, type Random, sum } from "@mixfit/core";
import { buildWorkspaceModel, createWorkspaceObjective } from "../../packages/inference/src/histfactory/index.ts";
import { computeAsymptoticCls } from "../../packages/inference/src/hypothesis/asymptotic.ts";
import { locateParameter, TestStatistics } from "../../packages/inference/src/hypothesis/statistics.ts";
import type { Channel } from "../../packages/pipeline/src/binned-likelihood/channel.ts";
import { EventChannel } from "../../packages/pipeline/src/binned-likelihood/event-channel.ts";
import { buildWorkspace } from "../../packages/pipeline/src/binned-likelihood/workspace.ts";

const [DISTANCE, SHIFT_WIDTH, TRAINING_EVENT_COUNT] = [1.5, 0.1, 2000];
const CLASSES = ["signal", "background"];
const DESIGN = { classes: CLASSES, signalIndex: 0, isTested: true, combineSlices: false };

/** The values of the parameter at which there are varied samples, and whether those hold the nominal events. */
export const VARIATION_SCENARIOS = {
  "No systematic": { nodes: [], isPaired: false },
  "The nominal events, up and down": { nodes: [1, -1], isPaired: true },
  "Independent samples, up and down": { nodes: [1, -1], isPaired: false },
  "One independent sample": { nodes: [1], isPaired: false },
};

type Events = Pick<ProjectedTraining, "size" | "labels" | "posteriors">;

/** Unit normal classes, `DISTANCE` apart and both moved by the parameter's `value`, with their nominal posteriors. */
function drawEvents([signalCount, backgroundCount]: readonly number[], value: number, random: Random): Events {
  const size = signalCount + backgroundCount;
  const [labels, posteriors] = [new Uint16Array(size).fill(1, signalCount), new Float64Array(2 * size)];
  for (let row = 0; row < size; row++) {
    const x = random.normal() + (labels[row] === 0 ? DISTANCE : 0) + SHIFT_WIDTH * value;
    posteriors[2 * row] = 1 / (1 + Math.exp(DISTANCE * (DISTANCE / 2 - x)));
    posteriors[2 * row + 1] = 1 - posteriors[2 * row];
  }
  return { size, labels, posteriors };
}

/** The training sample of `seed`, with its varied samples. */
export function buildEventChannel(name: keyof typeof VARIATION_SCENARIOS, seed: number): EventChannel {
  const { nodes, isPaired } = VARIATION_SCENARIOS[name];
  const drawSample = (value: number): Events =>
    drawEvents([TRAINING_EVENT_COUNT, TRAINING_EVENT_COUNT], value, createRandom(seed, isPaired ? 0 : value));
  const training = { ...drawSample(0), classes: CLASSES, priors: [0.5, 0.5] };
  const nominalRows = isPaired ? new Int32Array(training.size).map((_, row) => row) : undefined;
  const varied = nodes.map((value) => ({
    variation: value > 0 ? "shiftUp" : "shiftDown",
    events: { ...drawSample(value), nominalRows },
  }));
  return new EventChannel({ sliceIndex: 0, training, varied }, 0);
}

/** The histogram of a mixture with these event counts, at the parameter's `value`. */
export function drawMixture(
  channel: EventChannel,
  counts: number[],
  value: number,
  random: Random,
): Promise<Channel["data"]> {
  const { size, posteriors } = drawEvents(counts, value, random);
  return channel.fillMixture([{ size, copies: [posteriors] }], false);
}

/** The best signal yield in `channel`, and CLs at `signalYield`. */
export function testYield(channel: Channel, signalYield: number): Record<"estimate" | "cls", number> {
  const model = buildWorkspaceModel(buildWorkspace(DESIGN, [channel]));
  const objective = createWorkspaceObjective(model);
  const poi = locateParameter(objective, "yield of signal");
  const observed = new TestStatistics(
    objective,
    poi,
    model.parameters.map(({ initial }) => initial),
  );
  const nullPoint = observed.getHypothesisPoint(0);
  const asimov = new TestStatistics(objective.simulate!(nullPoint), poi, nullPoint);
  const [statistic, asimovStatistic] = [observed, asimov].map((fits) => fits.computeExclusionStatistic(signalYield));
  return { estimate: observed.estimate, cls: computeAsymptoticCls(statistic, Math.sqrt(asimovStatistic)) };
}

if (import.meta.main) {
  const [trainingCount = 2500, mixtureCount = 2, backgroundYield = 500, signalYield = 55] = process.argv
    .slice(2)
    .map(Number);
  console.log(`| Varied samples | Coverage (95%) | Mean estimate (${signalYield}) |`);
  for (const name of Object.keys(VARIATION_SCENARIOS) as (keyof typeof VARIATION_SCENARIOS)[]) {
    if (!new RegExp(process.argv[6] ?? "").test(name)) continue;
    const tests: ReturnType<typeof testYield>[] = [];
    for (let seed = 1; seed <= trainingCount; seed++) {
      const channel = buildEventChannel(name, seed);
      for (let index = 0; index < mixtureCount; index++) {
        const random = createRandom(seed, "mixture", index);
        const counts = [random.poisson(signalYield), random.poisson(backgroundYield)];
        const value = random.normal() * Math.sign(VARIATION_SCENARIOS[name].nodes.length);
        tests.push(
          testYield({ ...channel.channel, data: await drawMixture(channel, counts, value, random) }, signalYield),
        );
      }
    }
    const coverage = (100 * tests.filter(({ cls }) => cls >= 0.05).length) / tests.length;
    const meanEstimate = sum(tests.map(({ estimate }) => estimate)) / tests.length;
    console.log(`| ${name} | ${coverage.toFixed(1)}% | ${meanEstimate.toFixed(1)} |`);
  }
}
