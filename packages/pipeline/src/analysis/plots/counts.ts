import { type Axis, type Counts, type Estimate, type Stack, sum } from "@mixfit/core";
import { type AxisOptions, getAxisOptions, type PlotOptions } from "../../config/plot-options.ts";
import { createBinFinder, createEdgeAxis } from "./axes.ts";
import { normaliseTemplates } from "./histograms.ts";
import { morphTemplates, type TemplateVariation } from "./morphing.ts";
import { buildStack } from "./stack.ts";

const DEFAULT_MAX_BINS = 120;

/** What a plot of histograms needs besides their counts. */
export interface CountsDescription {
  /** Has one more of the increasing, finite `edges` than there are bins, or else a name for each bin. */
  readonly axis?: Pick<Axis, "title" | "edges" | "categories">;
  readonly plots?: PlotOptions;
  /** The templates under the nuisance parameters, in the bins of the counts. */
  readonly variations?: readonly TemplateVariation[];
}

/** The indices of the `edges` that a plot keeps. A requested edge moves to the nearest one that exists. */
function selectEdgeIndices(
  edges: readonly number[],
  data: readonly number[],
  { bins = DEFAULT_MAX_BINS, range }: AxisOptions,
): number[] {
  const findBin = createBinFinder(createEdgeAxis("", edges));
  const findNearestEdge = (value: number): number => {
    const bin = findBin(value);
    return bin + Number(value - edges[bin] > edges[bin + 1] - value);
  };
  const requested = [...new Set((typeof bins === "number" ? (range ?? []) : bins).map(findNearestEdge))];
  if (typeof bins !== "number" && requested.length > 1) return requested;
  const maxBins = typeof bins === "number" ? bins : DEFAULT_MAX_BINS;
  // Where bins must be merged, none is spent on the ends that have no data.
  const isCropped = data.length > maxBins && data.some(Boolean);
  const defaultEnds = isCropped ? [data.findIndex(Boolean), data.findLastIndex(Boolean) + 1] : [0, data.length];
  const [first, last] = requested.length > 1 ? requested : defaultEnds;
  const stride = Math.ceil((last - first) / maxBins);
  return [...Array.from({ length: Math.ceil((last - first) / stride) }, (_, bin) => first + bin * stride), last];
}

/** The stack of a fit of histograms. Adjacent bins are merged as the options ask, or where they are too many to draw. */
export function buildCountsStack(
  { data, dataSumw2 = data, templates }: Counts,
  { fractions, parameters }: Estimate,
  { axis: { title, edges: givenEdges, categories } = { title: "bin" }, plots = {}, variations }: CountsDescription,
): Stack {
  const options = getAxisOptions(plots, title, "stack");
  const edges = givenEdges ?? Array.from({ length: data.length + 1 }, (_, index) => index + 0.5);
  const kept = selectEdgeIndices(edges, data, options);
  const starts = kept.with(0, 0).with(-1, data.length);
  const mergeBins = (values: ArrayLike<number>): number[] => {
    const all = Array.from(values);
    return starts.slice(1).map((end, bin) => sum(all.slice(starts[bin], end)));
  };
  const merged = morphTemplates(
    normaliseTemplates(templates.map(({ sumw, sumw2 }) => ({ sumw: mergeBins(sumw), sumw2: mergeBins(sumw2) }))),
    variations?.map((variation) => ({ ...variation, histograms: variation.histograms.map(mergeBins) })),
    parameters,
  );
  return {
    axis: {
      ...createEdgeAxis(
        title,
        kept.map((index) => edges[index]),
        options.log,
      ),
      ...(categories && kept.length === edges.length && { categories }),
    },
    ...buildStack({ sumw: mergeBins(data), sumw2: mergeBins(dataSumw2) }, merged, fractions),
  };
}
