import type { TrialRows } from "@mixfit/study";
import { formatSweepValue } from "../formatting/labels.ts";
import { formatCsvCell } from "./cell.ts";

const COLUMNS = "repeat,mixture,estimator,class,events,truth,realised,fraction,error,low,high,p_value,failure";

/** The header line of `trials.csv`, with a column for each swept key. */
export const formatTrialsHeader = ({ sweep }: TrialRows): string =>
  `${["data", ...Object.keys(sweep)].map(formatCsvCell).join()},${COLUMNS}\n`;

/** A row for each mixture, estimator and class, with every digit. Repeats and mixtures count from 1. */
export function formatTrialsCsv({ data, sweep, classes, repeat, start, estimators }: TrialRows): string {
  const cell = [data, ...Object.values(sweep).map(formatSweepValue)].map(formatCsvCell).join();
  const classCells = classes.map(formatCsvCell);
  let text = "";
  for (const offset of estimators[0].trials.keys()) {
    for (const { name, trials } of estimators) {
      const { events, truth, realised, fractions, errors, intervals, pValue, failure } = trials[offset];
      const prefix = `${cell},${repeat + 1},${start + offset + 1},${formatCsvCell(name)}`;
      for (const [index, className] of classCells.entries()) {
        const [low, high] = intervals?.[index] ?? [];
        text += `${[prefix, className, events, truth[index], realised[index], fractions?.[index], errors?.[index], low, high, pValue, formatCsvCell(failure?.code ?? "")].join()}\n`;
      }
    }
  }
  return text;
}

/** The header line of a file of predictions, in LeQua's format. */
export const formatPredictionsHeader = ({ classes }: TrialRows): string => `id,${classes.map(formatCsvCell).join()}\n`;

/** A row for each pre-drawn sample that the estimator at `estimatorIndex` has fractions for. */
export function formatPredictionsCsv({ sampleIds = [], estimators }: TrialRows, estimatorIndex: number): string {
  const { trials } = estimators[estimatorIndex];
  return sampleIds
    .map((id, offset) => (trials[offset].fractions ? `${formatCsvCell(id)},${trials[offset].fractions.join()}\n` : ""))
    .join("");
}
