import { join } from "node:path";
import { FileTransaction, type RunSettings } from "@mixfit/pipeline";
import type { Plugin } from "@mixfit/core";
import { loadPlugins } from "@mixfit/core/host";
import {
  formatStudyLatex,
  formatStudyMarkdown,
  formatStudyText,
  studyReport,
  formatTrialsCsv,
  formatTrialsHeader,
} from "@mixfit/report";
import type { StudyCheckReport, StudyInput, StudySettings, StudySummary, WorkerSettings } from "@mixfit/study";
import { formatJson, prepareOutput } from "./files/output.ts";
import { PredictionFiles } from "./files/predictions.ts";
import { prepareReport, stageReport } from "./files/report.ts";
import { registry } from "./registry.ts";

export interface StudyOptions extends Partial<Omit<StudySettings, "cache">> {
  /** The directory for the results, and for the finished trials from which a study resumes. */
  readonly out: string;
}

/** Compares estimators on mixtures with known fractions, and writes the trials and their summary. */
export async function study(input: StudyInput, { out, onTrials, ...settings }: StudyOptions): Promise<StudySummary> {
  const trialsFile = join(out, "trials.csv");
  prepareOutput(trialsFile);
  prepareReport(out);
  const library = await import("@mixfit/study");
  let isFirst = true;
  const predictions = new PredictionFiles();
  using outputs = new FileTransaction();
  const summary = await outputs.stream(trialsFile, (write) =>
    library.study(input, {
      ...settings,
      registry: settings.registry ?? registry,
      cache: join(out, "cache"),
      outputs: [trialsFile],
      async onTrials(rows) {
        await write((isFirst ? formatTrialsHeader(rows) : "") + formatTrialsCsv(rows));
        isFirst = false;
        predictions.add(rows);
        await onTrials?.(rows);
      },
    }),
  );
  const files = {
    "study.json": formatJson,
    "study.txt": formatStudyText,
    "study.md": formatStudyMarkdown,
    "study.tex": formatStudyLatex,
  };
  for (const [name, format] of Object.entries(files)) await outputs.write(join(out, name), format(summary));
  await predictions.stage(out, outputs);
  await stageReport(await studyReport(summary), out, outputs);
  settings.signal?.throwIfAborted();
  outputs.commit();
  return summary;
}

/** Checks a study and reads all its data, but trains nothing. */
export async function checkStudy(input: StudyInput, settings: Partial<RunSettings> = {}): Promise<StudyCheckReport> {
  const library = await import("@mixfit/study");
  return library.checkStudy(input, { ...settings, registry: settings.registry ?? registry });
}

export interface WorkOptions extends Omit<WorkerSettings, "registry"> {
  /** Paths or package names. A worker runs no other code, whatever a job says. */
  readonly plugins?: readonly (string | Plugin)[];
}

/** Takes a study's jobs from a queue, until the signal aborts. */
export async function work({ plugins = [], ...settings }: WorkOptions): Promise<void> {
  const library = await import("@mixfit/study");
  return library.work({ ...settings, registry: await loadPlugins(registry, plugins, process.cwd()) });
}
