import type { Context, LearningCurve, Random } from "@mixfit/core";
import { computeLayerShapes, Network, Trainer, type NetworkData, type TrainingSet } from "@mixfit/kernels";
import { OPERATIONS_PER_REPORT } from "./ensemble.ts";
import { createLossOptions, type EncodedTrainingSet } from "./training-set.ts";

export interface NetworkHyperparameters {
  readonly hiddenLayerSizes: readonly number[];
  /** The number of training events over all epochs. */
  readonly eventCount: number;
  readonly batchSize: number;
  readonly learningRate: number;
  readonly l2Penalty: number;
  /** The standard deviation of the noise that is added to its inputs. */
  readonly jitter?: number;
}

/** Subsamples of the training and the held-out events, for the learning curves. */
export type MonitoringSets = readonly [training: TrainingSet, heldOut: TrainingSet];

const CURVE_POINTS = 10;
/**
 * The first steps have no penalty: until the loss has a gradient, Adam would rescale the penalty's alone, and shrink
 * the network to a constant. Set by judgement; the test of a strong penalty on a weak signal checks it.
 */
const UNPENALISED_PROPORTION = 0.15;

/** Trains a softmax classifier with Adam on the penalised cross-entropy. The learning rate decays linearly to zero. */
export async function trainNetwork(
  trainingSet: EncodedTrainingSet,
  monitoringSets: MonitoringSets | undefined,
  { hiddenLayerSizes, eventCount, batchSize, learningRate, l2Penalty, jitter }: NetworkHyperparameters,
  random: Random,
  context: Context,
): Promise<{ network: NetworkData; curve: LearningCurve }> {
  const { workspace } = trainingSet.set;
  const sizes = [workspace.inputCount, ...hiddenLayerSizes, trainingSet.classCount];
  const network = new Network(workspace, initialiseNetwork(sizes, random));
  const loss = createLossOptions(trainingSet, l2Penalty);
  const trainer = new Trainer(network, trainingSet.set, { ...loss, l2Penalty: 0 });
  const stepCount = Math.ceil(eventCount / batchSize);
  const stepsPerReport = Math.ceil(OPERATIONS_PER_REPORT / (batchSize * network.parameterCount));
  const stepsPerPoint = Math.ceil(stepCount / CURVE_POINTS);
  const curve: Record<keyof LearningCurve, number[]> = { steps: [], training: [], heldOut: [] };
  const recordLosses = (step: number): void => {
    if (!monitoringSets) return;
    const [training, heldOut] = monitoringSets.map((set) => Number(trainer.computeMeanLoss(set).toPrecision(5)));
    curve.steps.push(step);
    curve.training.push(training);
    curve.heldOut.push(heldOut);
  };
  for (let step = 0; step < stepCount; step++) {
    if (step % stepsPerPoint === 0) recordLosses(step);
    if (step === Math.floor(UNPENALISED_PROPORTION * stepCount)) trainer.setPenalty(loss.l2Penalty);
    trainer.takeStep(batchSize, learningRate * (1 - step / stepCount), jitter);
    if (step % stepsPerReport === 0) await context.progress(step / stepCount);
  }
  recordLosses(stepCount);
  return { network: network.toData(), curve };
}

/** Random hidden layers, and a last layer of zeros: every class starts out equally likely. */
function initialiseNetwork(sizes: readonly number[], random: Random): NetworkData {
  const layers = computeLayerShapes(sizes);
  const parameters = new Float32Array(layers[layers.length - 1].end);
  for (const { inputCount, start, end } of layers.slice(0, -1)) {
    for (let index = start; index < end; index++) parameters[index] = random.normal() / Math.sqrt(inputCount + 1);
  }
  return { sizes, parameters };
}
