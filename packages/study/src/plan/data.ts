import {
  type FeatureChoice,
  InputError,
  type InputRecord,
  isInputError,
  type KeyPath,
  type LabelledSample,
  normalised,
  type Options,
  sumClassWeights,
  z,
} from "@mixfit/core";
import { isRecord, serialise, validate } from "@mixfit/core/host";
import {
  type Loaded,
  type PackedNuisances,
  packNuisances,
  type PipelineInput,
  recordChoice,
  rejectOverlap,
  type RunSettings,
  runWithTraining,
} from "@mixfit/pipeline";
import { type BlobWriter, type SampleSet, storeSamples } from "./samples.ts";
import type { Study } from "./schema.ts";
import type { SweepPoint } from "./sweep.ts";

/** What a job needs of a data set. */
export interface StudyEvents {
  readonly sample: LabelledSample;
  /** `sample` as it was read, without its files' names and hashes. */
  readonly nominal: PackedNuisances["nominal"];
  readonly nuisances?: PackedNuisances;
  /** A fixed test sample. Without one, each repeat splits `sample`. */
  readonly test?: LabelledSample;
  /** The sample may have more columns, for projectors that name their own. */
  readonly features: readonly string[];
  /** The weighted class fractions of the events that mixtures are drawn from. */
  readonly naturalFractions: readonly number[];
}

export interface DataSet {
  readonly name: string;
  readonly events: StudyEvents;
  /** The hash of the serialised events. */
  readonly key: string;
  /** Pre-drawn mixtures, which replace the protocol. */
  readonly samples?: SampleSet;
  readonly features: FeatureChoice;
  readonly inputs: readonly InputRecord[];
  /** Its keys, with their defaults filled in. */
  readonly record: unknown;
}

const filesSchema = z.union([z.string(), z.array(z.string()).min(1)]);

/** The keys of a data set that a pipeline's `training` lacks. */
const dataSetSchema = z.looseObject({
  test: z.unknown().optional(),
  samples: z
    .union([
      filesSchema.transform((file) => ({ file, fractions: undefined })),
      z.looseObject({ file: filesSchema, fractions: z.string().optional() }),
    ])
    .optional(),
});

const hasEventSource = (keys: unknown): boolean =>
  isRecord(keys) && ["file", "generate", "classes", "data"].some((key) => key in keys);

function isSingleDataSet(data: object): boolean {
  const values = Object.values(data);
  // A generator's `classes` and a test sample's `file` would each look like a data set.
  if ("generate" in data) return true;
  // One of several sets may well be called "data".
  if (values.length > 1 && values.every(hasEventSource)) return false;
  return hasEventSource(data) || !values.some(isRecord);
}

/** Reads each data set as a pipeline reads its training sample, with `test` as a variation and `samples` as the mixture. */
export function loadDataSets(
  study: Study,
  points: readonly SweepPoint[],
  settings: RunSettings,
  writeBlob: BlobWriter,
): Promise<DataSet[]> {
  const { seed, classOrder, features, categorical, exclude, derive, cuts, nuisances } = study;
  // The columns to read depend on every estimator.
  const estimators = new Map(
    points.flatMap((point, index) =>
      point.estimators.map(
        ([name, choice]) => [points.length > 1 ? `${name} at point ${index + 1}` : name, recordChoice(choice)] as const,
      ),
    ),
  );
  const shared = {
    seed,
    classOrder,
    features,
    categorical,
    exclude,
    derive: new Map(derive),
    cuts,
    nuisances: new Map(nuisances),
    estimators,
  };
  const named: (readonly [name: string, keys: unknown, path: KeyPath])[] = isSingleDataSet(study.data)
    ? [["data", study.data, ["data"]] as const]
    : Object.entries(study.data).map(([name, data]) => [name, data, ["data", name]] as const);

  return Array.fromAsync(named, ([name, keys, path]) => {
    const { test, samples, ...training } = validate(dataSetSchema, keys, path);
    const { fractions, ...mixture } = samples ?? {};
    if (samples) checkSampleKeys(mixture, test, study, [...path, "samples"]);
    const pipeline = {
      ...shared,
      training,
      ...(test !== undefined && { variations: { test } }),
      ...(samples && { mixture }),
    };
    const readDataSet = async (loaded: Loaded): Promise<DataSet> => {
      const { summary } = loaded.training;
      const events = getStudyEvents(loaded);
      const stored = samples && (await storeSamples(loaded, fractions, writeBlob));
      const recorded = summary.pipeline as Record<string, Options>;
      return {
        name,
        events,
        key: await writeBlob(serialise(events)),
        samples: stored,
        features: summary.features,
        inputs: [...listInputs(loaded), ...(stored?.inputs ?? [])],
        record: { ...recorded.training, test: recorded.variations.test, samples },
      };
    };
    return runWithStudyKeyPaths(path, () =>
      runWithTraining(pipeline as PipelineInput, settings, readDataSet, { isClassOrderShared: named.length > 1 }),
    );
  });
}

function checkSampleKeys(mixture: Options, test: unknown, { cuts }: Study, path: KeyPath): void {
  if (test !== undefined) throw new InputError('"samples" replaces "test". Remove one of them.', path);
  const key = ["by", "byFile"].find((name) => name in mixture);
  if (key) throw new InputError("Each file is one mixture. Remove this key.", [...path, key]);
  if (cuts.length > 0 || "cuts" in mixture)
    throw new InputError('"cuts" would change the true fractions of pre-drawn samples. Apply them to the files.', path);
}

/** The test sample's records follow the training sample's. They get the role "mixture". */
function listInputs({ training: { nominal, variations, summary } }: Loaded): InputRecord[] {
  const testRecords = (variations.at(0)?.records ?? []).map((record): InputRecord => ({ ...record, role: "mixture" }));
  return summary.inputs.toSpliced(nominal.records.length, testRecords.length, ...testRecords);
}

function getStudyEvents(loaded: Loaded): StudyEvents {
  const { nominal, variations, summary } = loaded.training;
  const test = variations.at(0)?.sample;
  if (test) rejectOverlap(test, loaded, ["variations", "test"]);
  const { sample } = nominal;
  return {
    sample,
    nominal: { ...nominal, records: [] },
    nuisances: packNuisances(loaded.training),
    test,
    features: summary.features.used,
    naturalFractions: normalised(sumClassWeights(test ?? sample)),
  };
}

/** Runs `action`, and maps an `InputError`'s key path from the pipeline's keys to those of the data set at `path`. */
async function runWithStudyKeyPaths<Value>(path: KeyPath, action: () => Promise<Value> | Value): Promise<Value> {
  try {
    return await action();
  } catch (error) {
    if (!isInputError(error)) throw error;
    const [top, ...subpath] = error.path ?? [];
    if (top === "training" || top === "variations") throw new InputError(error.reason, [...path, ...subpath]);
    if (top === "mixture") throw new InputError(error.reason, [...path, "samples", ...subpath]);
    if (top !== "estimators" || subpath.length === 0) throw error;
    throw new InputError(error.reason, [top, String(subpath[0]).replace(/ at point \d+$/, ""), ...subpath.slice(1)]);
  }
}
