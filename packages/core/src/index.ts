// What a plugin may use. The built-in components use nothing else.
// docs/plugins.md describes these exports, and test/exports.test.ts pins them.
export { z } from "zod";
export type { Awaitable, Context, ParallelOptions, Purpose, Random, Task } from "./contracts/context.ts";
export type {
  Choice,
  Constraint,
  EstimateContext,
  Estimator,
  FitContext,
  Fitter,
  HeldOut,
  HoldOutProjector,
  Minimiser,
  ObjectiveFitter,
  Projection,
  Projector,
  Reweighing,
  TrainContext,
  WeightSets,
} from "./contracts/method.ts";
export type {
  ClassVariation,
  FittedParameters,
  NuisanceContext,
  NuisanceParameter,
  ScoreDirection,
  TrainingNuisances,
  VariedEvents,
} from "./contracts/nuisances.ts";
export type { Band, Discovery, HypothesisTestResult, ScanPoint } from "./contracts/hypothesis-test.ts";
export type { Notice } from "./contracts/notice.ts";
export type { WorkspaceChannel, WorkspaceParameter, WorkspaceSummary } from "./contracts/workspace.ts";
export type { Objective, ObjectiveValue, ParameterBlock, ProfileCorrection } from "./contracts/objective.ts";
export type { Axis, Plane, PlotDetails, ProfileScan, Stack } from "./contracts/plots.ts";
export {
  type Defaults,
  defineEstimator,
  defineFitter,
  defineGenerator,
  defineMeasure,
  definePlugin,
  defineProjector,
  defineProtocol,
  defineSource,
  type EstimatorPart,
  type FitterPart,
  type GeneratorPart,
  type MeasurePart,
  type Options,
  type Part,
  type PartKind,
  type PartKinds,
  type PartLists,
  type Plugin,
  type ProjectorPart,
  type ProtocolPart,
  type Slot,
  type SourcePart,
  type StateVersioning,
} from "./contracts/plugin.ts";
export type {
  Combination,
  Contour,
  Corrected,
  Covariance,
  Details,
  ErrorParts,
  Estimate,
  EventCounts,
  Failure,
  FeatureChoice,
  Fit,
  GoodnessOfFit,
  InputRecord,
  Interval,
  JsonNumber,
  LearningCurve,
  Matrix,
  Merged,
  Provenance,
  ParameterEstimate,
  Result,
  ResultDocument,
  ResultHeading,
  SelectionReport,
  TotalUncertainty,
  Uncertainty,
} from "./contracts/result.ts";
export type {
  Categories,
  Chunks,
  Counts,
  LabelledSample,
  Labels,
  Mixture,
  Posteriors,
  ProjectedChunk,
  ProjectedMixture,
  ProjectedTraining,
  Sample,
  Template,
} from "./contracts/sample.ts";
export type { Measure, MeasuredTrial, ModelSelection, Populations, Protocol, ProtocolData } from "./contracts/study.ts";
export type {
  ColumnInfo,
  Formula,
  Generator,
  Language,
  Selection,
  Source,
  SourceContext,
  SourceFile,
  Table,
  TableChunk,
  TextColumn,
} from "./contracts/table.ts";
export { createSharedArray, gather, groupRowsByCode, normalised, sortRowsByCode, sum } from "./data/arrays.ts";
export { listIndicatorCodes, OTHER_CATEGORY } from "./data/categories.ts";
export {
  countGroups,
  createChunks,
  gatherPosteriors,
  mapChunks,
  splitIntoChunks,
  sumClassWeights,
} from "./data/samples.ts";
export {
  FitError,
  getErrorMessage,
  ignoreFitError,
  InputError,
  isInputError,
  type KeyPath,
  ResourceError,
} from "./errors.ts";
export { computeBootstrapCovariance, computeResampledCovariance, type PreparedFitter } from "./estimation/bootstrap.ts";
export { LIMITS } from "./limits.ts";
export { formatCount, formatList, formatSuggestion, quote } from "./message-formatting.ts";
export { assignFolds, chooseFoldCount, splitAtFold } from "./projection/folds.ts";
export { projectAndFit } from "./projection/project-and-fit.ts";
export { Registry } from "./registry/registry.ts";
export type { Progress } from "./runtime/context.ts";
export { createRandom } from "./runtime/random.ts";
export { createNamedValuesSchema } from "./validation/named-values.ts";
