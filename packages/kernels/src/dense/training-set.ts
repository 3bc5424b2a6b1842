import { TARGET_ROWS, TILE_EVENTS, TILE_STRIDE, type Workspace } from "./workspace.ts";

const LANES = 4;
/** A larger set is shuffled only once, since reshuffling costs cache misses. Set by judgement. */
const MAX_RESHUFFLED_EVENTS = 50_000;

/**
 * Labelled events in a workspace's memory. They are stored and shuffled in quads, one from each quarter
 * of the set, so that a batch is copied a vector at a time and sorted events still come mixed.
 */
export class TrainingSet {
  readonly workspace: Workspace;
  readonly size: number;
  readonly #quadCount: number;
  readonly #rowCount: number;
  readonly #quadsAddress: number;
  /** Quads, over all epochs. */
  #drawnQuadCount = 0;
  #randomState: number;

  /** `seed` is a 32-bit number that fixes the shuffling. */
  constructor(workspace: Workspace, size: number, seed: number) {
    this.workspace = workspace;
    this.size = size;
    this.#randomState = seed | 1;
    this.#rowCount = TARGET_ROWS + workspace.inputCount;
    // Events that pad the last quads keep a weight of zero.
    this.#quadCount = Math.ceil(size / LANES);
    this.#quadsAddress = workspace.allocate(this.#quadCount * LANES * this.#rowCount);
  }

  /**
   * The ranges of events that fit in a tile, in the order in which they are best stored: the four that share some
   * quads are consecutive, so that those quads stay in the cache.
   */
  *listTileRanges(): Generator<[start: number, end: number]> {
    const quadCount = this.#quadCount;
    for (let quad = 0; quad < quadCount; quad += TILE_EVENTS) {
      for (let start = quad; start < this.size; start += quadCount)
        yield [start, Math.min(this.size, start + Math.min(TILE_EVENTS, quadCount - quad))];
    }
  }

  /** Stores the events of a tile, as many as there are labels, from the index `start` on. */
  storeTile(start: number, tile: Float32Array, labels: ArrayLike<number>, weights: ArrayLike<number>): void {
    const { inputCount } = this.workspace;
    const quadCount = this.#quadCount;
    const quadLength = this.#rowCount * LANES;
    const quads = this.workspace.getFloatView(this.#quadsAddress, quadCount * quadLength);
    let quad = start % quadCount;
    let lane = Math.floor(start / quadCount) | 0;
    for (let event = 0; event < labels.length; event++, quad++) {
      if (quad === quadCount) [quad, lane] = [0, lane + 1];
      const offset = quad * quadLength + lane;
      quads[offset] = labels[event];
      quads[offset + LANES] = weights[event];
      for (let unit = 0; unit < inputCount; unit++)
        quads[offset + (TARGET_ROWS + unit) * LANES] = tile[unit * TILE_STRIDE + event];
    }
  }

  /** Copies the next events of successive shuffled epochs to the tile. `eventCount` is a multiple of 4. */
  drawBatch(eventCount: number): void {
    const { kernels, targetsAddress } = this.workspace;
    const quadCount = this.#quadCount;
    for (let copiedCount = 0; copiedCount < eventCount / LANES && quadCount > 0;) {
      const first = this.#drawnQuadCount % quadCount;
      const end = Math.min(quadCount, first + eventCount / LANES - copiedCount);
      if (this.#drawnQuadCount < quadCount || this.size <= MAX_RESHUFFLED_EVENTS) {
        const state = this.#randomState;
        this.#randomState = kernels.shuffleQuads(this.#quadsAddress, this.#rowCount, quadCount, first, end, state);
      }
      kernels.copyQuads(this.#quadsAddress, this.#rowCount, first, end, targetsAddress + copiedCount * LANES * 4);
      copiedCount += end - first;
      this.#drawnQuadCount += end - first;
    }
  }

  /** Puts every event in the tile once, and yields how many it holds each time. */
  *iterateTiles(): Generator<number> {
    const { kernels, targetsAddress } = this.workspace;
    for (let first = 0; first < this.#quadCount; first += TILE_EVENTS / LANES) {
      const count = Math.min(TILE_EVENTS / LANES, this.#quadCount - first);
      kernels.copyQuads(this.#quadsAddress, this.#rowCount, first, first + count, targetsAddress);
      yield count * LANES;
    }
  }
}
