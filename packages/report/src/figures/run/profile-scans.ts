import type { Estimate, ProfileScan } from "@mixfit/core";
import { computePaddedDomain } from "../../drawing/axes.ts";
import type { Figure } from "../../drawing/figure.ts";
import type { Point } from "../../drawing/geometry.ts";
import { markup } from "../../drawing/markup.ts";
import { PANEL_SIZES, Plot } from "../../drawing/plot.ts";
import { GREY, GUIDE_STROKE } from "../../drawing/style.ts";
import { getLabel, type RunView } from "./run-view.ts";

const MAX_PANELS = 36;
/** A little above three standard deviations. */
const MAX_STATISTIC = 10;
const STEPS_PER_SEGMENT = 4;

/** The scan's finite points, and more between them: linear in the statistic's root, which is exact for a parabola. */
export function interpolateScan({ values, statistics }: ProfileScan): Point[] {
  const points = values
    .map((value, index): Point => [value, statistics[index]])
    .filter((point) => point.every(Number.isFinite));
  return points.flatMap(([value, statistic], index): Point[] => {
    if (index === 0) return [[value, statistic]];
    const [startValue, startStatistic] = points[index - 1];
    const [startRoot, endRoot] = [startStatistic, statistic].map((entry) => Math.sqrt(Math.max(0, entry)));
    return Array.from({ length: STEPS_PER_SEGMENT }, (_, step) => {
      const proportion = (step + 1) / STEPS_PER_SEGMENT;
      return [startValue + proportion * (value - startValue), (startRoot + proportion * (endRoot - startRoot)) ** 2];
    });
  });
}

/** −2 Δ ln L along each quantity that the estimate has a scan of. */
export function createProfileFigure({ classes, plots, getStyle }: RunView, estimate: Estimate): Figure | undefined {
  const all = (estimate.details?.profileScans ?? []).filter(({ values }) => values.length > 1);
  if (all.length === 0) return undefined;
  const panels = all.slice(0, MAX_PANELS).map((scan) => {
    const curve = interpolateScan(scan);
    const visible = curve.filter(([, statistic]) => statistic <= MAX_STATISTIC);
    const label = getLabel(plots, scan.name);
    const x = {
      title: classes.includes(scan.name) ? `fraction of ${label}` : label,
      domain: computePaddedDomain(
        visible.map(([value]) => value),
        0.005,
      ),
    };
    const top = Math.min(MAX_STATISTIC, 1.12 * Math.max(1, ...curve.map(([, statistic]) => statistic)));
    const size = all.length > 2 && all.length !== 4 ? PANEL_SIZES.small : PANEL_SIZES.single;
    const plot = new Plot({
      ...size,
      ...(all.length > 1 && { height: 170 }),
      x,
      y: { title: "−2 Δ ln L", domain: [0, top] },
    });
    const [left, right] = x.domain;
    const [best] = curve.reduce((lowest, point) => (point[1] < lowest[1] ? point : lowest));
    for (const sigmas of [1, 2, 3].filter((count) => count ** 2 < 0.95 * top)) {
      plot.drawGuides("y", [sigmas ** 2], { ...GUIDE_STROKE, colour: GREY });
      // Above the minimum, where the curve is not.
      const position = Math.min(Math.max(best, left + 0.05 * (right - left)), right - 0.05 * (right - left));
      plot.drawText(`${sigmas}σ`, [position, sigmas ** 2 + 0.04 * top], markup`fill="#595959" font-size="11"`);
    }
    plot.drawLines([curve], { colour: getStyle(estimate).colour, width: 1.8 });
    return plot.toPanel();
  });
  return {
    kind: "profile",
    title: "Profile likelihood",
    caption:
      "At each point, all other parameters are fitted again. The curve crosses a dashed line at the ends of the asymptotic interval of that many standard deviations." +
      (estimate.totalErrors ? " The systematic error from variations is not included." : "") +
      (all.length > MAX_PANELS ? ` These are the first ${MAX_PANELS} of ${all.length} scans.` : ""),
    legend: [],
    panels,
  };
}
