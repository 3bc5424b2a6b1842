import type { WorkerSettings } from "./queue/worker.ts";

export type { Trial } from "./jobs/job.ts";
export type { TrialRows, TrialSink } from "./measures/cell.ts";
export { studySchema, type StudyInput } from "./plan/schema.ts";
export { checkStudy, study, type StudyCheckReport, type StudySettings } from "./study.ts";
export type * from "./measures/summary.ts";
export type { WorkerSettings };

/** Takes jobs from a queue until its signal aborts. */
export async function work(settings: WorkerSettings): Promise<void> {
  // The queue's libraries are slow to load, and a local study needs none of them.
  return (await import("./queue/worker.ts")).work(settings);
}
