import { type Context, ignoreFitError, type Objective, type Task } from "@mixfit/core";
import type { Vector } from "@mixfit/numeric";
import { locateParameter, type ParameterOfInterest, TestStatistics } from "./statistics.ts";

/** Toys that share a random stream and a warm start. Batches do not depend on the number of threads. */
export interface ToyBatch {
  /** The index of the point that generates them. */
  readonly hypothesis: number;
  readonly batchIndex: number;
  readonly toyCount: number;
  /** The values of μ at which each toy is tested: q̃_μ, or q₀ for a value of 0. */
  readonly values: Vector;
}

/** One thread's work, as plain data. */
export interface ToyJob {
  readonly parameter: string;
  readonly purpose: string;
  readonly points: readonly Vector[];
  /** Whether to evaluate each toy's objective at all of `points`, for importance weights. */
  readonly isWeighted: boolean;
  readonly batches: readonly ToyBatch[];
}

/** The toys of a batch whose fits converged. */
export interface ToyOutput {
  /** By toy: the statistic at each of the batch's values, and the objective at each of the job's points. */
  readonly statistics: readonly Vector[];
  readonly costs: readonly Vector[];
}

/** How a thread gets the objective: `task` rebuilds it from the plain data `source`, and calls `runToyJob`. */
export interface ToyThreads<Source> {
  readonly task: Task<{ source: Source; job: ToyJob }, ToyOutput[]>;
  readonly source: Source;
}

/** Runs a job, and gives one output for each of its batches. */
export type ToyRunner = (job: ToyJob, context: Context) => Promise<ToyOutput[]>;

/** From this many parameters, a toy starts from the previous toy's factored Hessian. */
const MIN_SHARED_MODEL_SIZE = 64;
/** The predicted decrease at which a fit stops: well within the tolerance of ties. */
const TOY_FIT_TOLERANCE = 2e-5;

function runBatch(
  objective: Objective,
  poi: ParameterOfInterest,
  job: ToyJob,
  batch: ToyBatch,
  context: Context,
): ToyOutput {
  const random = context.random("toys", job.purpose, batch.hypothesis, batch.batchIndex);
  const point = job.points[batch.hypothesis];
  const [statistics, costs]: Vector[][] = [[], []];
  let previous: TestStatistics | undefined;
  for (let toyIndex = 0; toyIndex < batch.toyCount; toyIndex++) {
    const toy = objective.simulate!(point, random);
    try {
      const fits = new TestStatistics(
        toy,
        poi,
        point,
        point.length < MIN_SHARED_MODEL_SIZE ? undefined : previous?.model,
        TOY_FIT_TOLERANCE,
      );
      statistics.push(
        batch.values.map((value) =>
          value === 0 ? fits.computeDiscoveryStatistic() : fits.computeExclusionStatistic(value),
        ),
      );
      if (job.isWeighted) costs.push(job.points.map((other) => toy.evaluate(other, 0).value));
      previous = fits;
    } catch (error) {
      // The caller counts the missing toys.
      previous = ignoreFitError(error);
    }
  }
  return { statistics, costs };
}

/** Generates and fits a job's toys on this thread. */
export async function runToyJob(objective: Objective, job: ToyJob, context: Context): Promise<ToyOutput[]> {
  const poi = locateParameter(objective, job.parameter);
  const outputs: ToyOutput[] = [];
  for (const batch of job.batches) {
    outputs.push(runBatch(objective, poi, job, batch, context));
    await context.progress(outputs.length / job.batches.length);
  }
  return outputs;
}

/** Deals the batches to the threads in turn, since those of one hypothesis cost alike. */
export const createThreadedRunner =
  <Source>({ task, source }: ToyThreads<Source>): ToyRunner =>
  async (job, context) => {
    const taskCount = Math.min(context.threads, job.batches.length);
    const inputs = Array.from({ length: taskCount }, (_, taskIndex) => ({
      source,
      job: { ...job, batches: job.batches.filter((_batch, index) => index % taskCount === taskIndex) },
    }));
    const outputs = await context.parallel(task, inputs);
    return job.batches.map((_, index) => outputs[index % taskCount][Math.floor(index / taskCount)]);
  };
