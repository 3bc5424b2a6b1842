import { groupRowsByCode, sum, type Projector, type Random } from "@mixfit/core";
import { balanceClasses, getFoldCount } from "../balance.ts";
import { selectInputs } from "../preprocessing/select-inputs.ts";
import { createRowIndices, encodeColumn, type Input } from "../preprocessing/encoding.ts";
import type { BrainOptions } from "../options.ts";
import { createNetwork, extractLayers, type Layers, type SigmoidNetwork } from "./adapter.ts";

export interface BrainModel {
  readonly inputs: readonly Input[];
  readonly layers: Layers;
}

// The constants here are set by judgement. `examples/paper/original.yaml` checks them against the Cramér-Rao bound.
const DEFAULT_EPOCHS = 100;
const MAX_DEFAULT_STEPS = 3e6;
const EVENTS_PER_REPORT = 4096;
/** A step is never scaled by more than this: an event of larger weight takes several steps. */
const MAX_STEP_WEIGHT = 2;
/** The last class's posterior is 1 minus the outputs, which may be zero or negative. */
const MIN_POSTERIOR = 1e-6;

const networkCache = new WeakMap<BrainModel, SigmoidNetwork>();

// Classes that differ only in variance give no gradient while the sigmoids are in their linear range. So the first
// layer's biases start in the curved range, with alternating signs, and larger inputs make it learn faster than the
// rest.
const INPUT_GAIN = 2;
const FIRST_LAYER_BIAS = 3.25;
const LATER_LAYER_GAIN = 3;

function initialiseLayers(sizes: readonly number[], random: Random): Layers {
  return sizes.slice(1).map((unitCount, layer) =>
    Array.from({ length: unitCount }, (_, unit) => {
      const deviation = (layer === 0 ? 1 / INPUT_GAIN : LATER_LAYER_GAIN) / Math.sqrt(sizes[layer] + 1);
      const weights = Array.from({ length: sizes[layer] }, () => deviation * random.normal());
      if (layer > 0) return { weights, bias: -sum(weights) / 2 };
      return { weights, bias: sizes.length > 2 ? FIRST_LAYER_BIAS * (-1) ** unit : 0 };
    }),
  );
}

function readEvent(encoded: readonly Float32Array[], event: number, input: Float32Array): Float32Array {
  for (let unit = 0; unit < input.length; unit++) input[unit] = INPUT_GAIN * encoded[unit][event];
  return input;
}

/**
 * The network of Garrido et al., Comput. Phys. Commun. 104 (1997) 37: sigmoid units and an output for each class but
 * the last, trained by online back-propagation on Σ (output − class indicator)², whose minimiser is the posterior.
 */
export const brain: Projector<BrainOptions, BrainModel> = {
  acceptsCategories: true,
  folds: getFoldCount,

  async train(sample, options, context) {
    const outputCount = sample.classes.length - 1;
    const classRows = groupRowsByCode(sample.labels, sample.classes.length);
    const inputs = selectInputs(sample, classRows, "rank");
    const { rows, weights } = balanceClasses(sample, classRows, {
      maxEvents: MAX_DEFAULT_STEPS,
      shouldOversample: true,
    });
    const encoded = inputs.map((input) => encodeColumn(input, sample.columns, rows));
    const targets = sample.classes.map((_, label) =>
      Float32Array.from({ length: outputCount }, (_value, k) => Number(k === label)),
    );
    const random = context.random("brain");
    const network = createNetwork(initialiseLayers([inputs.length, ...options.hidden, outputCount], random));

    const order = createRowIndices(rows.length);
    const input = new Float32Array(inputs.length);
    const stepCount = options.epochs
      ? options.epochs * rows.length
      : Math.min(DEFAULT_EPOCHS * rows.length, MAX_DEFAULT_STEPS);
    for (let step = 0; step < stepCount; step++) {
      if (step % order.length === 0) random.shuffle(order);
      const event = order[step % order.length];
      const pattern = { input: readEvent(encoded, event, input), output: targets[sample.labels[rows[event]]] };
      // brain.js has no event weights, but scaling one event's step is equivalent.
      const substepCount = Math.ceil(Math.abs(weights[event]) / MAX_STEP_WEIGHT);
      network.trainOpts.learningRate = (options.rate * (1 - step / stepCount) * weights[event]) / substepCount;
      for (let substep = 0; substep < substepCount; substep++) network.trainPattern(pattern);
      if (step % EVENTS_PER_REPORT === 0) await context.progress(step / stepCount);
    }
    return { inputs, layers: extractLayers(network) };
  },

  async project(model, { size, columns }, context) {
    const network = networkCache.getOrInsertComputed(model, () => createNetwork(model.layers));
    const outputCount = model.layers[model.layers.length - 1].length;
    const rows = createRowIndices(size);
    const encoded = model.inputs.map((input) => encodeColumn(input, columns, rows));
    const input = new Float32Array(encoded.length);
    const posteriors = new Float64Array(size * (outputCount + 1));
    for (let event = 0, offset = 0; event < size; event++, offset += outputCount + 1) {
      const outputs = network.runInput(readEvent(encoded, event, input));
      let total = 0;
      for (let k = 0; k < outputCount; k++) total += posteriors[offset + k] = Math.max(MIN_POSTERIOR, outputs[k]);
      total += posteriors[offset + outputCount] = Math.max(MIN_POSTERIOR, 1 - total);
      for (let k = 0; k <= outputCount; k++) posteriors[offset + k] /= total;
      if ((event + 1) % EVENTS_PER_REPORT === 0) await context.progress(event / size);
    }
    return posteriors;
  },
};
