import type { Choice, Context, FeatureChoice, ProjectedTraining, TrainContext } from "@mixfit/core";
import { Training, VERSION } from "@mixfit/core/host";
import { computeEfficiencies } from "../analysis/efficiency.ts";
import { invertRows } from "../analysis/variations/matching.ts";
import { projectVariation, reweighVariation } from "../analysis/variations/templates.ts";
import { canProfile } from "../config/check-estimators.ts";
import { getInferenceOptions } from "../config/inference-options.ts";
import type { Pipeline } from "../config/resolve.ts";
import type { Environment } from "../config/settings.ts";
import { addPreselectionGroups } from "../input/duplicates/preselection-groups.ts";
import { createSliceHeadings } from "../input/events/slices.ts";
import type { TrainingEvents } from "../input/events/training.ts";
import { UNMATCHED } from "../input/matching/match-rows.ts";
import type { Model, PropagationNode, TrainedEstimator, TrainedVariant, VariedProjection } from "../model/model.ts";
import { buildCompleteSample, listPropagationNodes } from "../nuisance/complete-sample.ts";
import { buildNuisanceModel } from "../nuisance/load.ts";
import { type NuisanceProjection, projectNuisances } from "../nuisance/project.ts";
import type { VariedSample } from "../nuisance/sources.ts";
import { selectEstimator } from "../trials/select-estimator.ts";
import type { LoadedTraining } from "./load-training.ts";
import { type Partition, selectRows, type SliceRows } from "./partition.ts";

/** Trains every estimator in every slice. A variation reuses the nominal projection, and gets new templates. */
export async function trainModel(
  pipeline: Pipeline,
  training: LoadedTraining,
  { slices }: Partition,
  environment: Environment,
): Promise<Model> {
  const trained: TrainedEstimator[][] = [];
  for (const [index, rows] of slices.entries())
    trained.push(await trainSlice(pipeline, training, index, rows, environment));
  const plots = environment.plots ? await import("../analysis/plots/features.ts") : undefined;
  return {
    ...training.summary,
    version: VERSION,
    seed: pipeline.seed,
    inferenceOptions: getInferenceOptions(pipeline),
    slices: trained,
    nuisances: buildNuisanceModel(training.nuisances, training.nominal, slices.length),
    featureTemplates:
      plots &&
      slices.map((rows) =>
        plots.buildFeatureTemplates(selectRows(training.nominal.sample, rows.nominal), pipeline.plots),
      ),
  };
}

/** A callback that adds a varied sample's posteriors to `retained`, if there is such a list. */
const retainIn =
  (retained: VariedProjection[] | undefined, source: Omit<VariedProjection, "events">) =>
  ({ training: { size, labels, weights, groups, posteriors, nominalRows } }: { training: ProjectedTraining }): void =>
    void retained?.push({ ...source, events: { size, labels, weights, groups, posteriors, nominalRows } });

