import { type Context, normalised, type Result } from "@mixfit/core";
import { addScaled, combineRows, createVector, multiplyElementwise, sum, type Vector } from "@mixfit/numeric";
import { groupIntoSources } from "../analysis/variations/sources.ts";
import type { InferenceOptions } from "../config/inference-options.ts";
import type { WorkspaceSink } from "../config/settings.ts";
import type { HistogramInput, HistogramPart } from "../histograms/load.ts";
import { estimateNoiseProportion } from "../histograms/noise-proportion.ts";
import type { Channel, ClassShift, Systematic } from "./channel.ts";
import { findFilledRanges, type Histogram, mergeBins } from "./histograms.ts";
import { computeBinPositions, smoothLogRatios } from "./smoothing.ts";
import { addOutcome, ChannelTester, createDesign, describeMissingModel } from "./test-channels.ts";
import { buildWorkspace } from "./workspace.ts";

/** A varied template is smoothed if it has this proportion of the noise of an independent sample, in this many bins. */
const MIN_NOISE_PROPORTION = 0.25;
const MIN_SMOOTHED_BINS = 8;

function computeShift(base: Histogram, varied: Histogram, positions: Vector): ClassShift {
  const shape = normalised(base.sumw);
  const yieldRatio = sum(varied.sumw) / sum(base.sumw);
  const proportion = shape.length < MIN_SMOOTHED_BINS ? 0 : estimateNoiseProportion(base, varied);
  if (proportion < MIN_NOISE_PROPORTION) return { changes: addScaled(normalised(varied.sumw), shape, -1), yieldRatio };
  const overlap = base.sumw2.map((variance, bin) => (1 - proportion) * Math.sqrt(variance * varied.sumw2[bin]));
  const { changes, noise } = smoothLogRatios({ base, varied, overlap }, positions, [{ start: 0, end: shape.length }]);
  return {
    changes: changes.map((ratio, bin) => shape[bin] * Math.expm1(ratio)),
    yieldRatio,
    noise: noise && { ...noise, modes: noise.modes.map((mode) => multiplyElementwise(mode, shape)) },
  };
}

/** The user's bins, merged where the backgrounds' templates are sparse. */
function buildChannel(
  { variations, parameters }: HistogramInput,
  { counts, variedTemplates, nuisanceTemplates }: HistogramPart,
  isBackground: (classIndex: number) => boolean,
): Omit<Channel, "proportions"> {
  const { data, dataSumw2 = data } = counts!;
  const backgrounds = counts!.templates.filter((_, k) => isBackground(k));
  const ranges = findFilledRanges(backgrounds, { start: 0, end: data.length });
  const templates = counts!.templates.map((template) => mergeBins(template, ranges));
  const density = combineRows(
    templates.map(({ sumw }) => normalised(sumw.map(Math.abs))),
    createVector(templates.length, ranges.length),
  );
  const positions = computeBinPositions(density, [{ start: 0, end: ranges.length }]);
  const getShift = (classIndex: number, varied?: Histogram): ClassShift | undefined =>
    varied && computeShift(templates[classIndex], mergeBins(varied, ranges), positions);

  const sources = groupIntoSources(
    variations.flatMap(({ name, alternative }, index) => (alternative ? [] : { variation: name, index })),
  );
  const ofVariations = sources.flatMap((members) =>
    templates.map((_, classIndex): Systematic => {
      const [up, down] = members.map(({ index }) => getShift(classIndex, variedTemplates[index][classIndex]));
      const name = `variation ${members[0].variation}`;
      return { name, prior: "normal", interpolation: "linear", keepsTotal: true, classIndex, up, down };
    }),
  );
  const ofNuisances = nuisanceTemplates.map(({ parameterIndex, classIndex, nodes, templates: varied }): Systematic => {
    const { name, prior } = parameters[parameterIndex];
    const [up, down] = [1, -1].map((node) => getShift(classIndex, varied[nodes.indexOf(node)]));
    return { name: `nuisance ${name}`, prior, interpolation: "linear", keepsTotal: false, classIndex, up, down };
  });
  return {
    templates,
    systematics: [...ofVariations, ...ofNuisances],
    data: mergeBins({ sumw: data, sumw2: dataSumw2 }, ranges),
  };
}

/** The binned likelihood of the `parts` of one group goes to `onWorkspace`, and its tests to their `nominal` results. */
export async function testHistograms(
  input: HistogramInput,
  { parts, nominal }: { readonly parts: readonly HistogramPart[]; readonly nominal: readonly Result[] },
  options: InferenceOptions,
  context: Context,
  onWorkspace?: WorkspaceSink,
): Promise<Result[]> {
  const design = createDesign(options, input.classes);
  const isBackground = (k: number): boolean => k !== design.signalIndex && design.fixed?.[k] !== 0;
  const built = parts.flatMap((part, index) =>
    part.counts ? { ...buildChannel(input, part, isBackground), slice: nominal[index].slice } : [],
  );
  const sumClass = ({ templates }: Pick<Channel, "templates">, k: number): number => sum(templates[k].sumw);
  const totals = input.classes.map((_, k) => sum(built.map((channel) => sumClass(channel, k))));
  const channels = built.map((channel) => ({
    ...channel,
    proportions: totals.map((total, k) => sumClass(channel, k) / total),
  }));
  const [{ estimator, group }] = nominal;
  if (channels.length > 0)
    await onWorkspace?.(buildWorkspace(design, channels), { estimator, ...(group !== undefined && { group }) });
  if (!options.hypothesisTest) return [...nominal];

  // To combine only the slices that have events would select upward fluctuations.
  if (design.combineSlices && channels.length < parts.length) {
    const notice = describeMissingModel(
      'A slice has no data, and "combineSlices" cannot leave it out. Merge it with another.',
    );
    return nominal.map((result) => addOutcome(result, notice));
  }
  const tester = new ChannelTester(design, channels, options.hypothesisTest);
  return await Array.fromAsync(nominal, async (result, index) =>
    result.error
      ? result
      : addOutcome(
          result,
          await tester.test(result.slice, context.span(index / parts.length, (index + 1) / parts.length)),
        ),
  );
}
