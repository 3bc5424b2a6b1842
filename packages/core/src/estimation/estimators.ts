import type { Context } from "../contracts/context.ts";
import type { Choice, EstimateContext, FitContext, Projection, TrainContext } from "../contracts/method.ts";
import type { Fit } from "../contracts/result.ts";
import type { Notice } from "../contracts/notice.ts";
import type { Categories, LabelledSample, Mixture, ProjectedMixture } from "../contracts/sample.ts";
import { encodeOneHot, getCategories } from "../data/categories.ts";
import { mapChunks, selectColumns } from "../data/samples.ts";
import { computeMixtureTotal, type MixtureTotal } from "../data/totals.ts";
import { FitError } from "../errors.ts";
import { projectMixture } from "../projection/project-mixture.ts";
import { getProjectorColumns, projectTraining, reweigh } from "../projection/projectors.ts";
import type { Registry } from "../registry/registry.ts";
import { createStateMigration, getStateVersion } from "../registry/state-versions.ts";
import { describeFailure } from "../results.ts";
import { Spool } from "../runtime/spool.ts";
import { validateFit } from "../validation/validate-fit.ts";
import { loadFitter } from "./fitters.ts";

/** What an estimator learned from one training sample. */
export interface TrainedState {
  readonly model?: unknown;
  /** The estimator's `stateVersion` at training. Default: 1. */
  readonly stateVersion?: number;
  /** The same for each fitter that it loaded in training, by name. Without the map, each is 1. */
  readonly fitterStateVersions?: ReadonlyMap<string, number>;
  /** The dictionaries with which its features were one-hot encoded. */
  readonly categories?: Categories;
  /** Why it could not be trained. */
  readonly error?: Notice;
}

type Project = TrainContext["project"];

/** Trains any number of estimators on one sample. Those with the same projector share its training. */
export class Training {
  readonly project: Project;
  readonly #sample: LabelledSample;
  readonly #features: readonly string[];
  readonly #registry: Registry;
  readonly #context: Context;
  readonly #reweigh: TrainContext["reweigh"];

  /** `project` and `reweighFixed` replace the training of a projector, where the projection is already fixed. */
  constructor(
    sample: LabelledSample,
    features: readonly string[],
    registry: Registry,
    context: Context,
    project?: Project,
    reweighFixed?: TrainContext["reweigh"],
  ) {
    const trainProjector: Project = (choice) =>
      projectTraining(
        choice,
        sample,
        getProjectorColumns(registry, choice) ?? choice.features ?? features,
        registry,
        context,
      );
    // For one sample and seed, the resolved options identify a projection.
    const projections = new Map<string, ReturnType<Project>>();
    this.project = (choice): ReturnType<Project> =>
      projections.getOrInsertComputed(JSON.stringify(choice), () => (project ?? trainProjector)(choice));
    this.#sample = sample;
    this.#features = features;
    this.#registry = registry;
    this.#context = context;
    this.#reweigh =
      reweighFixed ??
      ((projection, request, callContext): Promise<boolean> => reweigh(projection, request, registry, callContext));
  }

  /** `onProjection` is called with each projection that the estimator requests. */
  async trainEstimator(
    choice: Choice,
    onProjection?: (projected: Awaited<ReturnType<Project>>) => void,
  ): Promise<TrainedState> {
    const project: Project = async (projector) => {
      const projected = await this.project({ ...projector, ...(choice.features && { features: choice.features }) });
      onProjection?.(projected);
      return projected;
    };
    const fitterStateVersions = new Map<string, number>();
    const context: TrainContext = {
      ...this.#context,
      project,
      reweigh: this.#reweigh,
      fitter: (fitter) => {
        fitterStateVersions.set(fitter.use, getStateVersion(this.#registry, "fitter", fitter.use));
        return loadFitter(this.#registry, fitter);
      },
    };
    try {
      const trained = await this.#registry.runWithErrorContext("estimator", choice.use, async () => {
        const estimator = await this.#registry.find("estimator", choice.use).part.load();
        const sample = selectColumns(this.#sample, choice.features ?? this.#features);
        const categories = estimator.acceptsCategories ? undefined : getCategories(sample);
        const events = categories ? encodeOneHot(sample, categories) : sample;
        return { model: await estimator.train(events, choice.options, context), ...(categories && { categories }) };
      });
      return {
        ...trained,
        stateVersion: getStateVersion(this.#registry, "estimator", choice.use),
        fitterStateVersions,
      };
    } catch (error) {
      return { error: await describeFailure(error, context) };
    }
  }
}

/** Estimates one mixture with any number of estimators. Those with the same projection share it. */
export class Estimation implements Disposable {
  readonly context: EstimateContext;
  readonly total: MixtureTotal;
  readonly #spool = new Spool();
  readonly #mixture: Mixture;
  readonly #features: readonly string[];
  readonly #registry: Registry;

  constructor(
    events: Mixture,
    features: readonly string[],
    registry: Registry,
    context: FitContext,
    extend?: (projection: Projection, events: Mixture, projected: ProjectedMixture) => ProjectedMixture,
  ) {
    const projections = new Map<string, ReturnType<EstimateContext["project"]>>();
    const resources = { classes: context.classes, registry, spool: this.#spool };
    const project: EstimateContext["project"] = async (projection) => {
      const projected = await projections.getOrInsertComputed(JSON.stringify(projection.projector), () =>
        projectMixture(projection, events, resources, context.span(0, 0.5)),
      );
      return extend?.(projection, events, projected) ?? projected;
    };
    this.context = {
      ...context,
      fitter: (choice): ReturnType<EstimateContext["fitter"]> => loadFitter(registry, choice),
      project,
      reweigh: (projection, request, callContext): Promise<boolean> =>
        reweigh(projection, request, registry, callContext),
    };
    this.#mixture = events;
    this.#features = features;
    this.#registry = registry;
    this.total = computeMixtureTotal(events);
  }

  /** Runs one trained estimator on the mixture. Throws a `FitError` if the fit has no solution. */
  estimate(
    choice: Choice,
    { model, stateVersion, fitterStateVersions, categories, error }: TrainedState,
    changes?: Partial<FitContext>,
  ): Promise<Fit> {
    return this.#registry.runWithErrorContext("estimator", choice.use, async () => {
      if (error) throw new FitError(error.code, error.message);
      if (this.#mixture.size === 0) throw new FitError("no-events", "The mixture has no events in this slice.");
      if (!(this.total.weight > 0))
        throw new FitError("no-weight", `The mixture's weights sum to ${this.total.weight}. The sum must be positive.`);
      const estimator = await this.#registry.find("estimator", choice.use).part.load();
      const migrateState = createStateMigration(this.#registry, "estimator", choice.use, stateVersion);
      const context: EstimateContext = {
        ...this.context,
        ...changes,
        fitter: (fitter) =>
          loadFitter(this.#registry, fitter, fitterStateVersions ? fitterStateVersions.get(fitter.use) : 1),
      };
      const state = migrateState ? await migrateState(model) : model;
      const mixture = mapChunks(this.#mixture, (chunk) => {
        const selected = selectColumns(chunk, choice.features ?? this.#features);
        return categories ? encodeOneHot(selected, categories) : selected;
      });
      return validateFit(await estimator.estimate(state, mixture, choice.options, context), context.classes.length);
    });
  }

  [Symbol.dispose](): void {
    this.#spool[Symbol.dispose]();
  }
}
