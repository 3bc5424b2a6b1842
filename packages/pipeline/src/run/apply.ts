import { extname } from "node:path";
import {
  formatList,
  InputError,
  isInputError,
  type Options,
  Registry,
  type Result,
  type ResultDocument,
} from "@mixfit/core";
import { getSlotChoice, SLOTS, Spool, validate, VERSION } from "@mixfit/core/host";
import { inferenceOptionsSchema } from "../config/inference-options.ts";
import { recordOrigin } from "../config/record.ts";
import { addMissingKey, resolveMixtureOrigin } from "../config/resolve.ts";
import type { MixtureInput } from "../config/schema.ts";
import { createEnvironment, type Environment, type RunSettings } from "../config/settings.ts";
import { createSliceHeadings } from "../input/events/slices.ts";
import { addDerivedColumns, replaceSentinels } from "../input/tables/formulas.ts";
import type { Model } from "../model/model.ts";
import { estimateMixtures } from "./estimate-mixtures.ts";
import { type LoadedMixtures, loadMixtures, openMixture } from "./load-mixture.ts";
import type { EventSink } from "./per-event.ts";

export interface ApplySettings extends RunSettings {
  /** Takes every mixture event's posteriors and sWeights, some rows at a time, once the fits are done. */
  readonly onEvents?: EventSink;
}

/** The keys that a model's pipeline gave its mixture, for another file. */
export function getMixtureKeys({ pipeline }: Model, file: string): Options {
  const {
    file: formerFile,
    generate: _generate,
    data: _data,
    weight,
    group,
    by,
    byFile,
    cuts,
    missing,
    ...formatKeys
  } = (pipeline.mixture ?? {}) as Options;
  const isSameFormat =
    formerFile !== undefined &&
    [formerFile].flat().every((name) => typeof name === "string" && extname(name) === extname(file));
  return {
    ...(isSameFormat && formatKeys),
    file,
    weight,
    group,
    by,
    missing,
    ...(byFile !== undefined && { byFile }),
    ...(cuts !== undefined && { cuts }),
  };
}

/**
 * Estimates a mixture with a trained model. A bare path is read with the keys of the pipeline's own
 * mixture. The registry must hold the plugins that trained the model.
 */
export async function apply(model: Model, mixture: MixtureInput, settings: ApplySettings): Promise<ResultDocument> {
  const { registry } = settings;
  const inferenceOptions = validate(inferenceOptionsSchema, model.inferenceOptions, []);
  requireComponents(model, registry);
  await using environment = createEnvironment(settings, model.seed, registry);
  using spool = new Spool();
  const origin = addMissingKey(
    resolveMixtureOrigin(typeof mixture === "string" ? getMixtureKeys(model, mixture) : mixture),
    model.preprocessing.missing,
  );
  const opened = await openMixture(origin, model.layout, environment);
  const inputs = await addDerivedColumns(opened.map(replaceSentinels), model.preprocessing.derive, registry, false);
  const pipeline = { ...model.pipeline, ...inferenceOptions, mixture: recordOrigin(inputs[0].origin) };
  const loaded = await loadMixtures(
    inputs,
    model,
    { spool, keepsRoutes: settings.onEvents !== undefined },
    environment,
  );
  return await applyModel({ ...model, inferenceOptions, pipeline }, loaded, environment, settings.onEvents);
}

function requireComponents({ slices, pipeline }: Model, registry: Registry): void {
  try {
    for (const { choice } of slices[0]) {
      for (const slot of SLOTS) {
        const part = getSlotChoice(registry, choice, slot);
        if (part) registry.find(slot, part.use);
      }
    }
  } catch (error) {
    if (!isInputError(error)) throw error;
    const plugins = formatList(pipeline.plugins as string[]);
    throw new InputError(
      `The model was trained with the plugins ${plugins}, and holds no code. Load each with --plugin. ${error.reason}`,
    );
  }
}

/** Fits each loaded mixture and builds the result document. `sink`, if any, then receives the per-event output. */
export async function applyModel(
  model: Model,
  loaded: LoadedMixtures,
  environment: Environment,
  sink?: EventSink,
): Promise<ResultDocument> {
  const { mixtures, warnings } = loaded;
  const plots = environment.plots ? await import("./plotter.ts") : undefined;
  const plotter = plots && new plots.Plotter(model, mixtures);
  const stage = environment.context.stage("Fitting");
  let results: Result[] = [];
  const seenSlices = new Set<number>();
  // A value of `by` need not occur in every slice.
  const nonEmpty = mixtures.filter(({ group, isFile, events }) => group === undefined || isFile || events.size > 0);
  let index = 0;
  for await (const mixtureResults of estimateMixtures(model, nonEmpty, environment.registry, stage, plotter)) {
    const { slice } = nonEmpty[index++];
    for (const result of mixtureResults) {
      const kept = seenSlices.has(slice) ? removeLearningCurves(result) : result;
      results.push({ ...kept, warnings: [...model.warnings, ...warnings, ...result.warnings] });
    }
    seenSlices.add(slice);
  }
  if (sink) await (await import("./per-event.ts")).writeEvents(model, { ...loaded, results }, sink, environment);
  if (model.inferenceOptions.hypothesisTest ?? environment.onWorkspace)
    results = await (await loadTests()).testMixtures(model, mixtures, results, environment);
  return buildDocument(model, results, loaded);
}

const loadTests = (): Promise<typeof import("../binned-likelihood/test-mixtures.ts")> =>
  import("../binned-likelihood/test-mixtures.ts");

/** The document of a blind analysis, which has the expected values of its hypothesis test and reads no mixture. */
export async function applyBlindly(model: Model, environment: Environment): Promise<ResultDocument> {
  return buildDocument(model, await (await loadTests()).forecastTests(model, environment), { records: [] });
}

function buildDocument(
  model: Model,
  results: readonly Result[],
  { records, counts }: Pick<LoadedMixtures, "records" | "counts">,
): ResultDocument {
  const { classes, seed, pipeline, features, inputs, selection } = model;
  const modelSelections = createSliceHeadings(model.preprocessing.slices).flatMap(({ slice }, sliceIndex) =>
    model.slices[sliceIndex].flatMap(({ name, modelSelection }) =>
      modelSelection ? { estimator: name, ...(slice !== undefined && { slice }), ...modelSelection } : [],
    ),
  );
  return {
    format: 1,
    classes,
    results,
    ...(selection && { selection: { training: selection, ...(counts && { mixture: counts }) } }),
    ...(modelSelections.length > 0 && { modelSelections }),
    provenance: { version: VERSION, seed, pipeline, inputs: [...inputs, ...records], features },
  };
}

/** Learning curves are the same for every group. */
function removeLearningCurves(result: Result): Result {
  if (result.error || !result.details) return result;
  const { learningCurves: _, ...details } = result.details;
  return { ...result, details };
}
