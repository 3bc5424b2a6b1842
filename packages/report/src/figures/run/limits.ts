import type { Band, Estimate } from "@mixfit/core";
import { type AxisSpec, computePaddedDomain, computeZeroBasedDomain } from "../../drawing/axes.ts";
import type { Figure } from "../../drawing/figure.ts";
import type { Point } from "../../drawing/geometry.ts";
import { createFillLegendEntry, createLineLegendEntry } from "../../drawing/legend.ts";
import { type Panel, PANEL_SIZES, Plot } from "../../drawing/plot.ts";
import { GUIDE_STROKE } from "../../drawing/style.ts";
import { decodeNumber, formatPercent } from "../../formatting/numbers.ts";
import { describeTestMethod, MEDIAN_INDEX } from "../../tables/hypothesis-test.ts";
import { applyAxisOptions, getLabel, type RunView } from "./run-view.ts";
import { createTrendAxis, type Split } from "./trend-axis.ts";

// The green and yellow that particle physics uses for expected limits, in shades that differ in greyscale.
const BANDS = [
  { sigmas: 2, colour: "#ffdf5e" },
  { sigmas: 1, colour: "#4fb06d" },
];
const OBSERVED_STROKE = { width: 1.8 };
const THRESHOLD_STROKE = { colour: "#c1272d", width: 1.1 };

type Outline = readonly (readonly [position: number, band: Band])[];

/** Draws the expected bands, the median and the observed curve along each of `outlines`. */
function drawBands(plot: Plot, outlines: readonly Outline[], maxValue: number): void {
  const trace = (outline: Outline, getValue: (band: Band) => number | undefined): Point[] =>
    outline.flatMap(([position, band]): Point[] => {
      const value = getValue(band);
      return value === undefined ? [] : [[position, Math.min(maxValue, decodeNumber(value))]];
    });
  const traceExpected = (outline: Outline, sigmas: number): Point[] =>
    trace(outline, ({ expected }) => expected[MEDIAN_INDEX + sigmas]);
  for (const { sigmas, colour } of BANDS)
    plot.drawAreas(
      outlines.map((outline) => [...traceExpected(outline, -sigmas), ...traceExpected(outline, sigmas).toReversed()]),
      colour,
    );
  plot.drawLines(
    outlines.map((outline) => traceExpected(outline, 0)),
    GUIDE_STROKE,
  );
  plot.drawLines(
    outlines.map((outline) => trace(outline, ({ observed }) => observed)),
    OBSERVED_STROKE,
  );
}

const createLegend = (isBlind: boolean): Panel[] => [
  ...(isBlind ? [] : [createLineLegendEntry("observed", OBSERVED_STROKE)]),
  createLineLegendEntry("expected", GUIDE_STROKE),
  ...BANDS.toReversed().map(({ sigmas, colour }) => createFillLegendEntry(`±${sigmas}σ`, colour)),
];

/** CLs against the tested quantity, over the band that is expected without signal. */
export function createClsFigure(
  { plots, testedQuantity }: RunView,
  { hypothesisTest: test }: Estimate,
): Figure | undefined {
  if (!test || test.scan.length < 2) return undefined;
  const { scan, level, upperLimit } = test;
  const x = {
    title: getLabel(plots, testedQuantity),
    domain: computePaddedDomain(
      scan.map(({ value }) => value),
      0,
    ),
  };
  const plot = new Plot({ ...PANEL_SIZES.single, x, y: { title: "CL_{s}", domain: [0, 1.02] } });
  drawBands(plot, [scan.map((point) => [point.value, point])], 1);
  plot.drawGuides("y", [1 - level], THRESHOLD_STROKE);
  const limit = decodeNumber(upperLimit.observed ?? upperLimit.expected[MEDIAN_INDEX]);
  if (Number.isFinite(limit)) plot.drawMarkers([[limit, 1 - level]], THRESHOLD_STROKE);
  return {
    kind: "cls",
    title: "CLs",
    caption: `The bands are expected without signal (${describeTestMethod(test)}). Where a curve falls below the red line, values are excluded at ${formatPercent(level)}. The dot marks the ${upperLimit.observed === undefined ? "expected" : "observed"} limit.`,
    legend: createLegend(upperLimit.observed === undefined),
    panels: [plot.toPanel()],
  };
}

/** One estimator's upper limits against the slice or the group. */
export function createLimitsFigure(run: RunView, allEstimates: readonly Estimate[], by: Split): Figure | undefined {
  const estimates = allEstimates.filter(({ hypothesisTest }) => hypothesisTest);
  if (estimates.length < 2) return undefined;
  const { axis, getExtent } = createTrendAxis(run, estimates, by);
  const limits = estimates.map(({ hypothesisTest }) => hypothesisTest!.upperLimit);
  const values = limits
    .flatMap(({ observed, expected }) => [observed ?? [], expected].flat())
    .filter((value) => Number.isFinite(value) && value > 0);
  const [low, high] = computePaddedDomain(values, 0);
  const level = formatPercent(estimates[0].hypothesisTest!.level);
  const base: AxisSpec = {
    title: `limit on ${getLabel(run.plots, run.testedQuantity)}`,
    domain: computeZeroBasedDomain(values),
    isLog: high > 100 * low,
  };
  const y = applyAxisOptions(run.plots, run.testedQuantity, base, values);
  const plot = new Plot({
    ...(estimates.length > 20 ? { ...PANEL_SIZES.wide, height: 250 } : PANEL_SIZES.single),
    x: axis,
    y,
  });
  drawBands(
    plot,
    estimates.map((estimate, index) => getExtent(estimate).map((end) => [end, limits[index]])),
    2 * y.domain[1],
  );
  return {
    kind: `limits-by-${by}`,
    title: `Upper limits against ${run.splitColumns[by]}`,
    caption: `${level} CLs upper limits. The bands are expected without signal.`,
    legend: createLegend(limits[0].observed === undefined),
    panels: [plot.toPanel()],
  };
}
