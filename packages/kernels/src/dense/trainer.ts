import type { Network } from "./network.ts";
import type { TrainingSet } from "./training-set.ts";

/** The loss is the mean of -weight * log(p + probabilityFloor), plus l2Penalty / 2 times the sum of squared weights. */
export interface LossOptions {
  readonly l2Penalty: number;
  /** Above zero, it bounds what an event of negative weight can gain. */
  readonly probabilityFloor: number;
}

export interface LossAndGradient {
  readonly loss: number;
  readonly gradient: Float64Array;
}

/** Trains a softmax classifier on a set in the same workspace. */
export class Trainer {
  readonly #network: Network;
  readonly #set: TrainingSet;
  readonly #probabilityFloor: number;
  readonly #paddedCount: number;
  /** The arrays that assembly/dense/adam.ts describes. */
  readonly #stateAddress: number;
  #stepCount = 0;

  constructor(network: Network, set: TrainingSet, { l2Penalty, probabilityFloor }: LossOptions) {
    this.#network = network;
    this.#set = set;
    this.#probabilityFloor = probabilityFloor;
    this.#paddedCount = Math.ceil(network.parameterCount / 4) * 4;
    this.#stateAddress = network.workspace.allocate(4 * this.#paddedCount);
    this.setPenalty(l2Penalty);
  }

  setPenalty(l2Penalty: number): void {
    const penalties = this.#getStateArray(1);
    for (const { inputCount, start, end } of this.#network.layers) {
      for (let row = start; row < end; row += inputCount + 1) penalties.fill(l2Penalty, row, row + inputCount);
    }
  }

  /**
   * One step of Adam on the set's next `batchSize` events, a multiple of 16 up to `TILE_EVENTS`. Their inputs get noise
   * of standard deviation `jitter`.
   */
  takeStep(batchSize: number, learningRate: number, jitter: number = 0): void {
    const { workspace, parametersAddress } = this.#network;
    this.#set.drawBatch(batchSize);
    if (jitter > 0) workspace.kernels.addJitter(workspace.inputsAddress, workspace.inputCount, batchSize, jitter);
    this.#computeProbabilities(batchSize);
    this.#backPropagate(batchSize);
    const stepCount = ++this.#stepCount;
    const correctedRate = learningRate * (Math.sqrt(1 - 0.999 ** stepCount) / (1 - 0.9 ** stepCount));
    const { kernels } = workspace;
    kernels.applyAdamStep(parametersAddress, this.#stateAddress, this.#paddedCount, 1 / batchSize, correctedRate);
  }

  /** Over the whole set, at the network's current parameters. */
  computeLossAndGradient(): LossAndGradient {
    const { parameters } = this.#network;
    const { size } = this.#set;
    const [tileGradient, penalties] = [this.#getStateArray(0), this.#getStateArray(1)];
    const gradient = Float64Array.from(parameters, (value, index) => penalties[index] * value);
    let loss = gradient.reduce((total, penaltyGradient, index) => total + (penaltyGradient * parameters[index]) / 2, 0);
    for (const eventCount of this.#set.iterateTiles()) {
      loss += this.#sumLoss(eventCount) / size;
      this.#backPropagate(eventCount);
      for (let index = 0; index < gradient.length; index++) gradient[index] += tileGradient[index] / size;
    }
    return { loss, gradient };
  }

  /** The mean loss on any set in the workspace, without the penalty. */
  computeMeanLoss(set: TrainingSet): number {
    let total = 0;
    for (const eventCount of set.iterateTiles()) total += this.#sumLoss(eventCount);
    return total / Math.max(1, set.size);
  }

  #sumLoss(eventCount: number): number {
    const { workspace, tileAddresses } = this.#network;
    this.#computeProbabilities(eventCount);
    const { kernels, targetsAddress } = workspace;
    return kernels.sumCrossEntropy(tileAddresses.at(-1)!, targetsAddress, eventCount, this.#probabilityFloor);
  }

  #getStateArray(index: number): Float32Array {
    return this.#network.workspace.getFloatView(this.#stateAddress + index * this.#paddedCount * 4, this.#paddedCount);
  }

  #computeProbabilities(eventCount: number): void {
    this.#network.runForwardPass(eventCount);
    this.#network.applySoftmax(eventCount);
  }

  #backPropagate(eventCount: number): void {
    const { workspace, tileAddresses, sizes, layers, parametersAddress } = this.#network;
    const { kernels, targetsAddress } = workspace;
    const last = layers.length;
    kernels.computeSoftmaxGradient(
      tileAddresses[last],
      sizes[last],
      targetsAddress,
      eventCount,
      this.#probabilityFloor,
    );
    for (let index = layers.length - 1; index >= 0; index--) {
      const { inputCount, outputCount, start } = layers[index];
      const input = tileAddresses[index];
      const output = tileAddresses[index + 1];
      kernels.computeWeightGradient(this.#stateAddress + start * 4, input, inputCount, output, outputCount, eventCount);
      if (index > 0)
        kernels.propagateBackward(parametersAddress + start * 4, input, inputCount, output, outputCount, eventCount);
    }
  }
}
