import {
  computeResampledCovariance,
  createRandom,
  type Fit,
  type FitContext,
  type Matrix,
  type Posteriors,
  type ProjectedMixture,
  type ProjectedTraining,
  type Random,
} from "@mixfit/core";
import { combineRows, createVector, scaleVector, type Vector } from "@mixfit/numeric";

/** A vector for each event, such as the indicators of its bins. Some methods depend on a sample only through its mean. */
export interface Statistic {
  readonly length: number;
  /** Adds `weight` times the vector of the event whose posteriors start at `offset`. */
  readonly addEvent: (sums: number[], posteriors: Posteriors, offset: number, weight: number) => void;
}

export type Errors = Required<Pick<Fit, "covariance" | "withTotal">>;

/** Replicas redraw this many random blocks of events or groups, which makes a standard error uncertain by 3% more. */
const BLOCK_COUNT = 512;
const MAX_BLOCK_VALUES = 2 ** 24;

/** Gives each event its block. All events of a group have the same one. */
type BlockAssignment = (group?: number) => number;

function createBlockAssignment(random: Random): BlockAssignment {
  const groupBlocks: number[] = [];
  const drawBlock = (): number => random.integer(BLOCK_COUNT);
  return (group) => (group === undefined ? drawBlock() : (groupBlocks[group] ??= drawBlock()));
}

// In a vector of sums, the sum of weights follows those of the statistic.
const toMean = (sums: Vector): number[] => scaleVector(sums.slice(0, -1), 1 / sums.at(-1)!);

/** For each class, the sums of each block that has events of it. */
function sumTrainingBlocks(
  { length, addEvent }: Statistic,
  { size, classes, labels, weights, groups, posteriors }: ProjectedTraining,
  getBlock: BlockAssignment,
): Map<number, number[]>[] {
  const byClass = classes.map(() => new Map<number, number[]>());
  const createSums = (): number[] => createVector(length + 1);
  for (let row = 0; row < size; row++) {
    const sums = byClass[labels[row]].getOrInsertComputed(getBlock(groups?.[row]), createSums);
    const weight = weights ? weights[row] : 1;
    addEvent(sums, posteriors, row * classes.length, weight);
    sums[length] += weight;
  }
  return byClass;
}

function sumMixtureBlocks(
  { length, addEvent }: Statistic,
  mixture: ProjectedMixture,
  getBlock: BlockAssignment,
): Map<number, number[]> {
  const blocks = new Map<number, number[]>();
  const createSums = (): number[] => createVector(length + 1);
  for (const { size, copies, weights, groups } of mixture) {
    const classCount = copies[0].length / size;
    for (let row = 0; row < size; row++) {
      const sums = blocks.getOrInsertComputed(getBlock(groups?.[row]), createSums);
      const weight = weights ? weights[row] : 1;
      for (const copy of copies) addEvent(sums, copy, row * classCount, weight / copies.length);
      sums[length] += weight;
    }
  }
  return blocks;
}

export const computeClassMeans = (statistic: Statistic, training: ProjectedTraining): Matrix =>
  sumTrainingBlocks(statistic, training, () => 0).map((blocks) => toMean(blocks.get(0)!));

export const computeMixtureMean = (statistic: Statistic, mixture: ProjectedMixture): number[] =>
  toMean(sumMixtureBlocks(statistic, mixture, () => 0).get(0)!);

const drawMultiplicities = (random: Random): number[] => createVector(BLOCK_COUNT).map(() => random.poisson(1));

const addBlocks = (blocks: Map<number, number[]>, multiplicities: Vector): number[] =>
  combineRows(
    [...blocks.values()],
    [...blocks.keys()].map((block) => multiplicities[block]),
  );

/** Every mixture shares the training replicas, so their random streams do not depend on a fit's context. */
const trainingReplicas = new WeakMap<object, { blocks: Map<number, number[]>[]; sums: Matrix[] }>();

/**
 * The Poisson bootstrap of a method that `solve`s for the fractions from the means of a statistic. It takes one pass
 * over each sample, whatever the number of replicas. It gives undefined if the blocks' sums would take over 128 MB.
 * Without `prepared`, `solve` gets no class means, and the training component is 0.
 */
export async function resampleMeans(
  statistic: Statistic,
  solve: (classMeans: Matrix, observed: Vector) => Vector,
  prepared: { readonly training: ProjectedTraining } | undefined,
  mixture: ProjectedMixture,
  context: FitContext,
): Promise<Errors | undefined> {
  if (BLOCK_COUNT * (prepared ? context.classes.length : 1) * statistic.length > MAX_BLOCK_VALUES) return undefined;
  const training = prepared
    ? trainingReplicas.getOrInsertComputed(prepared, () => ({
        blocks: sumTrainingBlocks(
          statistic,
          prepared.training,
          createBlockAssignment(createRandom(0, "training blocks")),
        ),
        sums: [],
      }))
    : { blocks: [], sums: [] };
  const mixtureBlocks = sumMixtureBlocks(statistic, mixture, createBlockAssignment(context.random("mixture blocks")));
  const ones = createVector(BLOCK_COUNT, 1);
  const classMeans = training.blocks.map((blocks) => toMean(addBlocks(blocks, ones)));
  const observed = toMean(addBlocks(mixtureBlocks, ones));
  const fitMixtureReplica = async (draw: number): Promise<Vector | undefined> => {
    const sums = addBlocks(mixtureBlocks, drawMultiplicities(context.random("mixture replica", draw)));
    return sums.at(-1)! > 0 ? [...solve(classMeans, toMean(sums)), sums.at(-1)!] : undefined;
  };
  const fitTrainingReplica = async (draw: number): Promise<Vector | undefined> => {
    if (!training.sums[draw]) {
      const multiplicities = drawMultiplicities(createRandom(0, "training replica", draw));
      training.sums[draw] = training.blocks.map((blocks) => addBlocks(blocks, multiplicities));
    }
    const sums = training.sums[draw];
    return sums.every((row) => row.at(-1)! > 0) ? solve(sums.map(toMean), observed) : undefined;
  };
  return computeResampledCovariance(
    { fitMixtureReplica, ...(prepared && { fitTrainingReplica }) },
    mixture.size,
    context,
  );
}
