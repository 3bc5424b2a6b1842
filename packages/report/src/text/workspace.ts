import { type Estimate, formatCount, sum, type WorkspaceSummary } from "@mixfit/core";
import { escapeControlCharacters } from "../formatting/escape.ts";
import {
  chooseDecimals,
  formatGoodnessOfFit,
  formatInterval,
  formatPercent,
  formatWithError,
} from "../formatting/numbers.ts";
import { createTestTable } from "../tables/hypothesis-test.ts";
import { createParameterTable, type Parameter } from "../tables/parameters.ts";
import { formatTable, indentLines, joinParagraphs } from "./layout.ts";

const MAX_CHANNEL_ROWS = 20;

function formatParameterOfInterest({ poi }: WorkspaceSummary, level: number | undefined): string[] {
  if (poi?.value === undefined) return [];
  const { name, value, error = 0, interval } = poi;
  const decimals = chooseDecimals([error]);
  const text = interval
    ? `${formatWithError(value, error, decimals)}, ${formatPercent(level!)} interval ${formatInterval(interval, decimals)}`
    : `${value} (fixed)`;
  return [escapeControlCharacters(`${name} = ${text}`)];
}

/** The parameters that are not fixed, by their impact on the parameter of interest. */
function formatParameters(parameters: readonly Parameter[], { poi }: WorkspaceSummary): string[] {
  const fitted = parameters.filter(({ name, state }) => name !== poi?.name && state !== "fixed");
  return fitted.length > 0 ? formatTable(createParameterTable(fitted, poi?.interval ? [poi.name] : [])) : [];
}

function formatChannels({ channels }: WorkspaceSummary): string[] {
  const shown = channels.slice(0, MAX_CHANNEL_ROWS);
  if (shown.length === 0) return [];
  const selection = shown.length < channels.length ? `, the first ${shown.length} of ${channels.length}` : "";
  return formatTable({
    caption: `events in each channel${selection}`,
    columns: [
      ["channel", shown.map(({ name }) => name)],
      ["bins", shown.map(({ observed }) => String(observed.length))],
      ["observed", shown.map(({ observed }) => String(Number(sum(observed).toFixed(2))))],
      ["fitted", shown.map(({ expected }) => sum(expected).toFixed(2))],
    ],
  });
}

function formatTitle({ measurement, isBlind, channels }: WorkspaceSummary, parameterCount: number): string {
  const counts = [
    formatCount(channels.length, "channel"),
    formatCount(sum(channels.map(({ observed }) => observed.length)), "bin"),
    formatCount(parameterCount, "parameter"),
  ];
  return escapeControlCharacters(`measurement ${measurement}: ${isBlind ? "blind" : counts.join(", ")}`);
}

/** A workspace's result: the parameter of interest, its test, the other parameters, and the channels. */
export function formatWorkspace(estimate: Estimate, workspace: WorkspaceSummary): string {
  const { parameters = [], level, goodnessOfFit, hypothesisTest } = estimate;
  const summary = [
    ...formatParameterOfInterest(workspace, level),
    ...(goodnessOfFit ? [`goodness of fit: ${formatGoodnessOfFit(goodnessOfFit)}`] : []),
  ];
  return joinParagraphs([
    [formatTitle(workspace, parameters.length), ...indentLines(summary)],
    hypothesisTest ? formatTable(createTestTable(hypothesisTest, workspace.poi!.name)) : [],
    formatParameters(parameters, workspace),
    formatChannels(workspace),
  ]);
}
