import { type Counts, InputError } from "@mixfit/core";
import {
  copyVector,
  createUniformFractions,
  createVector,
  type FixedFractions,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { type Histograms, normaliseMixture, normaliseTemplates } from "./histograms.ts";
import { createLinearParents } from "./partition.ts";
import { computeEffectiveEvents, estimateEventWeights } from "./template-statistics.ts";

// These thresholds are judgements, which `bench/calibration/histograms.ts` checks.
/** A content below this proportion of its template's total is lost in the rounding of that total. */
const CONTENT_TOLERANCE = 1e-15;
/** At most one entry, with under this proportion of an event's weight, is padding. */
const PADDING_WEIGHT_RATIO = 0.01;
/** An empty bin belongs to a sparse region if a neighbouring filled bin has fewer effective events than this. */
const SPARSE_REGION_EVENTS = 10;
/** Data in an empty bin are a fluctuation unless their probability is below this. */
const FLUCTUATION_P_VALUE = 1e-6;

export interface GivenHistograms {
  readonly histograms: Histograms;
  /** The indices of the bins that were left out although they hold data. */
  readonly droppedBins: number[];
}

/** Sets to zero the contents that stand for zero: padding such as 1e-5 ± 1e-5, and the far tails of analytic shapes. */
function removePadding(template: Counts["templates"][number]): Record<"sumw" | "sumw2", number[]> {
  const [sumw, sumw2] = [copyVector(template.sumw), copyVector(template.sumw2)];
  const weights = estimateEventWeights(sumw, sumw2);
  const tolerance = CONTENT_TOLERANCE * sum(sumw);
  for (let bin = 0; bin < sumw.length; bin++) {
    const magnitude = Math.abs(sumw[bin]);
    const isSingleEntry = sumw2[bin] === 0 || magnitude * magnitude < 1.5 * sumw2[bin];
    const isPadding = isSingleEntry && magnitude < PADDING_WEIGHT_RATIO * weights[bin];
    if (!isPadding && magnitude >= tolerance) continue;
    sumw[bin] = 0;
    // Weights that cancel leave a variance of whole events.
    if (sumw2[bin] < Math.max(PADDING_WEIGHT_RATIO * weights[bin] ** 2, tolerance ** 2)) sumw2[bin] = 0;
  }
  return { sumw, sumw2 };
}

/**
 * Marks the empty bins that sparse templates explain, which are merged with their neighbours like any sparse bin.
 * With N mixture and M template events, all n events of a bin fall in the mixture with probability (N / (N + M))^n.
 */
function markFluctuations(histograms: Histograms, isKept: boolean[]): void {
  const { shapes, variances, shares, events, fixed } = histograms;
  const fractions = createUniformFractions(shapes.length, fixed);
  const effectiveEvents = computeEffectiveEvents(histograms, fractions);
  const templateEvents = 1 / sum(variances.map((variance, k) => fractions[k] ** 2 * sum(variance)));
  const maxCount = -Math.log(FLUCTUATION_P_VALUE) / Math.log1p(templateEvents / events);
  for (let start = isKept.indexOf(false); start >= 0;) {
    const nextFilled = isKept.indexOf(true, start);
    const end = nextFilled < 0 ? isKept.length : nextFilled;
    if ([start - 1, end].some((bin) => effectiveEvents[bin] < SPARSE_REGION_EVENTS))
      for (let bin = start; bin < end; bin++) isKept[bin] = shares[bin] !== 0 && shares[bin] * events <= maxCount;
    start = isKept.indexOf(false, end);
  }
}

/** Normalises the user's histograms, and leaves out the bins that no template fills. */
export function buildHistograms({ data, dataSumw2, templates }: Counts, fixed: FixedFractions): GivenHistograms {
  const negativeBin = dataSumw2 ? -1 : data.findIndex((count) => !(count >= 0));
  if (negativeBin >= 0) {
    throw new InputError(
      `Bin ${negativeBin} of the data holds ${data[negativeBin]}. Counts must be 0 or more: merge it with a neighbour.`,
    );
  }
  const names = templates.map(({ name }) => name);
  const contents = templates.map(removePadding);
  const selectBins = (isSelected?: readonly boolean[]): Histograms => {
    const select = (values: Vector): Vector =>
      isSelected ? copyVector(values.filter((_, bin) => isSelected[bin])) : values;
    const counts = select(copyVector(data));
    // A class that is fixed at 0 may have no bin left. Its shape then has no effect.
    const selectRows = (key: "sumw" | "sumw2"): Vector[] =>
      contents.map((content, k) =>
        fixed?.[k] === 0 && !(sum(select(content.sumw)) > 0) ? createVector(counts.length, 1) : select(content[key]),
      );
    return {
      ...normaliseTemplates(names, selectRows("sumw"), selectRows("sumw2"), createLinearParents(counts.length)),
      ...normaliseMixture(counts, dataSumw2 ? select(copyVector(dataSumw2)) : counts),
      fixed,
    };
  };

  const isKept = data.map((): boolean => false);
  for (const { sumw, sumw2 } of contents.filter((_, k) => fixed?.[k] !== 0))
    for (let bin = 0; bin < sumw.length; bin++) isKept[bin] ||= sumw[bin] > 0 || sumw2[bin] > 0;
  const complete = selectBins();
  if (!isKept.includes(false)) return { histograms: complete, droppedBins: [] };
  markFluctuations(complete, isKept);
  return {
    histograms: selectBins(isKept),
    droppedBins: [...data.keys()].filter((bin) => !isKept[bin] && data[bin] !== 0),
  };
}
