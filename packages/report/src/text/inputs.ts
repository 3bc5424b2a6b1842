import type { FeatureChoice, SelectionReport } from "@mixfit/core";
import { escapeControlCharacters } from "../formatting/escape.ts";
import { createSelectionRows } from "../tables/selection.ts";
import { alignColumns, indentLines } from "./layout.ts";

const MAX_NAMES = 40;

/** A line for the features used, and one for the columns left out. */
export function formatFeatureLines({ used, leftOut }: FeatureChoice): string[] {
  const formatNames = (title: string, names: readonly string[]): string[] => {
    const suffix = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : "";
    return names.length > 0
      ? [escapeControlCharacters(`${title}: ${names.slice(0, MAX_NAMES).join(", ")}${suffix}`)]
      : [];
  };
  return [
    ...formatNames("features", used),
    ...formatNames(
      "left out",
      leftOut.map(({ column, reason }) => `${column || "unnamed column"} (${reason})`),
    ),
  ];
}

/** The table of event counts through the slices and cuts. */
export const formatSelectionLines = (selection: SelectionReport, classes: readonly string[]): string[] => [
  "selection",
  ...indentLines(alignColumns(createSelectionRows(selection, classes))),
];
