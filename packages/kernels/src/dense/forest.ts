import { TILE_STRIDE, type Workspace } from "./workspace.ts";

/** Decision trees as plain data. */
export interface ForestData {
  /** The offset in `nodes` of each tree. */
  readonly roots: Uint32Array;
  /**
   * Three numbers for each node: the offset in its tree of its two adjacent children, an input, and the quantised level
   * from which that input sends an event to the second child. A leaf is its own child, and its level is `LEAF` plus its
   * class or, if it has several, `MIXED_LEAF` plus its offset in `votes`.
   */
  readonly nodes: Int32Array;
  /** For each such leaf a count, and as many pairs of a class and its proportion. */
  readonly votes: Float32Array;
  /** A class's logit is its bias, plus `factor` times the logarithm of its proportion of the votes. */
  readonly factor: number;
  readonly biases: readonly number[];
}

/** Above the level of any input. */
export const LEAF = 2 ** 29;
export const MIXED_LEAF = LEAF + 2 ** 16;
/** An input's level is its value times this, truncated. */
export const LEVELS_PER_UNIT = 2 ** 21;
/** Added to each proportion of votes, since a few trees cannot resolve a small probability. Set by judgement. */
const VOTE_SMOOTHING = 0.02;
/** Traversing one tree takes about as long as this many multiplications in a network. */
const OPERATIONS_PER_TREE = 500;

/** Computes logits for its workspace's tile, as a network does. */
export class Forest {
  readonly operationCount: number;
  readonly #workspace: Workspace;
  readonly #data: ForestData;
  /** Each tree's nodes and votes lie between consecutive addresses of these. */
  readonly #nodeBounds: readonly number[];
  readonly #voteBounds: readonly number[];
  readonly #levelsAddress: number;
  readonly #outputsAddress: number;

  constructor(workspace: Workspace, data: ForestData) {
    const { roots, nodes, votes, biases } = data;
    this.operationCount = OPERATIONS_PER_TREE * roots.length;
    this.#workspace = workspace;
    this.#data = data;
    this.#levelsAddress = workspace.getScratchTile("levels", workspace.inputCount);
    this.#outputsAddress = workspace.allocateTile(biases.length);

    const nodesAddress = workspace.allocate(nodes.length);
    workspace.getIntegerView(nodesAddress, nodes.length).set(nodes);
    this.#nodeBounds = [...roots, nodes.length].map((offset) => nodesAddress + offset * 4);

    // Leaves of one class get votes too, in the layout of assembly/dense/trees.ts, so that all leaves are read alike.
    const pureVotes = biases
      .map((_, k) => [2, k, 1, k, 0])
      .toReversed()
      .flat();
    const pureVotesAddress = workspace.allocate(pureVotes.length + votes.length);
    const votesAddress = pureVotesAddress + pureVotes.length * 4;
    workspace.getFloatView(pureVotesAddress, pureVotes.length).set(pureVotes);
    workspace.getFloatView(votesAddress, votes.length).set(votes);
    workspace.kernels.linkVotes(pureVotesAddress, votesAddress + votes.byteLength);
    const voteBounds = [votesAddress];
    for (const tree of roots.keys()) {
      const lastOffset = workspace.kernels.linkTree(this.#nodeBounds[tree], this.#nodeBounds[tree + 1]);
      voteBounds.push(Math.max(voteBounds[tree], votesAddress + lastOffset * 4));
    }
    this.#voteBounds = voteBounds;
  }

  get outputs(): Float32Array {
    return this.#workspace.getFloatView(this.#outputsAddress, this.#data.biases.length * TILE_STRIDE);
  }

  runForwardPass(eventCount: number): void {
    const { kernels, inputsAddress, inputCount } = this.#workspace;
    const { roots, factor, biases } = this.#data;
    this.outputs.fill(0);
    kernels.quantiseTile(inputsAddress, inputCount, eventCount, LEVELS_PER_UNIT, this.#levelsAddress);
    const [nodeBounds, voteBounds] = [this.#nodeBounds, this.#voteBounds];
    for (let tree = 0; tree < roots.length; tree++) {
      kernels.prefetchRange(nodeBounds[tree], nodeBounds[tree + 1]);
      kernels.prefetchRange(voteBounds[tree], voteBounds[tree + 1]);
      kernels.addTreeVotes(nodeBounds[tree], voteBounds[0], this.#levelsAddress, this.#outputsAddress, eventCount);
    }
    for (const [k, bias] of biases.entries()) {
      const row = this.#outputsAddress + k * TILE_STRIDE * 4;
      kernels.convertVotesToLogits(row, eventCount, roots.length, VOTE_SMOOTHING, factor, bias);
    }
  }

  applySoftmax(eventCount: number): void {
    this.#workspace.kernels.applySoftmax(this.#outputsAddress, this.#data.biases.length, eventCount);
  }
}
