import { formatSuggestion, quote } from "@mixfit/core";
import { type Content, markup } from "../drawing/markup.ts";
import type { RunView } from "../figures/run/run-view.ts";
import { typesetMinusSigns } from "../formatting/numbers.ts";
import { describeBlindTest } from "../summary/blind.ts";
import { describeOneMixture } from "../summary/one-mixture.ts";
import { describeManyMixtures } from "../summary/trend.ts";
import { describeWorkspace } from "../summary/workspace.ts";
import { renderParagraph } from "./elements.ts";
import { renderNotices } from "./notices.ts";

function describeRun(run: RunView): readonly string[] {
  const [first] = run.nominal;
  if (!first) return ["No fit gave an answer."];
  if (first.workspace) return describeWorkspace(first, first.workspace);
  if (run.isBlind) return describeBlindTest(run);
  return run.mixtures.length > 1 ? describeManyMixtures(run) : describeOneMixture(run, first);
}

/** A message for each key of `plots.axes` that names nothing, such as a misspelt column. */
function describeUnusedAxes({ plots, classes, results, nominal, splitColumns, provenance }: RunView): string[] {
  if (!plots.axes || nominal.length === 0) return [];
  const [{ combinations = [], parameters = [], workspace }] = nominal;
  const names = [
    "stack",
    ...classes,
    ...results.flatMap(({ estimator, variation }) => [estimator, variation ?? estimator]),
    ...Object.values(splitColumns),
    ...(provenance.features?.used ?? []),
    ...nominal.flatMap(({ details }) => details?.stack?.axis.title ?? []),
    ...[combinations, parameters, [workspace?.poi ?? []].flat(), workspace?.channels ?? []]
      .flat()
      .map(({ name }) => name),
    ...(workspace?.channels ?? []).flatMap(({ samples }) => samples.map(({ name }) => name)),
  ];
  return Object.keys(plots.axes)
    .filter((name) => !names.includes(name))
    .map(
      (name) =>
        `plots.axes has the key ${quote(name)}, which no figure uses. ${formatSuggestion(name, [...new Set(names)])}`,
    );
}

/** The top of a run's page: the headline result, what its errors include, and the warnings. */
export function renderSummary(run: RunView): Content {
  const [headline, explanation] = describeRun(run);
  return [
    markup`<p class="answer">${typesetMinusSigns(headline)}</p>`,
    explanation && renderParagraph(explanation),
    renderNotices(run.results, describeUnusedAxes(run)),
  ];
}
