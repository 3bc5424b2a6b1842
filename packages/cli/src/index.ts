export * from "@mixfit/core";
export { formatResults, runReport, studyReport, type Report } from "@mixfit/report";
export { loadModel, saveModel } from "./files/model.ts";
export { withPipelineFile } from "./files/pipeline.ts";
export { writeReport } from "./files/report.ts";
export {
  apply,
  check,
  estimate,
  features,
  fit,
  list,
  run,
  train,
  type EstimateOptions,
  type Settings,
} from "./library.ts";
export { registry } from "./registry.ts";
export { jsonSchema, type JsonSchema } from "./schema/index.ts";
export { checkStudy, study, work, type StudyOptions, type WorkOptions } from "./study.ts";
export type { StudyCheckReport, StudyInput, StudySummary, TrialRows } from "@mixfit/study";
