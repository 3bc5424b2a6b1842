import { join } from "node:path";
import { isInputError, getErrorMessage, type ResultDocument } from "@mixfit/core";
import { isFailure } from "@mixfit/core/host";
import { type ApplySettings, type FileTransaction, sharePipeCopies } from "@mixfit/pipeline";
import { formatDrawsCsv, formatNotices, formatResults, escapeControlCharacters, runReport } from "@mixfit/report";
import { createEventWriter, validateEventFileName } from "../files/events.ts";
import { WorkspaceExport } from "../files/exported-workspaces.ts";
import { formatJson, prepareOutput } from "../files/output.ts";
import { prepareReport, stageReport } from "../files/report.ts";
import { ProgressDisplay } from "./progress.ts";
import { getSignalExitCode, terminationSignal, trapSignals, writeOutputs } from "./signals.ts";

type Settings = Partial<ApplySettings>;

export interface Flags {
  readonly json?: boolean;
  readonly out?: string;
  readonly "per-event"?: string;
  readonly "export-workspace"?: string;
  readonly set?: readonly string[];
  readonly plugin?: readonly string[];
  readonly threads?: number;
  readonly quiet?: boolean;
}

export const EXIT = { failed: 1, wrongInput: 2 } as const;

/** Runs long work with progress, and lets Ctrl-C stop it. */
export async function runWithProgress<Value>(
  flags: Flags,
  work: (settings: Settings) => Promise<Value>,
): Promise<Value> {
  trapSignals(["SIGINT"]);
  sharePipeCopies();
  using progress = new ProgressDisplay();
  return await work({
    threads: flags.threads,
    signal: terminationSignal,
    onProgress: flags.quiet ? undefined : progress.showProgress,
  });
}

/** Runs `work`, prints its document with `format` or as JSON, and stages it as `name` under `--out`. */
export async function writeDocument<Document>(
  flags: Flags,
  name: string,
  format: (document: Document) => string,
  outputs: FileTransaction,
  work: (settings: Settings) => Promise<Document>,
): Promise<Document> {
  const file = flags.out === undefined ? undefined : join(flags.out, name);
  if (file) prepareOutput(file);
  const document = await runWithProgress(flags, work);
  process.stdout.write(flags.json ? formatJson(document) : format(document));
  if (file) await outputs.write(file, formatJson(document));
  return document;
}

/**
 * Runs `work`, prints its results, and commits the files of `--out` and `--per-event`. A failed fit sets exit code 1.
 */
export async function runAndWriteResults(
  flags: Flags,
  work: (settings: Settings) => Promise<ResultDocument>,
): Promise<void> {
  const eventFile = flags["per-event"];
  if (eventFile !== undefined) {
    validateEventFileName(eventFile);
    prepareOutput(eventFile);
  }
  const { out } = flags;
  if (out !== undefined) prepareReport(out);
  const exportFile = flags["export-workspace"];
  const exported = exportFile === undefined ? undefined : new WorkspaceExport(exportFile);
  const shared = {
    plots: out !== undefined,
    outputs: [eventFile, exportFile].filter((file) => file !== undefined),
    onWorkspace: exported?.onWorkspace,
  };
  await writeOutputs(async (outputs) => {
    const document = await writeDocument(flags, "result.json", formatResults, outputs, (settings) =>
      eventFile === undefined
        ? work({ ...settings, ...shared })
        : outputs.stream(eventFile, async (write) => {
            const { writeRows, finish } = await createEventWriter(eventFile, write);
            const results = await work({ ...settings, ...shared, onEvents: writeRows });
            await finish();
            return results;
          }),
    );
    process.stderr.write(formatNotices(document));
    if (out !== undefined) await stageReport(await runReport(document), out, outputs);
    const draws = out !== undefined && formatDrawsCsv(document);
    if (draws) await outputs.write(join(out, "draws.csv"), draws);
    if (exported && !(await exported.stage(outputs)))
      printError(
        new Error(
          "--export-workspace: nothing was written. It needs a fit of class templates, or an estimator with a projector.",
        ),
      );
    if (document.results.some(isFailure)) process.exitCode = EXIT.failed;
  });
}

/** Prints the message of `error`, with no stack trace, and sets the exit code. */
export function printError(error: unknown): void {
  const signalExitCode = getSignalExitCode();
  process.stderr.write(
    signalExitCode
      ? "Stopped. No result was written.\n"
      : `error: ${escapeControlCharacters(getErrorMessage(error))}\n`,
  );
  process.exitCode = signalExitCode ?? (isInputError(error) ? EXIT.wrongInput : EXIT.failed);
}
