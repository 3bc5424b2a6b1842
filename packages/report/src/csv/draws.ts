import type { ResultDocument } from "@mixfit/core";
import { formatCsvCell } from "./cell.ts";

const HEADING_KEYS = ["estimator", "group", "slice", "variation"] as const;

/** The draws that the results keep, a row for each, or undefined if none keeps any. Chains and draws count from 1. */
export function formatDrawsCsv({ results }: ResultDocument): string | undefined {
  const sampled = results.flatMap((result) => {
    const posterior = result.error ? undefined : result.details?.posterior;
    return posterior?.table ? [{ result, chainCount: posterior.chains, ...posterior.table }] : [];
  });
  if (sampled.length === 0) return undefined;
  const keys = HEADING_KEYS.filter((key) => sampled.some(({ result }) => result[key] !== undefined));
  const lines = sampled.flatMap(({ result, chainCount, rows }) => {
    const heading = keys.map((key) => formatCsvCell(result[key] ?? "")).join();
    const chainLength = rows.length / chainCount;
    return rows.map(
      (row, index) => `${heading},${Math.floor(index / chainLength) + 1},${(index % chainLength) + 1},${row.join()}\n`,
    );
  });
  return `${[...keys, "chain", "draw", ...sampled[0].columns].map(formatCsvCell).join()}\n${lines.join("")}`;
}