/** Trains each estimator on the `rows` of one slice, with its variations and nuisance parameters. Calls on the same rows may share projections through `sharedTraining`. */
export async function trainSlice(
  pipeline: Pick<Pipeline, "estimators" | "level"> &
    Partial<Pick<Pipeline, "slices" | "correctForCuts" | "hypothesisTest">>,
  loaded: Pick<LoadedTraining, "nominal" | "variations" | "nuisances"> & {
    readonly summary: { readonly features: Pick<FeatureChoice, "used"> };
  },
  slice: number,
  rows: SliceRows,
  { registry, context, onWorkspace }: Pick<Environment, "registry" | "context" | "onWorkspace">,
  sharedTraining?: Training,
): Promise<TrainedEstimator[]> {
  const { used } = loaded.summary.features;
  const createStage = (title: string): Context =>
    context.stage([title, createSliceHeadings(pipeline.slices)[slice].slice].filter(Boolean).join(", "));
  const getEfficiencies = (events: TrainingEvents): Pick<TrainedVariant, "efficiencies"> =>
    pipeline.correctForCuts ? { efficiencies: computeEfficiencies(addPreselectionGroups(events), slice) } : {};

  const sample = selectRows(loaded.nominal.sample, rows.nominal);
  const training = sharedTraining ?? new Training(sample, used, registry, createStage("Training"));
  const nominalSlice = {
    index: slice,
    sample,
    // Only varied events look up their nominal rows.
    sliceRows:
      loaded.variations.length + loaded.nuisances.length > 0
        ? invertRows(rows.nominal, loaded.nominal.sample.size)
        : new Int32Array(0),
    isHeldOut: rows.isHeldOut,
  };

  const extensions = new Map<string, Promise<NuisanceProjection>>();
  const extendProjection = (projector: Choice): Promise<NuisanceProjection> =>
    extensions.getOrInsertComputed(JSON.stringify(projector), async () =>
      projectNuisances(
        loaded.nuisances,
        nominalSlice,
        await training.project(projector),
        registry,
        createStage("Projecting the nuisance parameters"),
      ),
    );
  const profiledTraining = new Training(sample, used, registry, createStage("Training"), extendProjection);

  /** Trains on other events through the nominal projections, which are extended for the estimators that profile. */
  const createVariedTraining = (
    { sample: varied, nominalRows }: VariedSample,
    title: string,
    isProfiled: boolean,
  ): Training => {
    const stage = createStage(title);
    const project: TrainContext["project"] = async (projector) => {
      const nominal = { sample, ...(await training.project(projector)) };
      const projected = await projectVariation(varied, nominalRows, nominal, registry, stage);
      if (!isProfiled) return { projection: nominal.projection, training: projected };
      const { projection, extendVariation } = await extendProjection(projector);
      return { projection, training: extendVariation(projected, varied, nominalRows) };
    };
    return new Training(varied, used, registry, stage, project, (projection, request, progressContext) =>
      reweighVariation(varied, nominalRows, { sample, projection }, request, registry, progressContext),
    );
  };

  const estimators = [];
  for (const [name, written] of pipeline.estimators) {
    const { choice, ...selection } = await selectEstimator(
      written,
      { sample, features: used, level: pipeline.level, registry },
      createStage("Selecting options"),
      ["estimators", name],
    );
    const isProfiled = loaded.nuisances.length > 0 && (await canProfile(choice, registry));
    let projected: TrainedEstimator["projected"];
    const nominal: TrainedVariant = {
      ...(await (isProfiled ? profiledTraining : training).trainEstimator(
        choice,
        ({ projection, training: heldOut }) => (projected = { projection, training: heldOut }),
      )),
      ...getEfficiencies(loaded.nominal),
    };
    estimators.push({
      name,
      choice,
      ...selection,
      trainedStates: [nominal],
      projected,
      isProfiled,
      propagation: [] as PropagationNode[],
      retained: (pipeline.hypothesisTest ?? onWorkspace) && ([] as VariedProjection[]),
    });
  }

  for (const [index, variation] of loaded.variations.entries()) {
    const varied = {
      sample: selectRows(variation.sample, rows.variations[index]),
      nominalRows: Int32Array.from(
        rows.variations[index],
        (row) => nominalSlice.sliceRows[variation.nominalRows[row]] ?? UNMATCHED,
      ),
    };
    const trainings = [false, true].map((isProfiled) =>
      createVariedTraining(varied, `Projecting the variation ${variation.name}`, isProfiled),
    );
    for (const { choice, trainedStates, isProfiled, retained } of estimators)
      trainedStates.push({
        variation: variation.name,
        ...(await trainings[Number(isProfiled)].trainEstimator(
          choice,
          retainIn(retained, { variation: variation.name }),
        )),
        ...getEfficiencies(variation),
      });
  }

  const propagating = estimators.filter(({ isProfiled }) => !isProfiled);
  for (const [parameterIndex, source] of propagating.length > 0 ? loaded.nuisances.entries() : []) {
    for (const value of listPropagationNodes(source)) {
      const title = `Projecting ${source.parameter.name} = ${value}`;
      const varied = createVariedTraining(await buildCompleteSample(source, value, nominalSlice), title, false);
      for (const { choice, propagation, retained } of propagating)
        propagation.push({
          parameterIndex,
          value,
          ...(await varied.trainEstimator(choice, retainIn(retained, { parameterIndex, value }))),
        });
    }
  }
  return estimators.map(({ isProfiled: _isProfiled, propagation, retained, ...estimator }) => ({
    ...estimator,
    ...(retained && estimator.projected && { projected: { ...estimator.projected, varied: retained } }),
    ...(propagation.length > 0 && { propagation }),
  }));
}
