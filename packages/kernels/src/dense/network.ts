import { TILE_STRIDE, type Workspace } from "./workspace.ts";

/** A network as plain data. */
export interface NetworkData {
  /** The widths of the inputs, the hidden layers and the outputs. */
  readonly sizes: readonly number[];
  /** Layer after layer, and in a layer output after output: a weight for each input, then the bias. */
  readonly parameters: Float32Array;
}

export interface LayerShape {
  readonly inputCount: number;
  readonly outputCount: number;
  /** Where its parameters start and end. */
  readonly start: number;
  readonly end: number;
}

/** The layout of `NetworkData.parameters`, for the given `sizes`. */
export function computeLayerShapes(sizes: readonly number[]): LayerShape[] {
  let end = 0;
  return sizes.slice(1).map((outputCount, index) => {
    const start = end;
    end += outputCount * (sizes[index] + 1);
    return { inputCount: sizes[index], outputCount, start, end };
  });
}

/** Dense layers with squareplus between them, in single precision. It reads its workspace's tile. */
export class Network {
  readonly workspace: Workspace;
  readonly sizes: readonly number[];
  readonly layers: readonly LayerShape[];
  readonly parameterCount: number;
  readonly parametersAddress: number;
  /** The address of each layer's inputs, and last of the outputs. */
  readonly tileAddresses: readonly number[];

  constructor(workspace: Workspace, { sizes, parameters }: NetworkData) {
    this.workspace = workspace;
    this.sizes = sizes;
    this.layers = computeLayerShapes(sizes);
    this.parameterCount = parameters.length;
    if (sizes[0] !== workspace.inputCount || this.layers.at(-1)?.end !== parameters.length) {
      throw new RangeError(
        `A ${sizes.join("-")} network cannot have ${workspace.inputCount} inputs and ${parameters.length} parameters.`,
      );
    }
    this.parametersAddress = workspace.allocate(parameters.length);
    const hiddenTiles = sizes.slice(1, -1).map((size, layer) => workspace.getScratchTile(`layer ${layer}`, size));
    this.tileAddresses = [workspace.inputsAddress, ...hiddenTiles, workspace.allocateTile(sizes[sizes.length - 1])];
    this.parameters.set(parameters);
  }

  /** A view, to read or to change. */
  get parameters(): Float32Array {
    return this.workspace.getFloatView(this.parametersAddress, this.parameterCount);
  }

  /** The tile that `runForwardPass` fills: logits, for a classifier. */
  get outputs(): Float32Array {
    const last = this.layers.length;
    return this.workspace.getFloatView(this.tileAddresses[last], this.sizes[last] * TILE_STRIDE);
  }

  runForwardPass(eventCount: number): void {
    const { layers, tileAddresses, parametersAddress } = this;
    for (let index = 0; index < layers.length; index++) {
      const { inputCount, outputCount, start } = layers[index];
      const weights = parametersAddress + start * 4;
      const isHidden = index < layers.length - 1;
      const input = tileAddresses[index];
      const output = tileAddresses[index + 1];
      this.workspace.kernels.propagateForward(weights, input, inputCount, output, outputCount, eventCount, isHidden);
    }
  }

  /** Turns the logits in `outputs` into probabilities, none below 1e-16 of the largest. */
  applySoftmax(eventCount: number): void {
    const last = this.layers.length;
    this.workspace.kernels.applySoftmax(this.tileAddresses[last], this.sizes[last], eventCount);
  }

  toData(): NetworkData {
    return { sizes: this.sizes, parameters: this.parameters.slice() };
  }
}
