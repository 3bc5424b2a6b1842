import type { ResultDocument } from "@mixfit/core";
import { escapeControlCharacters } from "../formatting/escape.ts";
import { formatOptions } from "../formatting/options.ts";
import { alignColumns, indentLines } from "./layout.ts";

/** For each estimator with `select`, the validation scores of its candidates. */
export const formatModelSelections = (selections: ResultDocument["modelSelections"] = []): string[][] =>
  selections.map(({ estimator, slice, measure, selectedIndex, candidates }) => [
    escapeControlCharacters(
      `${[estimator, ...(slice ? [slice] : [])].join(", ")}: options selected on validation mixtures`,
    ),
    ...indentLines(
      alignColumns([
        ["candidate", measure, "failed", ""],
        ...candidates.map(({ options, mean, failed }, index) => [
          formatOptions(options),
          mean?.toPrecision(4) ?? "",
          String(failed),
          index === selectedIndex ? "selected" : "",
        ]),
      ]),
    ),
  ]);
