// What the packages study, report and cli use. Users import `mixfit`, which exports part of it.
export { checkProjectorClasses } from "./config/check-estimators.ts";
export { type ComponentDescription, describeComponents } from "./config/describe.ts";
export { type InferenceOptions, inferenceOptionsSchema, resolveInferenceOptions } from "./config/inference-options.ts";
export { setKey } from "./config/keys.ts";
export {
  type EstimatorConfig,
  listCandidates,
  modelSelectionSchema,
  resolveEstimator,
} from "./config/model-selection.ts";
export { createSamplingSchema, type ProtocolConfig, resolveProtocol, type Sampling } from "./config/protocol.ts";
export { type AxisOptions, getAxisOptions, type PlotOptions } from "./config/plot-options.ts";
export { recordChoice, recordPlugins } from "./config/record.ts";
export { resolvePipeline } from "./config/resolve.ts";
export {
  type ChoiceInput,
  classSchema,
  closureSchema,
  type Columns,
  createOrderedMapSchema,
  type MixtureInput,
  mixtureSchema,
  type PipelineInput,
  pipelineSchema,
  trainingSchema,
  variationSchema,
} from "./config/schema.ts";
export { type RunSettings, validateThreadCount } from "./config/settings.ts";
export { checkClasses } from "./input/classes.ts";
export { EventPool, removeLabels, resolveClassFractions, splitRows } from "./input/closure.ts";
export { type CountsInput, resolveCounts } from "./input/counts.ts";
export { isWorkspace, type JsonDocument, locateJsonError } from "./input/json-document.ts";
export { findFiles, rejectOverwrite } from "./input/tables/files.ts";
export { sharePipeCopies } from "./input/tables/streams.ts";
export { type Header, readHeader } from "./input/tables/header.ts";
export { decodeModel, encodeModel, MAX_MODEL_MEGABYTES } from "./model/file-format.ts";
export type { Model } from "./model/model.ts";
export { discardStagedFiles, FileTransaction, watchOrphanedFiles, writeAtomically } from "./output/atomic.ts";
export { apply, type ApplySettings, getMixtureKeys } from "./run/apply.ts";
export { type FeatureReport, features, type ForecastInput } from "./run/features.ts";
export { type BinTableInput, fit, type FitInput } from "./run/fit.ts";
export { fitWorkspace, type WorkspaceFitInput } from "./run/fit-workspace.ts";
export type { EventRows } from "./run/per-event.ts";
export { check, type CheckReport, run, runWithTraining, train } from "./run/run.ts";
export { createSliceOptions, type NuisanceModel } from "./nuisance/context.ts";
export { buildNuisanceModel } from "./nuisance/load.ts";
export { type PackedNuisances, packNuisances, unpackNuisances } from "./nuisance/packing.ts";
export { addMixtureScores } from "./nuisance/project.ts";
export { drawVariedPool } from "./nuisance/toys.ts";
export type { TrainedEstimator } from "./model/model.ts";
export { createFitFunction } from "./run/estimate-together.ts";
export { trainSlice } from "./run/train.ts";
export type { Loaded } from "./run/run.ts";
export { listSampleIds, readSampleFiles, readTrueFractions, rejectOverlap } from "./run/test-samples.ts";
export { type LoadedMeasure, type LoadedProtocol, loadMeasure, loadProtocol } from "./trials/components.ts";
