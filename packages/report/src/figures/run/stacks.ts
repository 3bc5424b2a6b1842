import { type Estimate, type Stack, sum } from "@mixfit/core";
import { getAxisOptions, type PlotOptions } from "@mixfit/pipeline";
import { computeZeroBasedDomain, createCategoryXAxis, offsetValue, type Range } from "../../drawing/axes.ts";
import type { Figure } from "../../drawing/figure.ts";
import { createStepOutline, createUniformEdges } from "../../drawing/geometry.ts";
import { createHatchLegendEntry, createLineLegendEntry } from "../../drawing/legend.ts";
import { type Panel, PANEL_SIZES, Plot } from "../../drawing/plot.ts";
import { DASHES } from "../../drawing/style.ts";
import { formatPValue } from "../../formatting/numbers.ts";
import { formatMixtureName } from "../../tables/result-view.ts";
import { computeBinEdges, createBinnedAxis } from "./binned-axis.ts";
import { getLabel, type RunView } from "./run-view.ts";
import {
  computePoissonInterval,
  createStackLegend,
  createStackPanel,
  divideBin,
  type DrawnBin,
  getBinHeight,
  MAX_PULL,
  type StackSpec,
} from "./stack-panel.ts";

const PULL_CAPTION =
  "A pull is the data minus the model, in standard deviations of both samples together. " +
  `About 19 in 20 should lie in the grey band. A triangle marks one beyond ±${MAX_PULL}.`;
/** The width of the bin of missing values, as a proportion of the axis. */
const MISSING_BIN_WIDTH = 0.07;
/** An end bin with no data is left out if the model has less than this proportion of the events there. */
const MIN_END_BIN_PROPORTION = 1e-4;
/** A small panel has space to name this many categories. */
const MAX_SMALL_PANEL_CATEGORIES = 16;
const SMALL_SIZE = { ...PANEL_SIZES.small, height: 130 };

type Content = Omit<StackSpec, "width" | "height" | "title">;

const isFilled = ({ data, shapes }: Stack, bin: number): boolean => [data, ...shapes].some((values) => values[bin]);
const hasMissingValues = (stack: Stack): boolean => isFilled(stack, stack.axis.bins);

function createBinReader(
  { data, dataErrors, modelErrors, shapes, pulls }: Stack,
  fractions: readonly number[],
): (bin: number, extent: Range) => DrawnBin {
  const total = sum(data);
  const isCounted = data.every((count, bin) => Math.abs(dataErrors[bin] ** 2 - count) <= 1e-4 * count);
  return (bin, extent) => ({
    extent,
    data: data[bin],
    interval: isCounted
      ? computePoissonInterval(data[bin])
      : [data[bin] - dataErrors[bin], data[bin] + dataErrors[bin]],
    counts: shapes.map((shape, k) => total * fractions[k] * shape[bin]),
    modelError: modelErrors[bin],
    pull: pulls[bin],
  });
}

/** No edge can split tied posteriors, so they fill one bin and leave the next ones of their class empty. Those are drawn as one wide bin. */
function createByClassContent({ classLabels }: RunView, stack: Stack, fractions: readonly number[]): Content {
  const { axis } = stack;
  const [edges, readBin] = [computeBinEdges(axis), createBinReader(stack, fractions)];
  const starts = [...edges.keys()].filter(
    (bin) => bin % (axis.bins / classLabels.length) === 0 || isFilled(stack, bin),
  );
  return {
    x: createCategoryXAxis(classLabels, axis.title),
    bins: starts
      .slice(1)
      .map((end, index) => divideBin(readBin(starts[index], [edges[starts[index]], edges[end]]), end - starts[index])),
    borders: [...classLabels.keys()].slice(1),
  };
}

/** The part of a table's axis that has events. A table often spans far more. */
function findOccupiedRange(stack: Stack, fractions: readonly number[]): Range {
  const { axis, data, shapes } = stack;
  const edges = computeBinEdges(axis);
  const isOccupied = (count: number, bin: number): boolean =>
    bin < axis.bins &&
    (count !== 0 || sum(shapes.map((shape, k) => fractions[k] * shape[bin])) > MIN_END_BIN_PROPORTION);
  return [edges[data.findIndex(isOccupied)] ?? axis.low, edges[data.findLastIndex(isOccupied) + 1 || axis.bins]];
}

