import { formatCount } from "@mixfit/core";
import type { CheckReport } from "@mixfit/pipeline";
import { escapeControlCharacters } from "../formatting/escape.ts";
import { formatFeatureLines, formatSelectionLines } from "./inputs.ts";
import { alignColumns, indentLines, joinParagraphs } from "./layout.ts";

/** What was read, under a headline. */
export function formatInputs(headline: string, report: Omit<CheckReport, "pipeline">): string {
  const { classes, inputs, features, mixtures, selection } = report;
  return joinParagraphs([
    [
      escapeControlCharacters(headline),
      ...indentLines(
        alignColumns(
          inputs.map(({ role, name, events }) => [role, name, formatCount(events, "event")]),
          2,
        ),
      ),
    ],
    selection ? formatSelectionLines(selection, classes) : [],
    [
      escapeControlCharacters(`classes: ${classes.join(", ")}`),
      ...(mixtures > 1 ? [`mixtures: ${mixtures}`] : []),
      ...formatFeatureLines(features),
    ],
  ]);
}
