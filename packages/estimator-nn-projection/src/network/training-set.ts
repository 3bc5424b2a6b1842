import { gather, type Context, type LabelledSample } from "@mixfit/core";
import { Network, TILE_EVENTS, TrainingSet, Workspace, type LossOptions, type NetworkData } from "@mixfit/kernels";
import { balanceClasses, type BalancedRows } from "../balance.ts";
import { encodeTile, type Input } from "../preprocessing/encoding.ts";

/** The transform from features to a network's inputs. */
export interface Preprocessing {
  readonly inputs: readonly Input[];
  readonly whitening?: NetworkData;
}

export interface EncodedTrainingSet extends Pick<BalancedRows, "effectiveSize" | "hasNegativeWeights"> {
  readonly set: TrainingSet;
  readonly classCount: number;
}

/** The memory for one fold's encoded events. Events beyond it still serve as templates. */
const MAX_BYTES = 128 * 2 ** 20;
/** `probabilityFloor` times the number of classes. Set by judgement; the test of negative weights checks it. */
const NEGATIVE_WEIGHT_FLOOR = 0.05;

/** Encodes and balances the given events, into a workspace of their own. */
export async function encodeTrainingSet(
  sample: LabelledSample,
  classRows: readonly Uint32Array[],
  preprocessing: Preprocessing,
  seed: number,
  context: Context,
): Promise<EncodedTrainingSet> {
  const { length: inputCount } = preprocessing.inputs;
  const balanced = balanceClasses(sample, classRows, {
    maxEvents: MAX_BYTES / (4 * (inputCount + 2)),
    shouldOversample: true,
  });
  const set = await encodeRows(new Workspace(inputCount), sample, balanced, preprocessing, seed, context);
  const { effectiveSize, hasNegativeWeights } = balanced;
  return { set, classCount: sample.classes.length, effectiveSize, hasNegativeWeights };
}

/** Encodes weighted rows into `workspace`. `seed` fixes their shuffling. */
export async function encodeRows(
  workspace: Workspace,
  sample: LabelledSample,
  { rows, weights }: BalancedRows,
  { inputs, whitening }: Preprocessing,
  seed: number,
  context: Context,
): Promise<TrainingSet> {
  const whitener = whitening && new Network(workspace, whitening);
  const set = new TrainingSet(workspace, rows.length, seed);
  const labels = gather(sample.labels, rows, new Uint16Array(rows.length));
  let tileCount = 0;
  for (const [start, end] of set.listTileRanges()) {
    encodeTile(inputs, sample.columns, rows.subarray(start, end), workspace.inputs);
    whitener?.runForwardPass(end - start);
    set.storeTile(
      start,
      whitener?.outputs ?? workspace.inputs,
      labels.subarray(start, end),
      weights.subarray(start, end),
    );
    if (tileCount++ % 64 === 0) await context.progress(Math.min(1, (tileCount * TILE_EVENTS) / rows.length));
  }
  return set;
}

/** `l2Penalty` is relative to the summed loss, so the mean loss gets it divided by the effective sample size. */
export function createLossOptions(trainingSet: EncodedTrainingSet, l2Penalty: number): LossOptions {
  return {
    l2Penalty: l2Penalty / trainingSet.effectiveSize,
    probabilityFloor: trainingSet.hasNegativeWeights ? NEGATIVE_WEIGHT_FLOOR / trainingSet.classCount : 0,
  };
}