/** 1, or the least of 2, 5, 10, 20… that is at least `ratio`. */
function chooseDivisor(ratio: number): number {
  if (!(ratio > 1 && ratio < Infinity)) return 1;
  const decade = 10 ** Math.floor(Math.log10(ratio));
  return decade * [1, 2, 5, 10].find((leading) => leading * decade >= ratio)!;
}

/** Adds the bin of missing values after the others, scaled down if it would flatten them. */
function addMissingBin(content: Content, readBin: (extent: Range) => DrawnBin): Content {
  const { x, bins, isLogCounts } = content;
  const [low, high] = x.domain;
  const end = x.names ? high + 1 : offsetValue(x, high, x.domain, MISSING_BIN_WIDTH);
  const missing = readBin([high, end]);
  const divisor = isLogCounts ? 1 : chooseDivisor(getBinHeight(missing) / Math.max(...bins.map(getBinHeight)));
  return {
    ...content,
    x: { ...x, domain: [low, end], maxTick: high, names: x.names && [...x.names, "missing"] },
    bins: [...bins, divideBin(missing, divisor)],
    borders: [high],
    note: `missing${divisor > 1 ? ` ÷ ${divisor}` : ""} ↓`,
  };
}

function createContent(run: RunView, stack: Stack, fractions: readonly number[], options: StackOptions): Content {
  const { axis } = stack;
  const { label, logCounts: isLogCounts = run.plots.logCounts, range: [low, high] = [-Infinity, Infinity] } = options;
  if (axis.isByClass) return { ...createByClassContent(run, stack, fractions), isLogCounts };
  const readBin = createBinReader(stack, fractions);
  const edges = axis.categories ? createUniformEdges(0, axis.bins, axis.bins) : computeBinEdges(axis);
  // A categorical feature ends in a bin for rare values, which may be empty.
  const categories = axis.categories?.filter((_, bin) => bin < Math.max(1, axis.bins - 1) || isFilled(stack, bin));
  const bins = edges
    .slice(1)
    .map((end, bin) => readBin(bin, [edges[bin], end]))
    .filter(({ extent }, bin) => (categories ? bin < categories.length : extent[1] > low && extent[0] < high));
  const x = categories
    ? createCategoryXAxis(categories, label)
    : createBinnedAxis(axis, label, [bins[0].extent[0], bins.at(-1)!.extent[1]]);
  const content = { x: { ...x, isDiscrete: edges.every((edge) => Number.isInteger(edge + 0.5)) }, bins, isLogCounts };
  return hasMissingValues(stack) ? addMissingBin(content, (extent) => readBin(axis.bins, extent)) : content;
}

interface StackOptions {
  readonly label: string;
  readonly logCounts?: boolean;
  /** The bins outside it are left out. */
  readonly range?: Range;
}

/** The options of the main stacks of `estimates`, which share one range. */
function getMainOptions(plots: PlotOptions, estimates: readonly Estimate[]): StackOptions {
  const { axis } = estimates[0].details!.stack!;
  const { label = axis.title, logCounts, bins, range } = getAxisOptions(plots, axis.title, "stack");
  if (!axis.edges || range || Array.isArray(bins)) return { label, logCounts };
  const ranges = estimates.map(({ details, fractions }) => findOccupiedRange(details!.stack!, fractions));
  return {
    label,
    logCounts,
    range: [Math.min(...ranges.map(([low]) => low)), Math.max(...ranges.map(([, high]) => high))],
  };
}

const createLegend = ({ layers }: RunView, stacks: readonly Stack[]): Panel[] => [
  ...createStackLegend(layers),
  ...(stacks.some(({ modelErrors }) => modelErrors.some(Boolean)) ? [createHatchLegendEntry("template error")] : []),
];

function describeStacks({ parameters }: Estimate, stacks: readonly Stack[]): string {
  const values = stacks[0].isMorphed ? "fitted" : "nominal";
  return (
    (parameters?.length ? `The templates are at the ${values} values of the nuisance parameters. ` : "") +
    (stacks.some(hasMissingValues)
      ? "The bin of missing values is divided by the number above it, if there is one. "
      : "") +
    PULL_CAPTION
  );
}

