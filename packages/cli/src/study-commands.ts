import { formatCount, InputError } from "@mixfit/core";
import { formatInputs, escapeControlCharacters, formatStudyText } from "@mixfit/report";
import type { StudyCheckReport, StudyInput } from "@mixfit/study";
import { formatJson } from "./files/output.ts";
import { withPipelineFile } from "./files/pipeline.ts";
import { EXIT, runWithProgress, type Flags } from "./terminal/run-command.ts";
import { TERMINATION_SIGNALS, trapSignals } from "./terminal/signals.ts";
import * as library from "./study.ts";

/** A plugin on this thread can end the process, which must not give the exit code 0. */
function reportEarlyExit(): void {
  process.stderr.write(
    "error: The study ended early: a plugin called process.exit(), or returned a promise that never settled.\n",
  );
  process.exitCode = EXIT.failed;
}

/** `mixfit study`. The exit code is 1 if every trial failed. */
export async function handleStudy(file: string, out: string, queue: string | undefined, flags: Flags): Promise<void> {
  // The cache is written throughout, and a queue holds jobs to withdraw.
  trapSignals(TERMINATION_SIGNALS);
  process.once("exit", reportEarlyExit);
  const summary = await runWithProgress(flags, (settings) =>
    withPipelineFile(
      file,
      (input: StudyInput, { folder }) => {
        if ("training" in input && !("data" in input))
          throw new InputError(
            `${file} is a pipeline, not a study. Run it with "mixfit run", or give a study's "data".`,
          );
        return library.study(input, { ...settings, folder, out, queue, studyFile: file });
      },
      flags.set,
    ),
  ).finally(() => process.off("exit", reportEarlyExit));
  process.stdout.write(flags.json ? formatJson(summary) : formatStudyText(summary));
  if (summary.cells.some(({ estimators }) => estimators.some(({ failed, trials }) => failed < trials))) return;
  process.stderr.write("error: Every trial failed.\n");
  process.exitCode = EXIT.failed;
}

/** The text that `mixfit check` prints for a study. */
export function formatStudyCheck({ data, trials }: StudyCheckReport): string {
  const dataSets = data.map(({ name, ...report }) => formatInputs(name, { ...report, mixtures: 0 }));
  return [`The study and its input are valid. It has ${formatCount(trials, "trial")}.\n`, ...dataSets].join("\n");
}

/** `mixfit worker`: runs jobs from `queue` until a termination signal arrives. */
export async function handleWorker(queue: string, { plugin: plugins, threads, quiet }: Flags): Promise<void> {
  const controller = new AbortController();
  for (const name of TERMINATION_SIGNALS) process.once(name, () => controller.abort());
  const onLog = (message: string): void => void process.stderr.write(`${escapeControlCharacters(message)}\n`);
  await library.work({ queue, plugins, threads, signal: controller.signal, onLog: quiet ? undefined : onLog });
}
