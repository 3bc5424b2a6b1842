import type { ResultDocument } from "@mixfit/core";
import { isEmptySlice, isFailure } from "@mixfit/core/host";
import { escapeControlCharacters } from "../formatting/escape.ts";
import { formatNoticeSubject } from "../formatting/labels.ts";
import { partitionNotices, type ResultNotice, summariseByCode } from "../tables/variations.ts";

const MAX_LINES = 20;

function formatLines(severity: string, notices: readonly ResultNotice[]): string[] {
  const lines = Array.from(
    Map.groupBy(notices, ({ message }) => message),
    ([message, [{ result }, ...others]]) =>
      `${severity}: ${formatNoticeSubject(result, others.length)}: ${escapeControlCharacters(message)}\n`,
  );
  return lines.length > MAX_LINES
    ? [...lines.slice(0, MAX_LINES), `… and ${lines.length - MAX_LINES} more, which --json gives in full.\n`]
    : lines;
}

/**
 * The nominal fits' warnings, one note for each code of warning among the varied fits, then the reasons why fits have
 * no answer. A message that several results share is printed once.
 */
export function formatNotices({ results }: ResultDocument): string {
  const warnings = partitionNotices(results, (result) =>
    isEmptySlice(result) ? [...result.warnings, result.error!] : result.warnings,
  );
  const errors = partitionNotices(results, (result) => (isFailure(result) ? [result.error!] : []));
  return [
    ...formatLines("warning", warnings.nominal),
    ...summariseByCode(warnings.varied).map(
      ({ result, otherCount, message }) =>
        `note: ${formatNoticeSubject(result, otherCount)}: ${escapeControlCharacters(message)}\n`,
    ),
    ...formatLines("error", [...errors.nominal, ...errors.varied]),
  ].join("");
}
