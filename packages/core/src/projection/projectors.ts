import type { Context } from "../contracts/context.ts";
import type { Choice, HeldOut, HoldOutProjector, Projection, Projector, Reweighing } from "../contracts/method.ts";
import type { Options, Plugin } from "../contracts/plugin.ts";
import type { Categories, LabelledSample, Posteriors, ProjectedTraining, Sample } from "../contracts/sample.ts";
import type { Registry } from "../registry/registry.ts";
import { createStateMigration, getStateVersion } from "../registry/state-versions.ts";
import { validateDetails } from "../validation/validate-fit.ts";
import { selectColumns } from "../data/samples.ts";
import { decodeOneHot, getCategories } from "../data/categories.ts";
import { addOneHotEncoding } from "./one-hot.ts";
import { crossFit } from "./cross-fit.ts";
import { validatePosteriors, TRAIN_FOLD_TASK } from "./fold-task.ts";
import { chooseFoldCount } from "./folds.ts";

/** Adapts a `Projector` to a `HoldOutProjector` by cross-fitting. Its model is the list of the folds' models. */
function createCrossFittedProjector(
  projector: Projector<Options, unknown>,
  plugin: Plugin,
  use: string,
): HoldOutProjector<Options, readonly unknown[]> {
  return {
    acceptsCategories: projector.acceptsCategories,
    async holdOut(sample, options, context): Promise<HeldOut<readonly unknown[]>> {
      const { models, ...heldOut } = await crossFit(
        sample,
        {
          folds: projector.folds?.(sample, options) ?? chooseFoldCount(sample),
          task: TRAIN_FOLD_TASK,
          input: { plugin: context.threads > 1 ? (plugin.module ?? plugin) : plugin, choice: { use, options }, sample },
          inline: plugin.module === undefined,
        },
        context,
      );
      return { model: models, ...heldOut };
    },
    async project(models, events, context): Promise<Posteriors[]> {
      const copies = [];
      for (const model of models) copies.push(await projector.project(model, events, context));
      return copies;
    },
  };
}

type AnyProjector = HoldOutProjector<Options, unknown>;

async function loadProjector(
  registry: Registry,
  use: string,
  categories: Categories | undefined,
): Promise<{ projector: AnyProjector; isCrossFitted: boolean }> {
  const { part, plugin } = registry.find("projector", use);
  const loaded = await part.load();
  const projector: AnyProjector = "holdOut" in loaded ? loaded : createCrossFittedProjector(loaded, plugin, use);
  return { projector: addOneHotEncoding(projector, categories), isCrossFitted: projector !== loaded };
}

/** The projector of a trained projection, and its model in the state version that this projector reads. */
export function loadProjection(
  { projector: { use }, model, stateVersion, categories }: Projection,
  registry: Registry,
): Promise<{ projector: AnyProjector; model: unknown }> {
  return registry.runWithErrorContext("projector", use, async () => {
    const { projector, isCrossFitted } = await loadProjector(registry, use, categories);
    const migrateState = createStateMigration(registry, "projector", use, stateVersion);
    if (!migrateState) return { projector, model };
    return {
      projector,
      model: await (isCrossFitted ? Array.fromAsync(model as unknown[], migrateState) : migrateState(model)),
    };
  });
}

/** The columns that a projector reads in place of the pipeline's features, if it names any. */
export function getProjectorColumns(registry: Registry, { use, options }: Choice): readonly string[] | undefined {
  return registry.find("projector", use).part.columns?.(options);
}

/** Trains `projector` on the columns `features` of `sample`, and returns it with the sample's held-out posteriors. */
export function projectTraining(
  projector: Choice,
  sample: LabelledSample,
  features: readonly string[],
  registry: Registry,
  context: Context,
): Promise<{ projection: Projection; training: ProjectedTraining }> {
  return registry.runWithErrorContext("projector", projector.use, async () => {
    const { size, classes, labels, weights, groups } = sample;
    const selected = selectColumns(sample, features);
    const categories = getCategories(selected);
    const { projector: loaded } = await loadProjector(registry, projector.use, categories);
    const stateVersion = getStateVersion(registry, "projector", projector.use);
    const { model, folds, priors, posteriors, details } = await loaded.holdOut(selected, projector.options, context);
    if (details) validateDetails(details, classes.length);
    return {
      projection: {
        projector,
        features,
        model,
        stateVersion,
        ...(categories && { categories }),
        ...(details && { details }),
      },
      training: {
        size,
        classes,
        labels,
        weights,
        groups,
        folds,
        priors: priors ?? classes.map(() => 1 / classes.length),
        posteriors: validatePosteriors(posteriors, size, classes.length),
      },
    };
  });
}

/** Projects each event without the training row that `leftOutRows` gives for it. `undefined` if the projector cannot. */
export function projectLeavingOut(
  projection: Projection,
  events: Sample,
  leftOutRows: Int32Array,
  classCount: number,
  registry: Registry,
  context: Context,
): Promise<Posteriors | undefined> {
  return registry.runWithErrorContext("projector", projection.projector.use, async () => {
    const { projector, model } = await loadProjection(projection, registry);
    if (!projector.projectLeavingOut) return undefined;
    const posteriors = await projector.projectLeavingOut(
      model,
      selectColumns(events, projection.features),
      leftOutRows,
      context,
    );
    return validatePosteriors(posteriors, events.size, classCount);
  });
}

/** Calls the projector's `reweigh`. Returns false if it has none. */
export function reweigh(
  projection: Projection,
  request: Reweighing,
  registry: Registry,
  context: Context,
): Promise<boolean> {
  return registry.runWithErrorContext("projector", projection.projector.use, async () => {
    const { projector, model } = await loadProjection(projection, registry);
    // An estimator that takes only numbers has its mixture one-hot encoded.
    const { features, categories = new Map() } = projection;
    const events = request.events && selectColumns(decodeOneHot(request.events, categories), features);
    await projector.reweigh?.(model, { ...request, events }, context);
    return projector.reweigh !== undefined;
  });
}
