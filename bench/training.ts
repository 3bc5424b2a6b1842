// The training loop alone, on one core: the job of `train_network` in the JAX peer.
import { createRandom } from "@mixfit/core";
import { computeLayerShapes, Network, TILE_EVENTS, Trainer, TrainingSet, Workspace } from "@mixfit/kernels";
import { measureCpuSeconds } from "./processes.ts";

const EVENTS = 1464 * TILE_EVENTS;
const LEARNING_RATE = 0.003;

/** Events for each second of CPU time, with Adam on shuffled batches of 256 from 375,000 events. */
export function measureTrainingSpeed(sizes: readonly number[] = [10, 8, 8, 3], epochs: number = 20): number {
  const random = createRandom(1, "bench");
  const workspace = new Workspace(sizes[0]);
  const set = new TrainingSet(workspace, EVENTS, 1);
  const weights = new Float32Array(TILE_EVENTS).fill(1);
  for (let offset = 0; offset < EVENTS; offset += TILE_EVENTS) {
    const labels = weights.map(() => random.integer(sizes[sizes.length - 1]));
    set.storeTile(offset, workspace.inputs.map(random.normal), labels, weights);
  }
  const initialWeights = computeLayerShapes(sizes).flatMap((layer) =>
    Array.from({ length: layer.end - layer.start }, () => random.normal() / Math.sqrt(layer.inputCount)),
  );
  const network = new Network(workspace, { sizes, parameters: Float32Array.from(initialWeights) });
  const trainer = new Trainer(network, set, { l2Penalty: 0, probabilityFloor: 0 });

  const steps = (epochs * EVENTS) / TILE_EVENTS;
  const seconds = measureCpuSeconds(() => {
    for (let step = 0; step < steps; step++) trainer.takeStep(TILE_EVENTS, LEARNING_RATE * (1 - step / steps));
  });
  return (epochs * EVENTS) / seconds;
}

if (import.meta.main) console.log(`10-8-8-3: ${(measureTrainingSpeed() / 1e6).toFixed(1)} million events a second`);