/** The data over the stacked templates, with pulls: a panel for each of `estimates` that has a stack. */
export function createStackFigure(run: RunView, allEstimates: readonly Estimate[]): Figure | undefined {
  const estimates = allEstimates.filter(({ details }) => details?.stack);
  if (estimates.length === 0) return undefined;
  const stacks = estimates.map(({ details }) => details!.stack!);
  // Each slice may have its own best feature.
  const byTitle = Map.groupBy(estimates, ({ details }) => details!.stack!.axis.title);
  const options = new Map(Array.from(byTitle, ([title, members]) => [title, getMainOptions(run.plots, members)]));
  const panels = estimates.map((estimate, index) => {
    const content = createContent(run, stacks[index], estimate.fractions, options.get(stacks[index].axis.title)!);
    const isWide = content.bins.length > 40;
    if (estimates.length === 1)
      return createStackPanel(
        { ...content, ...(isWide ? { ...PANEL_SIZES.wide, height: 250 } : PANEL_SIZES.single) },
        run.layers,
      );
    const { goodnessOfFit } = estimate;
    const title = formatMixtureName(run, estimate) + (goodnessOfFit ? `, ${formatPValue(goodnessOfFit.pValue)}` : "");
    const size = isWide || estimates.length <= 4 ? { ...PANEL_SIZES.single, height: 170 } : SMALL_SIZE;
    return createStackPanel(
      { ...(stacks.some(hasMissingValues) && { note: "" }), ...content, ...size, title },
      run.layers,
    );
  });
  const binCaption = stacks[0].axis.isByClass
    ? "Events are sorted by their predicted class, and within it from the least to the most certain. " +
      "Where posteriors tie, a bin is wider, and its events are spread over its width. "
    : "";
  return {
    kind: "stack",
    title: "The data and the fitted model",
    caption: `${binCaption}Each class's template is scaled to its fitted fraction, and they are stacked from below in the legend's order. ${describeStacks(estimates[0], stacks)}`,
    legend: createLegend(run, stacks),
    panels,
  };
}

/** A stack for each feature in the estimate's details. */
export function createFeaturesFigure(run: RunView, estimate: Estimate): Figure | undefined {
  const stacks = estimate.details?.features ?? [];
  if (stacks.length === 0) return undefined;
  const featureCount = run.provenance.features?.used.length ?? 0;
  const selectionNote =
    featureCount > stacks.length ? `These are the ${stacks.length} of ${featureCount} features that fit worst. ` : "";
  // Named categories make a panel taller, so those come together at the end.
  const countCategories = ({ axis }: Stack): number => axis.categories?.length ?? 0;
  const getSizeClass = (stack: Stack): number =>
    Math.min(2, Math.ceil(countCategories(stack) / MAX_SMALL_PANEL_CATEGORIES));
  const panels = stacks
    .toSorted((a, b) => getSizeClass(a) - getSizeClass(b))
    .map((stack) => {
      const { label = stack.axis.title, logCounts } = getAxisOptions(run.plots, stack.axis.title);
      const content = createContent(run, stack, estimate.fractions, { label, logCounts });
      return createStackPanel(
        { note: "", ...content, ...(getSizeClass(stack) > 1 ? PANEL_SIZES.wide : SMALL_SIZE) },
        run.layers,
      );
    });
  return {
    kind: "features",
    title: "Each feature in the data and in the fitted model",
    caption: `${selectionNote}A run of large pulls shows a feature that the training sample mismodels. The end bins hold what lies beyond them. ${describeStacks(estimate, stacks)}`,
    legend: createLegend(run, stacks),
    panels,
  };
}

/** The two templates. Two classes project onto a line, so this replaces the plane. */
export function createTemplatesFigure({ plots, layers }: RunView, { axis, shapes }: Stack): Figure {
  const title = getAxisOptions(plots, "stack").label ?? getLabel(plots, axis.title);
  const edges = axis.categories ? createUniformEdges(0, axis.bins, axis.bins) : computeBinEdges(axis);
  const x = axis.categories ? createCategoryXAxis(axis.categories, title) : createBinnedAxis(axis, title, edges);
  const heights = shapes.map((shape) => shape.slice(0, axis.bins));
  const y = { title: "bin probability", domain: computeZeroBasedDomain(heights.flat()) };
  const plot = new Plot({ ...PANEL_SIZES.single, height: 200, x, y });
  const strokes = layers.map(({ colour }, k) => ({ colour, dash: DASHES[k], width: 1.8 }));
  for (const [k, stroke] of strokes.entries()) plot.drawLines([createStepOutline(edges, heights[k])], stroke);
  return {
    kind: "classes",
    title: "How the classes differ",
    caption: "The templates, each with unit area. The less they overlap, the smaller the errors.",
    legend: layers.map(({ name }, k) => createLineLegendEntry(name, strokes[k])),
    panels: [plot.toPanel()],
  };
}
