import { formatList, quote, type SourceFile } from "@mixfit/core";
import type { PagedFile } from "../binary/paged.ts";
import { createFileError } from "../errors.ts";
import type { Axis, Histogram } from "./objects.ts";

/** The index of a bin that a histogram lacks, and whose content is 0. */
const ABSENT = -1;

type NamedHistogram = readonly [name: string, histogram: Histogram];

const getAxes = ({ _typename, fXaxis, fYaxis }: Histogram): Axis[] =>
  _typename.startsWith("TH2") ? [fXaxis, fYaxis] : [fXaxis];

/** Every bin number of an axis, with the underflow bin first and the overflow bin last. */
const listBins = ({ fNbins }: Axis): number[] => Array.from({ length: fNbins + 2 }, (_, bin) => bin);

/** Equal for axes whose edges agree to single precision. */
function getEdgesKey({ fNbins, fXmin, fXmax, fXbins }: Axis): string {
  const edges = Array.from({ length: fNbins + 1 }, (_, edge) =>
    Math.round((1e6 * ((fXbins[edge] ?? fXmin + ((fXmax - fXmin) * edge) / fNbins) - fXmin)) / (fXmax - fXmin)),
  );
  return [Math.fround(fXmin), Math.fround(fXmax), ...edges].join();
}

/** The labels by bin number. ROOT keeps that number in `fUniqueID`, which some other writers leave at 0. */
const getLabels = ({ fLabels }: Axis): Map<number, string> =>
  new Map(
    (fLabels?.arr ?? [])
      .map(({ fUniqueID, fString }, index) => [fUniqueID || index + 1, fString] as const)
      .filter(([, label]) => label !== ""),
  );

/** Whether each bin along one axis that has any content can be identified by its label. */
function isFullyLabelled(histogram: Histogram, dimension: number): boolean {
  const axis = getAxes(histogram)[dimension];
  const labels = getLabels(axis);
  const stride = dimension === 0 ? 1 : histogram.fXaxis.fNbins + 2;
  return (
    new Set(labels.values()).size === labels.size &&
    Array.from(histogram.fArray).every((content, cell) => {
      const bin = Math.floor(cell / stride) % (axis.fNbins + 2);
      return content === 0 || bin === 0 || bin > axis.fNbins || labels.has(bin);
    })
  );
}

/** For each histogram, its bin for each bin of the first one along an axis: by label where all have labels. */
function alignAxis(
  file: SourceFile,
  histograms: readonly NamedHistogram[],
  dimension: number,
  binningRemedy: string,
): number[][] {
  const axes = histograms.map(([, histogram]) => getAxes(histogram)[dimension]);
  const labels = axes.map(getLabels);
  const reference = Math.max(
    0,
    labels.findIndex(({ size }) => size > 0),
  );
  const formatPair = (first: number, second: number): string =>
    `the histograms ${quote(histograms[first][0])} and ${quote(histograms[second][0])}`;
  const relabelled = labels.findIndex(
    (other) =>
      other.size > 0 &&
      (other.size !== labels[reference].size ||
        [...other].some(([bin, label]) => labels[reference].get(bin) !== label)),
  );
  const edgesKeys = axes.map(getEdgesKey);
  const rebinned = edgesKeys.findIndex((key) => key !== edgesKeys[0]);
  if (relabelled < 0 && rebinned < 0) return axes.map(listBins);

  const referenceLabels = new Set(labels[reference].values());
  for (const [index, other] of labels.entries()) {
    const unshared = [...new Set(other.values()).symmetricDifference(referenceLabels)];
    if (other.size === 0 || unshared.length === 0) continue;
    const cause = `${formatPair(reference, index)} have different bin labels: only one of them has ${formatList(unshared)}.`;
    throw createFileError(
      file,
      `${cause} Give every histogram the same labels, with a content of 0 where it has no events.`,
    );
  }
  const unlabelled = histograms.find(([, histogram]) => !isFullyLabelled(histogram, dimension));
  if (unlabelled && relabelled >= 0) {
    const cause = `${formatPair(reference, relabelled)} have their bin labels in different orders`;
    throw createFileError(
      file,
      `${cause}, and ${quote(unlabelled[0])} lacks a distinct label for each bin. Label every bin.`,
    );
  }
  if (unlabelled || referenceLabels.size === 0)
    throw createFileError(file, `${formatPair(0, rebinned)} have different bins. ${binningRemedy}`);

  return axes.map((axis, index) => {
    const binsByLabel = new Map(labels[index].entries().map(([bin, label]) => [label, bin]));
    const bins = listBins(axes[0]).map((bin) => binsByLabel.get(labels[0].get(bin) ?? "") ?? ABSENT);
    return bins.with(0, 0).with(-1, axis.fNbins + 1);
  });
}

/** The stored sums of squared weights, or else the contents if they are counts, which are their own variances. */
function getVariances({ fArray, fSumw2 }: Histogram): ArrayLike<number> | undefined {
  const hasCounts = Array.from(fArray).every((content) => Number.isInteger(content) && content >= 0);
  // SetBinContent leaves the sums at 0, so beside counts that says nothing.
  if (hasCounts && Array.from(fSumw2).every((variance) => variance === 0)) return fArray;
  return fSumw2.length > 0 ? fSumw2 : undefined;
}

/**
 * A row for each bin, with x running fastest, and for each histogram its contents and its sums of squared weights.
 * `binningRemedy` tells the user how to choose other histograms.
 */
export function describeHistograms(
  file: SourceFile,
  histogramsByName: ReadonlyMap<string, Histogram>,
  flow: boolean,
  binningRemedy: string,
): Omit<PagedFile, "format"> {
  const histograms = [...histogramsByName];
  const [[firstName, first]] = histograms;
  for (const [name, histogram] of histograms) {
    const axes = getAxes(histogram);
    if (histogram.fArray.length !== axes.reduce((count, { fNbins }) => count * (fNbins + 2), 1))
      throw new Error("a histogram does not match its axes");
    if (axes.length !== getAxes(first).length)
      throw createFileError(
        file,
        `the histograms ${quote(firstName)} and ${quote(name)} have different bins. ${binningRemedy}`,
      );
  }
  const [xBins, yBins] = getAxes(first).map((_, dimension) =>
    alignAxis(file, histograms, dimension, binningRemedy).map((bins) => (flow ? bins : bins.slice(1, -1))),
  );
  const columns = histograms.flatMap(([name, histogram], index) => {
    const stride = histogram.fXaxis.fNbins + 2;
    const selectRows = (values: ArrayLike<number>): number[] =>
      (yBins?.[index] ?? [0]).flatMap((y) =>
        xBins[index].map((x) => (x === ABSENT || y === ABSENT ? 0 : values[x + stride * y])),
      );
    const variances = histogramsByName.has(`${name}_sumw2`) ? undefined : getVariances(histogram);
    return [
      { name, read: (): number[] => selectRows(histogram.fArray) },
      ...(variances ? [{ name: `${name}_sumw2`, read: (): number[] => selectRows(variances) }] : []),
    ];
  });
  const [width, firstBin] = [xBins[0].length, flow ? 0 : 1];
  return {
    rows: width * (yBins?.[0].length ?? 1),
    columns: columns.map(({ name }) => ({ name, type: "number" })),
    pages: (selected) => selected.map((index) => [columns[index].read()].values()),
    locate: (row) =>
      yBins ? `bin (${(row % width) + firstBin}, ${Math.floor(row / width) + firstBin})` : `bin ${row + firstBin}`,
  };
}
