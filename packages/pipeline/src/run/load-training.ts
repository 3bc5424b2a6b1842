import { type Context, type LabelledSample, sum } from "@mixfit/core";
import { getProjectorColumns, getSlotChoice, startThreads, selectColumns } from "@mixfit/core/host";
import { buildSelectionReport } from "../analysis/efficiency.ts";
import { matchVariation, type Variation } from "../analysis/variations/matching.ts";
import { checkProjectorClasses } from "../config/check-estimators.ts";
import { getInferenceOptions, resolveInferenceOptions } from "../config/inference-options.ts";
import { recordPipeline } from "../config/record.ts";
import type { Origin, Pipeline } from "../config/resolve.ts";
import type { Environment } from "../config/settings.ts";
import { checkClasses, getLabelWarnings } from "../input/classes.ts";
import { groupDuplicates } from "../input/duplicates/group-duplicates.ts";
import { DUPLICATES_TASK } from "../input/duplicates/search-task.ts";
import { compileSelector, hasSelection } from "../input/events/selection.ts";
import { openTraining, readTraining, removeUnclassified, type TrainingEvents } from "../input/events/training.ts";
import { computeMissingFractions } from "../input/features/feature-choice.ts";
import { planFeatures, selectFeatures } from "../input/features/feature-plan.ts";
import type { Layout } from "../input/tables/columns.ts";
import { addDerivedColumns, replaceSentinels } from "../input/tables/formulas.ts";
import { hasAllFiles, type Input } from "../input/tables/open.ts";
import type { TrainingSummary } from "../input/training-summary.ts";
import { createNuisanceSources, type PreparedExpressions, prepareExpressions } from "../nuisance/load.ts";
import type { NuisanceSource } from "../nuisance/sources.ts";
import type { MixtureEvents } from "../input/events/mixtures.ts";
import { type MixtureStorage, openMixture, readMixtureInputs } from "./load-mixture.ts";

export interface LoadedTraining {
  readonly nominal: TrainingEvents;
  readonly variations: readonly Variation[];
  readonly nuisances: readonly NuisanceSource[];
  readonly summary: TrainingSummary;
  /** The pipeline's mixture, open. */
  readonly mixtureInputs: readonly Input[];
  /** With `mixtureStorage`. It has settled, and a rejection is for the caller, after any error in the training sample. */
  readonly mixtureEvents?: Promise<MixtureEvents>;
}

export interface LoadOptions {
  /** The caller reads no mixture events. If the mixture's files exist, their headers still narrow the default features. */
  readonly isMixtureOptional?: boolean;
  /** The caller goes on to train, so worker threads may start while the input is read. */
  readonly willTrain?: boolean;
  /** The mixture is read into it, while a worker thread searches the training sample for duplicates. */
  readonly mixtureStorage?: MixtureStorage;
  /** `classOrder` serves several data sets, so it may name classes that this one lacks. */
  readonly isClassOrderShared?: boolean;
}

const DUPLICATES_WARNING = {
  code: "copied-events",
  message:
    "The training sample has exact or near copies of its events. Each set of copies is held out and counted as one event.",
};

/** The variations, and then the samples of the nuisance parameters. */
const listVariedSamples = ({
  variations,
  nuisances,
}: Pipeline): (readonly [name: string, origins: readonly Origin[]])[] => [
  ...variations.map(([name, origins]) => [name, origins] as const),
  ...nuisances.flatMap(({ name, samples }) =>
    samples.map(({ value, origins }) => [`${name} ${value > 0 ? "up" : "down"}`, origins] as const),
  ),
];

/** The training sample's inputs, the mixture's, and then each varied sample's. */
async function openAllInputs(
  pipeline: Pipeline,
  environment: Environment,
  { isMixtureOptional }: LoadOptions,
): Promise<{ sets: Input[][]; layout: Layout; expressions: PreparedExpressions }> {
  const { inputs, layout } = await openTraining(pipeline.trainingOrigins, environment);
  const { mixture } = pipeline;
  const opensMixture = mixture && (!isMixtureOptional || hasAllFiles(mixture, environment.baseDirectory));
  const expressions = await prepareExpressions(pipeline, inputs.map(replaceSentinels));
  const sets = [
    [...expressions.inputs],
    (opensMixture ? await openMixture(mixture, layout, environment) : []).map(replaceSentinels),
  ];
  for (const [, origins] of listVariedSamples(pipeline))
    sets.push((await openTraining(origins, environment)).inputs.map(replaceSentinels));
  const all = await addDerivedColumns(sets.flat(), pipeline.derive, environment.registry, true);
  return { sets: sets.map(({ length }) => all.splice(0, length)), layout, expressions };
}

/** From about this many training values, the default projector trains on threads. It affects the time only. */
const MIN_THREADED_VALUES = 100_000;

/** From about this many, those threads are ready by the time that the training sample is read. */
const MIN_THREADED_SEARCH_VALUES = 2_000_000;

