import {
  type Context,
  type Estimate,
  formatList,
  InputError,
  normalised,
  type Result,
  type ResultHeading,
  sum,
} from "@mixfit/core";
import { projectChunks } from "@mixfit/core/host";
import { encodeJsonNumber } from "../config/json-numbers.ts";
import { getAlternativeNames } from "../config/record.ts";
import type { Environment } from "../config/settings.ts";
import type { NamedMixture } from "../input/events/mixtures.ts";
import { createSliceHeadings } from "../input/events/slices.ts";
import type { Model, TrainedEstimator } from "../model/model.ts";
import type { Channel } from "./channel.ts";
import { EventChannel } from "./event-channel.ts";
import { addOutcome, ChannelTester, createDesign, describeMissingModel } from "./test-channels.ts";
import { buildWorkspace, type WorkspaceDesign } from "./workspace.ts";
import { resolveYieldPriors } from "./yields.ts";

/** One projection in each slice that could be trained, and the estimators that use it. */
interface Projected {
  readonly estimators: readonly string[];
  readonly slices: readonly { readonly index: number; readonly estimator: TrainedEstimator }[];
}

function listProjections({ slices }: Model): Projected[] {
  const projections = slices[0].map(({ name }, estimatorIndex) => ({
    name,
    slices: slices.flatMap((own, index) =>
      own[estimatorIndex].projected ? { index, estimator: own[estimatorIndex] } : [],
    ),
  }));
  const getKey = (own: Pick<Projected, "slices">): string =>
    JSON.stringify(
      own.slices.map(({ index, estimator: { projected, trainedStates } }) => [
        index,
        projected!.projection.projector,
        projected!.training.nuisances !== undefined,
        trainedStates.map(({ error }) => error?.code),
      ]),
    );
  return Array.from(Map.groupBy(projections, getKey).values(), (group) => ({
    estimators: group.map(({ name }) => name),
    slices: group[0].slices,
  }));
}

/** Why the binned likelihood cannot be built. Without one of its systematics, a significance would be too high. */
function findObstacle({ slices }: Projected, alternatives: ReadonlySet<string>): string | undefined {
  if (slices.length === 0) return "The estimator uses no projector, so its events cannot be binned. Use one that does.";
  const failed = slices.flatMap(({ estimator: { trainedStates, propagation = [] } }) => [
    ...trainedStates.flatMap(({ variation, error }) =>
      error && variation !== undefined && !alternatives.has(variation) ? variation : [],
    ),
    ...propagation.flatMap(({ error }) => (error ? "nuisances" : [])),
  ]);
  return failed.length > 0 ? `The samples of ${formatList([...new Set(failed)])} could not be projected.` : undefined;
}

function buildEventChannels(model: Model, { slices }: Projected, signalIndex: number): EventChannel[] {
  const alternatives = getAlternativeNames(model.pipeline);
  return slices.map(({ index, estimator: { projected, trainedStates, propagation } }) => {
    const { training, varied } = projected!;
    if (!varied && (propagation || trainedStates.length > 1)) {
      throw new InputError(
        'The model lacks the varied samples that a hypothesis test and a workspace need. Train it again with "hypothesisTest" in its pipeline.',
      );
    }
    const systematic = (varied ?? []).filter(
      ({ variation }) => variation === undefined || !alternatives.has(variation),
    );
    return new EventChannel(
      { sliceIndex: index, training, varied: systematic, nuisances: model.nuisances },
      signalIndex,
    );
  });
}

/** Gives the channels of one value of `by`. */
type ChannelFiller = (group: string | undefined, context: Context) => Promise<Channel[]>;

/** A slice without events is a channel too, since it bears on the parameters that the slices share. */
function createChannelFiller(
  model: Model,
  projection: Projected,
  design: WorkspaceDesign,
  mixtures: readonly NamedMixture[] | undefined,
  { registry }: Environment,
): ChannelFiller {
  const eventChannels = buildEventChannels(model, projection, design.signalIndex);
  const headings = createSliceHeadings(model.preprocessing.slices);
  const mixturesByGroup = Map.groupBy(mixtures ?? [], ({ group }) => group);
  const isTotalUsed = design.constrainedYields!.length > 0;
  return (group, context) =>
    Array.fromAsync(projection.slices, async ({ index, estimator }, position): Promise<Channel> => {
      const events = mixturesByGroup.get(group)?.find(({ slice }) => slice === index)?.events;
      const chunks = events
        ? projectChunks(estimator.projected!.projection, events, { classes: model.classes, registry }, context)
        : [];
      const data = mixtures && (await eventChannels[position].fillMixture(chunks, isTotalUsed));
      return { ...eventChannels[position].channel, slice: headings[index].slice, data };
    });
}

