import { type Context, isInputError, type Notice, type Projection, Registry, type Result } from "@mixfit/core";
import {
  createContext,
  deserialise,
  Estimation,
  isPlainData,
  loadRegistry,
  serialise,
  takeRows,
  Training,
} from "@mixfit/core/host";
import { buildResult } from "@mixfit/inference";
import {
  addMixtureScores,
  buildNuisanceModel,
  createFitFunction,
  createSliceOptions,
  type EstimatorConfig,
  inferenceOptionsSchema,
  resolveInferenceOptions,
  type TrainedEstimator,
  trainSlice,
  unpackNuisances,
} from "@mixfit/pipeline";
import type { StudyEvents } from "../plan/data.ts";
import { markOtherRows, splitTrainTest } from "../plan/split.ts";
import { BlobStore } from "./blob-store.ts";
import {
  getSharedProjector,
  type Job,
  listInputKeys,
  type TrainJob,
  type Trial,
  type TrialBlock,
  type TrialsJob,
} from "./job.ts";
import { LruCache } from "./lru-cache.ts";
import { createMixtureSource, type LoadedEvents, type TestMixture } from "./mixtures.ts";

export const JOB_MODULE = import.meta.url;

export interface JobArguments {
  readonly job: Job;
  /** The directories of this process's data and models, and of its trials. */
  readonly work: string;
  readonly trials: string;
  /** The modules of the plugins that this process has loaded, or the registry itself on the calling thread. */
  readonly plugins: readonly string[] | Registry;
}

interface SharedModel {
  readonly projection?: Projection;
  readonly estimators: readonly (TrainedEstimator & { readonly seconds: number })[];
}

const dataSets = new LruCache<Promise<LoadedEvents>>(1);
const models = new LruCache<SharedModel>(3);

/** Runs `job`, on a local thread or in a queue's worker. Returns false if one of its input blobs is missing. */
export async function runJob({ job, work, trials, plugins }: JobArguments, context: Context): Promise<boolean> {
  const blobs = new BlobStore(work);
  if (!listInputKeys(job).every((key) => blobs.has(key))) return false;
  const registry = plugins instanceof Registry ? plugins : await loadRegistry(plugins);
  const events = await dataSets.getOrInsertComputed(`${job.data} ${job.seed}`, async () => {
    const stored = deserialise(blobs.read(job.data)) as StudyEvents;
    // The cache outlives this job, and so must not hold its threads or its signal.
    const sourceContext = createContext({ seed: job.seed });
    return {
      ...stored,
      sources: stored.nuisances ? await unpackNuisances(stored.nuisances, registry, sourceContext) : [],
    };
  });
  const repeatContext = context.derive("repeat", job.repeat);
  if (job.kind === "train") {
    await blobs.write(job.model, await runTrainJob(job, events, registry, repeatContext));
    return true;
  }
  const model = models.getOrInsertComputed(job.model, () => deserialise(blobs.read(job.model)) as SharedModel);
  const getMixture = await createMixtureSource(job, events, { blobs, registry }, repeatContext);
  const blocks = await runTrialsJob(job, events, getMixture, model, registry, repeatContext);
  await Promise.all(job.outputs.map(({ key }, index) => new BlobStore(trials).write(key, serialise(blocks[index]))));
  return true;
}

/** In a study, options that do not suit the data are one estimator's failure, and the others go on. */
function toFailure(error: unknown): { error: Notice } {
  if (!isInputError(error)) throw error;
  // A job does not know the estimator's name, so the message leaves out a key path that has it.
  return { error: { code: "wrong-input", message: error.path?.[0] === "estimators" ? error.reason : error.message } };
}

async function runTimed<Value>(action: () => Promise<Value>): Promise<{ value: Value; seconds: number }> {
  const start = performance.now();
  return { value: await action(), seconds: (performance.now() - start) / 1000 };
}

const NOT_DATA = {
  error: { code: "part-failed", message: "What it learned is not plain data, so it cannot pass between jobs." },
};

