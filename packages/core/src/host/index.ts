// What the packages that run components need of core. It is not for plugins, and may change in any release.
export { isSurelyFinite } from "../data/arrays.ts";
export { findNonPlainValue, isPlainData } from "../data/plain-data.ts";
export { copyChunk, selectColumns, takeRows } from "../data/samples.ts";
export { computeHistogramTotal, type MixtureTotal } from "../data/totals.ts";
export { formatKeyPath } from "../errors.ts";
export { Estimation, type TrainedState, Training } from "../estimation/estimators.ts";
export { loadFitter } from "../estimation/fitters.ts";
export { findClosestMatch } from "../message-formatting.ts";
export { projectChunks, projectMixture } from "../projection/project-mixture.ts";
export {
  getProjectorColumns,
  loadProjection,
  projectLeavingOut,
  projectTraining,
  reweigh,
} from "../projection/projectors.ts";
export { getSlotChoice, resolveChoice, SLOTS } from "../registry/choice.ts";
export { type ComponentRef, wrapComponentError } from "../registry/error-context.ts";
export { loadPlugins } from "../registry/load.ts";
export { type Batch, createBatchRunner, getPluginModules, loadRegistry } from "../registry/worker-registry.ts";
export { PART_KINDS } from "../registry/registry.ts";
export { describeFailure, isEmptySlice, isFailure } from "../results.ts";
export { readAddressSpaceBudget } from "../runtime/address-space.ts";
export { type ContextSettings, createContext } from "../runtime/context.ts";
export { mapAdaptively, type WorkerStrategy } from "../runtime/map-adaptively.ts";
export { Pool } from "../runtime/pool.ts";
export { deserialise, serialise } from "../runtime/serialisation.ts";
export { replayBlocks, Spool } from "../runtime/spool.ts";
export { startThreads } from "../runtime/start-threads.ts";
export { readStoredChunks, type StoredChunk, StoredChunks } from "../runtime/stored-chunks.ts";
export { describeValue, isRecord, validate, validateOptions } from "../validation/validate.ts";
export { VERSION } from "../version.ts";