function startTrainingThreads({ estimators, registry }: Pipeline, inputs: readonly Input[], context: Context): void {
  const projector = getSlotChoice(registry, estimators[0][1], "projector");
  const valueCount = sum(inputs.map(({ table }) => (table.rows ?? 0) * table.columns.length));
  if (projector && !getProjectorColumns(registry, projector) && valueCount >= MIN_THREADED_VALUES)
    startThreads(context);
}

/** Opens every input, chooses the features, and reads and validates the training sample and its variations. */
export async function loadTraining(
  pipeline: Pipeline,
  environment: Environment,
  options: LoadOptions,
): Promise<LoadedTraining> {
  const { context, registry } = environment;
  const { missing = [], derive, cuts, slices, correctForCuts } = pipeline;
  const hasSampleCuts = [...pipeline.trainingOrigins, pipeline.mixture].some((origin) => origin?.keys.cuts?.length);
  const preprocessing = { missing, derive, cuts, slices, correctForCuts, ...(hasSampleCuts && { hasSampleCuts }) };
  const selector = await compileSelector(preprocessing, registry);
  const { sets, layout, expressions } = await openAllInputs(pipeline, environment, options);
  const [inputs, mixtureInputs, ...varied] = sets;

  if (options.willTrain) startTrainingThreads(pipeline, inputs, context);
  const allInputs = { training: inputs, mixture: mixtureInputs, varied: varied.flat() };
  const plan = await planFeatures(pipeline, allInputs, context.stage(""));
  const request = { columns: plan.columns, collectors: plan.collectors, selector };
  const order = pipeline.classOrder && { names: pipeline.classOrder, isShared: options.isClassOrderShared };
  const read = await readTraining(inputs, request, context.stage("Reading the training sample"), { order });
  const { classes } = read.sample;
  checkClasses(read.sample, hasSelection(preprocessing) ? " after the cuts and slices" : "");
  resolveInferenceOptions(getInferenceOptions(pipeline), classes);
  await checkProjectorClasses(pipeline, classes);
  const {
    features,
    columns,
    events: selected,
  } = await selectFeatures(plan, read, allInputs, selector, context.stage(""));

  // Score columns are ignored here, so that each estimator's result does not depend on which others are listed.
  const keepFeatures = (sample: LabelledSample): LabelledSample =>
    features.used.length > 0 ? selectColumns(sample, features.used) : sample;
  const storage = mixtureInputs.length > 0 ? options.mixtureStorage : undefined;
  const inline = !storage || selected.sample.size * columns.length < MIN_THREADED_SEARCH_VALUES;
  const search = context.stage("").parallel(DUPLICATES_TASK, [keepFeatures(selected.sample)], { inline });
  const mixtureEvents = storage && readMixtureInputs(mixtureInputs, { columns, preprocessing }, storage, environment);
  await Promise.allSettled([search, mixtureEvents]);
  const [{ groups, overlapReference }] = await search;
  const nominal = groups ? { ...selected, sample: { ...selected.sample, groups } } : selected;
  const hasDuplicates = groups !== undefined;
  if (hasDuplicates) checkClasses(nominal.sample, " once the copies of an event count as one");
  const addDuplicateGroups = (sample: LabelledSample): LabelledSample => {
    const variedGroups = groupDuplicates(keepFeatures(sample), context.random("duplicates"));
    return variedGroups ? { ...sample, groups: variedGroups } : sample;
  };
  const variations: Variation[] = [];
  for (const [index, [name]] of listVariedSamples(pipeline).entries()) {
    const stage = context.stage(`Reading the variation ${name}`);
    const events = await readTraining(varied[index], { columns, selector }, stage, { nominal: read.classLabels });
    variations.push(matchVariation(name, events, nominal, addDuplicateGroups));
  }

  const nuisances = await createNuisanceSources(
    pipeline,
    expressions,
    { nominal, samples: variations.slice(pipeline.variations.length), request: { columns, selector } },
    context.stage("Varying the training sample"),
  );

  // The open inputs know their generators' defaults.
  const trainingOrigins = [...new Set(inputs.map(({ origin }) => origin))];
  const summary = {
    classes,
    features,
    columns,
    missingProportions: computeMissingFractions(nominal.sample),
    availableColumns: inputs[0].table.columns.map(({ name }) => name),
    layout,
    preprocessing,
    selection: hasSelection(preprocessing)
      ? buildSelectionReport(removeUnclassified(nominal.preselectionSample))
      : undefined,
    overlapReference,
    warnings: [...getLabelWarnings(classes), ...(hasDuplicates ? [DUPLICATES_WARNING] : [])],
    inputs: [
      ...nominal.records,
      ...variations.flatMap(({ records }) => records.map((record) => ({ ...record, role: "variation" as const }))),
    ],
    pipeline: recordPipeline(
      { ...pipeline, trainingOrigins, mixture: mixtureInputs[0]?.origin ?? pipeline.mixture },
      features.used,
    ),
  };
  return {
    nominal,
    variations: variations.slice(0, pipeline.variations.length),
    nuisances,
    summary,
    mixtureInputs,
    mixtureEvents,
  };
}