/**
 * Builds the binned likelihood of each projection and value of `by`. It goes to `onWorkspace`, and its tests go to the
 * nominal `results`. Without `mixtures` the tests have only expected values.
 */
export async function testMixtures(
  model: Model,
  mixtures: readonly NamedMixture[] | undefined,
  results: readonly Result[],
  environment: Environment,
): Promise<Result[]> {
  const { hypothesisTest } = model.inferenceOptions;
  const design = createDesign(model.inferenceOptions, model.classes);
  const stage = environment.context.stage(hypothesisTest ? "Testing" : "Building the workspace");
  const updated = [...results];
  const nominal = [...results.entries()].filter(([, { error, variation }]) => !error && variation === undefined);
  let doneCount = 0;
  for (const projection of listProjections(model)) {
    const own = nominal.filter(([, { estimator }]) => projection.estimators.includes(estimator));
    const obstacle = findObstacle(projection, getAlternativeNames(model.pipeline));
    if (obstacle !== undefined) {
      for (const [index, result] of own) updated[index] = addOutcome(result, describeMissingModel(obstacle));
      continue;
    }
    const fillChannels = createChannelFiller(model, projection, design, mixtures, environment);
    for (const [group, entries] of Map.groupBy(own, ([, result]) => result.group)) {
      const channels = await fillChannels(group, stage.span(doneCount / nominal.length, doneCount / nominal.length));
      for (const estimator of environment.onWorkspace ? projection.estimators : [])
        await environment.onWorkspace!(buildWorkspace(design, channels), {
          estimator,
          ...(group !== undefined && { group }),
        });
      const tester = hypothesisTest && new ChannelTester(design, channels, hypothesisTest);
      for (const [index, result] of entries) {
        const context = stage.span(doneCount / nominal.length, ++doneCount / nominal.length);
        const estimate = mixtures ? result : addExpectedYields(result, channels, design);
        updated[index] = tester ? addOutcome(estimate, await tester.test(result.slice, context)) : estimate;
      }
    }
  }
  return updated;
}

function addExpectedYields(heading: ResultHeading, channels: readonly Channel[], design: WorkspaceDesign): Estimate {
  const channel = channels.find(({ slice }) => slice === heading.slice)!;
  const yields = resolveYieldPriors(channel, design, design.signalIndex).map(({ value }) => value);
  const message =
    "The pipeline has no mixture, so these are the expected values without signal. A class's yield is that of " +
    '"constrainedYields", or else its sum of training weights.';
  const warnings = [{ code: "expected-only", message }];
  return { ...heading, events: Math.round(sum(yields)), fractions: normalised(yields), yields, warnings };
}

/** The expected values of the pipeline's test, for each slice and estimator, from the training sample alone. */
export async function forecastTests(model: Model, environment: Environment): Promise<Result[]> {
  const placeholders = createSliceHeadings(model.preprocessing.slices).flatMap(({ slice, sliceRange }, index) =>
    model.slices[index].map(({ name, trainedStates: [{ error }] }): Result => {
      const range = sliceRange?.map(encodeJsonNumber) as ResultHeading["sliceRange"];
      const heading = { estimator: name, ...(range && { slice, sliceRange: range }), events: 0, warnings: [] };
      return error ? { ...heading, error } : { ...heading, fractions: [] };
    }),
  );
  return (await testMixtures(model, undefined, placeholders, environment)).map((result) => {
    if (result.error || result.hypothesisTest) return { ...result, warnings: [...model.warnings, ...result.warnings] };
    const { fractions: _fractions, yields: _yields, warnings, ...heading } = result;
    return { ...heading, error: warnings.at(-1)!, warnings: model.warnings };
  });
}
