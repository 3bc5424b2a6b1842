import { type Estimate, type Plane, sum } from "@mixfit/core";
import { createCategoryXAxis, createCategoryYAxis } from "../../drawing/axes.ts";
import { drawCells } from "../../drawing/charts.ts";
import type { Figure } from "../../drawing/figure.ts";
import { createRectangle } from "../../drawing/geometry.ts";
import { createColourBar } from "../../drawing/legend.ts";
import { markup } from "../../drawing/markup.ts";
import { type Panel, PANEL_SIZES, Plot } from "../../drawing/plot.ts";
import { type ColourMap, DIVERGING_MAP, DIVERGING_SQRT_MAP, FOREGROUND, SEQUENTIAL_MAP } from "../../drawing/style.ts";
import { estimateTextWidth, formatNumber, truncateText } from "../../drawing/text.ts";
import { selectTotals } from "../../tables/uncertainty.ts";
import { computeBinEdges, createBinnedAxis } from "./binned-axis.ts";
import { getLabel, type RunView } from "./run-view.ts";

type Rows = readonly (readonly number[])[];

/** Heat maps of each class's bin probabilities in the projected plane, minus those of a reference. */
export function createPlaneFigure({ classLabels: classes, plots }: RunView, { x, y, shapes }: Plane): Figure {
  const hasFewClasses = classes.length <= 3;
  const base = hasFewClasses
    ? shapes[0]
    : shapes[0].map((_, cell) => sum(shapes.map((shape) => shape[cell])) / shapes.length);
  const differences = shapes.map((shape) => shape.map((probability, cell) => probability - base[cell]));
  const halfWidth = Number(
    Math.max(1e-9, ...differences.map((values) => Math.max(...values.map(Math.abs)))).toPrecision(2),
  );
  const [xEdges, yEdges] = [computeBinEdges(x), computeBinEdges(y)];
  const panels = differences.slice(Number(hasFewClasses)).map((difference, index) => {
    const title = hasFewClasses ? `${classes[index + 1]} − ${classes[0]}` : classes[index];
    const plot = new Plot({
      title,
      width: classes.length > 9 ? 228 : PANEL_SIZES.small.width,
      x: createBinnedAxis(x, getLabel(plots, x.title), xEdges),
      y: createBinnedAxis(y, getLabel(plots, y.title), yEdges),
    });
    const cells = difference.map((value, cell) => {
      const [column, row] = [cell % x.bins, Math.floor(cell / x.bins)];
      const corners = createRectangle(xEdges[column], xEdges[column + 1], yEdges[row], yEdges[row + 1]);
      return { corners, colour: DIVERGING_SQRT_MAP.getColour(value / halfWidth), value };
    });
    drawCells(plot, cells);
    // In grey, both signs would look alike.
    const deficits = cells.filter(({ value }) => value < -0.01 * halfWidth);
    plot.drawLines(
      deficits.map(({ corners }) => [corners[0], corners[2]]),
      { width: 0.5, opacity: 0.6 },
    );
    return plot.toPanel();
  });
  return {
    kind: "plane",
    title: "Class differences in the projected plane",
    caption:
      `The proportion of each class's training events in a cell, minus ${hasFewClasses ? "that of the first class" : "the mean over all classes"}. ` +
      "The shade is proportional to the square root of the difference, and deficits are hatched. The fractions are measured from these differences.",
    legend: [
      createColourBar(DIVERGING_SQRT_MAP, [formatNumber(-halfWidth), `+${formatNumber(halfWidth)}`], "difference"),
    ],
    panels,
  };
}

function createMatrixPanel(
  classes: readonly string[],
  rows: Rows,
  colourMap: ColourMap,
  titles: readonly (string | undefined)[],
): Panel {
  const classCount = classes.length;
  const margin = 46 + Math.max(...classes.map((name) => estimateTextWidth(truncateText(name, 130))));
  const cellSize = classCount <= 4 ? 56 : classCount <= 8 ? 36 : Math.min(23, 760 / classCount);
  const plot = new Plot({
    width: margin + cellSize * classCount,
    height: cellSize * classCount,
    x: createCategoryXAxis(classes, titles[0]),
    y: createCategoryYAxis(classes, titles[1]),
  });
  const cells = rows.flatMap((row, i) => row.map((value, j) => ({ value, i, j })));
  drawCells(
    plot,
    cells.map(({ value, i, j }) => ({
      corners: createRectangle(j, j + 1, i, i + 1),
      colour: colourMap.getColour(value),
    })),
  );
  for (const { value, i, j } of cellSize >= 20 ? cells : []) {
    const isCompact = cellSize < 30;
    const text = classCount <= 4 ? (100 * value).toFixed(1).replace("-", "−") : formatNumber(Math.round(100 * value));
    const attributes = markup`fill="${Math.abs(value) > 0.7 ? "#fff" : FOREGROUND}" font-size="${isCompact ? 10 : 12}"`;
    if (!isCompact || text !== "0") plot.drawText(text, [j + 0.5, i + 0.5], attributes);
  }
  return plot.toPanel();
}

/** The held-out confusion matrix, if the estimate has one. */
export function createErrorMatrixFigure(classes: readonly string[], { details }: Estimate): Figure | undefined {
  if (!details?.confusion) return undefined;
  const { errorMatrix = details.confusion, bayesRisk } = details.classification ?? {};
  return {
    kind: "error-matrix",
    title: "Error matrix",
    caption:
      "The percentage of each class's held-out training events that is classified as each class. " +
      `Confusion widens the errors, but the fit allows for it.${bayesRisk === undefined ? "" : ` The Bayes risk is ${bayesRisk.toFixed(3)}.`}`,
    legend: [createColourBar(SEQUENTIAL_MAP, ["0", "100%"], "of the true class")],
    panels: [createMatrixPanel(classes, errorMatrix, SEQUENTIAL_MAP, ["predicted class", "true class"])],
  };
}

/** The correlation matrix of the fractions. Two fractions are always fully anticorrelated, so they get no figure. */
export function createCorrelationFigure(classes: readonly string[], estimate: Estimate): Figure | undefined {
  const { correlation } = selectTotals(estimate);
  if (!correlation || classes.length < 3) return undefined;
  return {
    kind: "correlation",
    title: "Correlations of the fractions",
    caption: `In percent${estimate.totalCorrelation ? ", with the systematic error" : ""}. Classes that look alike are anticorrelated, so their sum is known better than either.`,
    legend: [createColourBar(DIVERGING_MAP, ["−100", "+100%"], "correlation")],
    panels: [createMatrixPanel(classes, correlation, DIVERGING_MAP, [])],
  };
}
