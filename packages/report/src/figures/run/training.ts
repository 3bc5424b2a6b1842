import { type Estimate, formatCount } from "@mixfit/core";
import { computePaddedDomain, computeZeroBasedDomain } from "../../drawing/axes.ts";
import type { Figure } from "../../drawing/figure.ts";
import { createStepOutline, createUniformEdges, type Point } from "../../drawing/geometry.ts";
import { createLineLegendEntry } from "../../drawing/legend.ts";
import { PANEL_SIZES, Plot } from "../../drawing/plot.ts";
import { getSeriesStyle, GUIDE_STROKE } from "../../drawing/style.ts";
import type { RunView } from "./run-view.ts";

/** The histogram of each fraction over the bootstrap replicas. */
export function createBootstrapFigure(
  { classLabels: classes, layers }: RunView,
  { details, fractions, intervals }: Estimate,
): Figure | undefined {
  if (!details?.bootstrap) return undefined;
  const { replicas, histograms } = details.bootstrap;
  const panels = histograms.map(({ range, counts }, k) => {
    const x = { title: "fraction", domain: computePaddedDomain([...range, fractions[k], ...(intervals?.[k] ?? [])]) };
    const plot = new Plot({
      ...PANEL_SIZES.small,
      height: 120,
      title: classes[k],
      x,
      y: { title: "replicas", domain: computeZeroBasedDomain(counts) },
    });
    plot.drawAreas(
      [createStepOutline(createUniformEdges(...range, counts.length), counts)],
      layers.find(({ members }) => members.includes(k))!.colour,
    );
    plot.drawGuides("x", [fractions[k]], {});
    plot.drawGuides("x", intervals?.[k] ?? []);
    return plot.toPanel();
  });
  return {
    kind: "bootstrap",
    title: "Bootstrap distributions",
    caption: `The fractions in ${formatCount(replicas, "replica")} of the samples.`,
    legend: [createLineLegendEntry("estimate", {}), createLineLegendEntry("interval", GUIDE_STROKE)],
    panels,
  };
}

/** The training loss and the held-out loss of each fold, against the step. */
export function createLearningCurveFigure({ details }: Estimate): Figure | undefined {
  const curves = details?.learningCurves?.filter((curve) => curve.steps.length > 1) ?? [];
  if (curves.length === 0) return undefined;
  const kinds = ["heldOut", "training"] as const;
  const x = { title: "steps of training", domain: computeZeroBasedDomain(curves.flatMap((curve) => curve.steps)) };
  // The loss before any training would set the scale.
  const losses = curves.flatMap((curve) => kinds.flatMap((kind) => curve[kind].slice(1)));
  const y = { title: "log loss", domain: computePaddedDomain(losses, 0.15) };
  const plot = new Plot({ ...PANEL_SIZES.single, height: 200, x, y });
  for (const [index, kind] of kinds.entries()) {
    const polylines = curves.map((curve) =>
      curve.steps.map((step, stepIndex): Point => [step, curve[kind][stepIndex]]),
    );
    plot.drawLines(polylines, { ...getSeriesStyle(index), width: 1.1 });
  }
  return {
    kind: "learning",
    title: "Learning curves",
    caption:
      "A pair of curves for each fold. Where the held-out loss rises as the training loss falls, the network is " +
      "overfitting. That widens the errors, and does not bias the fractions.",
    legend: [
      createLineLegendEntry("held-out events", getSeriesStyle(0)),
      createLineLegendEntry("training events", getSeriesStyle(1)),
    ],
    panels: [plot.toPanel()],
  };
}
