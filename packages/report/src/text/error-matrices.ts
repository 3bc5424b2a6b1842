import type { Result } from "@mixfit/core";
import { escapeControlCharacters } from "../formatting/escape.ts";
import { alignColumns, indentLines } from "./layout.ts";

/** A block for each error matrix. Mixtures that share a training sample share one. */
export function formatErrorMatrices(results: readonly Result[], classes: readonly string[]): string[][] {
  const blocks = new Map<string, string[]>();
  for (const result of results) {
    if (result.error || result.variation !== undefined || !result.details?.classification) continue;
    const { errorMatrix, bayesRisk } = result.details.classification;
    const title = escapeControlCharacters([result.estimator, result.slice].filter(Boolean).join(", "));
    blocks.getOrInsertComputed(title, () => [
      `${title}: held-out error matrix, Bayes risk ${bayesRisk.toFixed(3)}`,
      ...indentLines(
        alignColumns([
          ["true \\ predicted", ...classes],
          ...errorMatrix.map((row, index) => [classes[index], ...row.map((rate) => rate.toFixed(3))]),
        ]),
      ),
    ]);
  }
  return [...blocks.values()];
}
