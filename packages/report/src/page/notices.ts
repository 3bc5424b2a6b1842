import type { Result } from "@mixfit/core";
import { type Content, markup } from "../drawing/markup.ts";
import { formatNoticeSubject } from "../formatting/labels.ts";
import { partitionNotices, type ResultNotice, summariseByCode } from "../tables/variations.ts";
import { renderList, renderWarningBox } from "./elements.ts";

const MAX_MESSAGES_PER_CODE = 3;

/** A message that many results share is shown once, and only a few messages of each code are. */
function createItems(label: string, notices: readonly ResultNotice[], hasSubject: boolean): Content[] {
  return [...Map.groupBy(notices, ({ code }) => code).values()].flatMap((sameCode) => {
    const messages = [...Map.groupBy(sameCode, ({ message }) => message)];
    const items = messages
      .slice(0, MAX_MESSAGES_PER_CODE)
      .map(
        ([message, [{ result }, ...others]]) =>
          markup`<b>${label}${hasSubject && ` (${formatNoticeSubject(result, others.length)})`}:</b> ${message}`,
      );
    const omittedCount = messages.length - items.length;
    return omittedCount > 0
      ? [...items, `result.json has ${omittedCount.toLocaleString("en")} more of this kind.`]
      : items;
  });
}

/** The nominal fits' failures and warnings, then the failures of the varied fits, then `messages` about the page. */
export function renderNotices(results: readonly Result[], messages: readonly string[]): Content {
  const failures = partitionNotices(results, ({ error }) => (error ? [error] : []));
  const hasSubject = results.length > 1;
  return renderWarningBox([
    ...createItems("No answer", failures.nominal, hasSubject),
    ...createItems("Warning", partitionNotices(results, (result) => result.warnings).nominal, hasSubject),
    ...createItems("No answer", failures.varied, hasSubject),
    ...messages.map((message) => markup`<b>Warning:</b> ${message}`),
  ]);
}

/** One item for each code of warning among the varied fits. */
export function renderVariedWarnings(results: readonly Result[]): Content {
  const items = summariseByCode(partitionNotices(results, (result) => result.warnings).varied).map(
    ({ result, otherCount, message }) => markup`<b>${formatNoticeSubject(result, otherCount)}:</b> ${message}`,
  );
  return items.length > 0 && [markup`<h3>Warnings of the varied fits</h3>`, renderList(items)];
}
