import { computePaddedDomain, createCategoryYAxis, type Range } from "../../drawing/axes.ts";
import { drawSeries } from "../../drawing/charts.ts";
import { type Figure, layOutPanels } from "../../drawing/figure.ts";
import { createRectangle } from "../../drawing/geometry.ts";
import { createFillLegendEntry, createLineLegendEntry, createMarkerLegendEntry } from "../../drawing/legend.ts";
import { markup } from "../../drawing/markup.ts";
import { Plot } from "../../drawing/plot.ts";
import { FOREGROUND, getSeriesStyle, GREY, GUIDE_STROKE, LIGHT_GREY } from "../../drawing/style.ts";
import { estimateTextWidth } from "../../drawing/text.ts";
import { MAX_RANKED_PARAMETERS, type Parameter, rankParameters } from "../../tables/parameters.ts";
import { getLabel, type RunView } from "./run-view.ts";
import type { Layer } from "./stack-panel.ts";

const FRAME_WIDTH = 250;
const MAX_NAME_WIDTH = 300;
const PULL_STYLE = { size: 26, width: 1.3 };
const FREE_STYLE = { ...getSeriesStyle(1), size: 26, width: 1.3 };
/** A free parameter whose value lies further from 0 is not drawn, as it would set the scale. */
const MAX_FREE_VALUE = 5;

/** The pull and its error or, for a parameter with no prior, the value and its error. */
function getPull(
  { value, error, pull, constraint, type, name }: Parameter,
  flatNames: ReadonlySet<string>,
): { value: number; interval: Range; isFree: boolean } {
  const [centre, halfWidth] = [pull ?? value, constraint ?? error];
  const isFree = type === undefined ? flatNames.has(name) : pull === undefined;
  return { value: centre, interval: [centre - halfWidth, centre + halfWidth], isFree };
}

/**
 * The pulls of the parameters of largest impact, beside their impacts on each of `targets`. A target's one member is
 * its index in `impacts`.
 */
export function createParametersFigure(
  { plots, provenance }: RunView,
  parameters: readonly Parameter[],
  targets: readonly Layer[],
  { impactTitle, note = "" }: { impactTitle: string; note?: string },
): Figure | undefined {
  const ranked = rankParameters(parameters).slice(0, MAX_RANKED_PARAMETERS);
  if (ranked.length === 0) return undefined;
  const recorded = Object.entries((provenance.pipeline.nuisances ?? {}) as Record<string, { prior?: string }>);
  const flatNames = new Set(recorded.filter(([, { prior }]) => prior === "flat").map(([name]) => name));
  const pulls = ranked
    .map((parameter, row) => ({ ...getPull(parameter, flatNames), position: row + 0.5 }))
    .filter(({ isFree, value }) => !isFree || Math.abs(value) <= MAX_FREE_VALUE);
  const names = ranked.map(({ name }) => getLabel(plots, name));
  const height = ranked.length * Math.max(ranked.length > 8 ? 20 : 34, 7 * targets.length + 10);
  const y = { ...createCategoryYAxis(names), maxNameWidth: MAX_NAME_WIDTH };
  const left = 14 + Math.min(MAX_NAME_WIDTH, Math.max(...names.map(estimateTextWidth)));
  const rowBorders = [...names.keys()].slice(1);

  const maxPull = Math.max(
    2.3,
    ...ranked.map(({ truth = 0 }) => 1.08 * Math.abs(truth)),
    ...pulls.flatMap(({ interval, isFree }) =>
      interval.map((end) => Math.min(isFree ? MAX_FREE_VALUE : Infinity, 1.08 * Math.abs(end))),
    ),
  );
  const pullPlot = new Plot({
    width: left + FRAME_WIDTH,
    height,
    left,
    x: { title: "(θ − θ_{0}) / Δθ", domain: [-maxPull, maxPull] },
    y,
  });
  for (const sigmas of [2, 1])
    pullPlot.drawAreas([createRectangle(-sigmas, sigmas, 0, names.length)], LIGHT_GREY, markup`fill-opacity="0.5"`);
  pullPlot.drawGuides("x", [0], { colour: GREY, width: 0.8 });
  drawSeries(pullPlot, "x", { style: PULL_STYLE, points: pulls.filter(({ isFree }) => !isFree) });
  drawSeries(pullPlot, "x", { style: FREE_STYLE, points: pulls.filter(({ isFree }) => isFree) });
  const truths = ranked.flatMap(({ truth }, row) =>
    truth === undefined ? [] : [[row, row + 1].map((edge) => [truth, edge] as const)],
  );
  pullPlot.drawLines(truths, GUIDE_STROKE);
  const plotted = [pullPlot];

  if (targets.length > 0) {
    const impacts = targets.map(({ members: [k] }) => ranked.map((parameter) => parameter.impacts[k] ?? 0));
    const domain = computePaddedDomain(impacts.flat().flatMap((impact) => [impact, -impact]));
    const impactPlot = new Plot({
      width: 16 + FRAME_WIDTH,
      height,
      left: 16,
      x: { title: impactTitle, domain },
      y: { ...y, hidesLabels: true },
    });
    for (const [index, { colour }] of targets.entries()) {
      const [start, end] = [index, index + 1].map((edge) => 0.18 + (0.64 * edge) / targets.length);
      const bars = impacts[index].map((impact, row) => createRectangle(0, impact, row + start, row + end));
      impactPlot.drawAreas(bars, colour, markup`stroke="${FOREGROUND}" stroke-width="0.4"`);
    }
    impactPlot.drawGuides("x", [0], { width: 0.8 });
    plotted.push(impactPlot);
  }
  for (const plot of plotted) plot.drawGuides("y", rowBorders, { colour: GREY, width: 0.4, opacity: 0.6 });

  const selectionNote =
    ranked.length < parameters.length
      ? ` These are the ${ranked.length} of ${parameters.length} parameters with the largest impact.`
      : "";
  return {
    kind: "parameters",
    title: "Pulls and impacts of the nuisance parameters",
    caption:
      "Left: each fitted parameter θ and its error, from its prior's centre θ₀ and in units of its prior's width Δθ. A bar shorter than the dark band is constrained by the data." +
      (targets.length > 0 ? " Right: the shift when the parameter rises by its fitted error." : "") +
      note +
      selectionNote,
    legend: [
      ...(pulls.some(({ isFree }) => !isFree) ? [createMarkerLegendEntry("pull", PULL_STYLE)] : []),
      ...(pulls.some(({ isFree }) => isFree) ? [createMarkerLegendEntry("value, with no prior", FREE_STYLE)] : []),
      ...(truths.length > 0 ? [createLineLegendEntry("truth", GUIDE_STROKE)] : []),
      ...targets.map(({ name, colour }) => createFillLegendEntry(`impact on ${name}`, colour)),
    ],
    panels: [
      layOutPanels(
        plotted.map((plot) => plot.toPanel()),
        Infinity,
      ),
    ],
  };
}
