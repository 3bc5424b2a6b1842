import brainJs from "brain.js";

export interface Unit {
  readonly bias: number;
  readonly weights: readonly number[];
}

/** The layers after the inputs. */
export type Layers = readonly (readonly Unit[])[];

/** What we use of brain.js's network. Its own types leave out single steps and typed arrays. */
export interface SigmoidNetwork {
  readonly trainOpts: { learningRate: number; momentum: number };
  /** By layer and unit; the input layer has none. */
  readonly weights: readonly (readonly Float32Array[])[];
  readonly biases: readonly Float32Array[];
  fromJSON(json: object): void;
  runInput(input: Float32Array): Float32Array;
  trainPattern(pattern: { input: Float32Array; output: Float32Array }): void;
}

/** A brain.js network of sigmoid units, with the given weights. */
export function createNetwork(layers: Layers): SigmoidNetwork {
  const network = new brainJs.NeuralNetwork() as unknown as SigmoidNetwork;
  const inputs = layers[0][0].weights.map(() => ({}));
  const allLayers = [inputs, ...layers];
  network.fromJSON({ sizes: allLayers.map((layer) => layer.length), layers: allLayers, activation: "sigmoid" });
  return network;
}

/** A copy of the network's weights and biases, as plain data. */
export function extractLayers({ weights, biases }: SigmoidNetwork): Layers {
  return weights
    .slice(1)
    .map((units, layer) =>
      units.map((unitWeights, unit) => ({ bias: biases[layer + 1][unit], weights: [...unitWeights] })),
    );
}
