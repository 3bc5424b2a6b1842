import { Heap } from "../heap.ts";

/** The capacity of a tile. */
export const TILE_EVENTS = 256;
/** In a tile, unit `u` of event `e` is at `u * TILE_STRIDE + e`. */
export const TILE_STRIDE = 272;

/** A layer's weights or their gradient, its input tile and width, its output tile and width, and the events. */
type LayerArguments = [
  weights: number,
  input: number,
  inputCount: number,
  output: number,
  outputCount: number,
  eventCount: number,
];

/** The exports of assembly/dense. */
interface DenseKernels {
  propagateForward(...parameters: [...LayerArguments, isHidden: boolean]): void;
  propagateBackward(...parameters: LayerArguments): void;
  computeWeightGradient(...parameters: LayerArguments): void;
  applySoftmax(tile: number, classCount: number, eventCount: number): void;
  sumCrossEntropy(tile: number, targets: number, eventCount: number, floor: number): number;
  computeSoftmaxGradient(tile: number, classCount: number, targets: number, eventCount: number, floor: number): void;
  applyAdamStep(parameters: number, state: number, count: number, scale: number, learningRate: number): void;
  shuffleQuads(quads: number, rowCount: number, quadCount: number, first: number, end: number, state: number): number;
  addJitter(tile: number, rowCount: number, eventCount: number, deviation: number): void;
  copyQuads(quads: number, rowCount: number, first: number, end: number, tile: number): void;
  linkTree(root: number, end: number): number;
  prefetchRange(start: number, end: number): number;
  linkVotes(start: number, end: number): void;
  quantiseTile(source: number, rowCount: number, eventCount: number, scale: number, target: number): void;
  addTreeVotes(root: number, votes: number, levels: number, outputs: number, eventCount: number): void;
  convertVotesToLogits(
    row: number,
    eventCount: number,
    treeCount: number,
    smoothing: number,
    factor: number,
    bias: number,
  ): void;
}

/** The rows for an event's class and weight, which precede its inputs. */
export const TARGET_ROWS = 2;
/** `computeWeightGradient` reads this far past a tile. */
const PADDING_ROWS = 2;

/** One tile of events, and the memory of the networks and forests that read it. */
export class Workspace extends Heap<DenseKernels> {
  readonly inputCount: number;
  readonly targetsAddress: number;
  readonly inputsAddress: number;
  readonly #scratchTiles = new Map<string, number>();

  constructor(inputCount: number) {
    super("dense");
    this.inputCount = inputCount;
    this.targetsAddress = this.allocateTile(TARGET_ROWS + inputCount);
    this.inputsAddress = this.targetsAddress + TARGET_ROWS * TILE_STRIDE * 4;
  }

  /** The tile of inputs, to be filled before `Network.runForwardPass`. */
  get inputs(): Float32Array {
    return this.getFloatView(this.inputsAddress, this.inputCount * TILE_STRIDE);
  }

  /** A tile that all callers with the same arguments share, so that it stays in the cache. It holds values for one pass. */
  getScratchTile(purpose: string, rowCount: number): number {
    return this.#scratchTiles.getOrInsertComputed(`${purpose} ${rowCount}`, () => this.allocateTile(rowCount));
  }

  /** A tile, followed by the row of ones that biases multiply. */
  allocateTile(rowCount: number): number {
    const address = this.allocate((rowCount + 1 + PADDING_ROWS) * TILE_STRIDE);
    this.getFloatView(address, (rowCount + 1) * TILE_STRIDE).fill(1, rowCount * TILE_STRIDE);
    return address;
  }
}