async function runTrainJob(
  job: TrainJob,
  { sample, nominal, sources, features }: LoadedEvents,
  registry: Registry,
  context: Context,
): Promise<Buffer> {
  const trainingRows = splitTrainTest(sample, job).training;
  const rows = { nominal: trainingRows, variations: [], isHeldOut: markOtherRows(trainingRows, sample.size) };
  const loaded = { nominal, variations: [], nuisances: sources, summary: { features: { used: features } } };
  const training = new Training(takeRows(sample, trainingRows), features, registry, context);
  // One estimator at a time, so that each has its own time and its own failure.
  const trainEstimator = async (choice: EstimatorConfig): Promise<TrainedEstimator> => {
    const name = choice.use;
    try {
      const pipeline = { estimators: [[name, choice] as const], level: job.level };
      const [{ projected: _projected, ...trained }] = await trainSlice(
        pipeline,
        loaded,
        0,
        rows,
        { registry, context },
        training,
      );
      return isPlainData(trained) ? trained : { name, choice, trainedStates: [NOT_DATA] };
    } catch (error) {
      return { name, choice, trainedStates: [toFailure(error)] };
    }
  };
  const projector = getSharedProjector(job.estimators[0], registry);
  // An error of the projector recurs in each estimator that uses it.
  const shared = await runTimed(async () => projector && training.project(projector).catch(() => undefined));
  const estimators = [];
  for (const choice of job.estimators) {
    const { value, seconds } = await runTimed(() => trainEstimator(choice));
    estimators.push({ ...value, seconds: shared.seconds + seconds });
  }
  const projection = shared.value?.projection;
  return serialise({ projection: isPlainData(projection) ? projection : undefined, estimators } satisfies SharedModel);
}

async function runTrialsJob(
  job: TrialsJob,
  { sample, nominal, sources, features }: LoadedEvents,
  getMixture: (index: number) => Promise<TestMixture>,
  model: SharedModel,
  registry: Registry,
  context: Context,
): Promise<TrialBlock[]> {
  const { level, resampledErrors } = job;
  const options = createSliceOptions(
    { ...resolveInferenceOptions(inferenceOptionsSchema.parse({ level }), sample.classes), resampledErrors },
    buildNuisanceModel(sources, nominal, 1),
    0,
  );
  const runs = job.outputs.map(({ estimator }) => ({
    trained: model.estimators[estimator],
    trials: [] as Trial[],
    seconds: 0,
  }));
  let shortened = 0;

  for (let index = job.start; index < job.end; index++) {
    const { mixture, truth, realised, isShortened } = await getMixture(index);
    if (isShortened) shortened++;
    const fitContext = { ...context.derive("mixture", index), ...options };
    using estimation = new Estimation(mixture, features, registry, fitContext, addMixtureScores);
    const shared = await runTimed(
      async () => model.projection && estimation.context.project(model.projection).catch(() => undefined),
    );
    for (const run of runs) {
      const { trained } = run;
      const heading = { estimator: trained.name, events: mixture.size };
      const { value, seconds } = await runTimed(() =>
        buildResult(heading, estimation.total, estimation.context, () =>
          createFitFunction(estimation, trained)(trained.trainedStates[0], estimation.context),
        ).catch(toFailure),
      );
      run.trials.push({ events: mixture.size, truth, realised, ...toTrialOutcome(value) });
      run.seconds += shared.seconds + seconds;
    }
  }
  return runs.map(({ trained: { modelSelection, seconds: trainingSeconds }, trials, seconds }) => ({
    trials,
    shortened,
    selected: modelSelection?.candidates[modelSelection.selectedIndex].options,
    seconds: { training: trainingSeconds, trials: seconds },
  }));
}

function toTrialOutcome(result: Result | { error: Notice }): Partial<Trial> {
  if (result.error) return { failure: result.error };
  const { fractions, errors, intervals, goodnessOfFit } = result;
  return { fractions, errors, intervals, pValue: goodnessOfFit?.pValue };
}
