import { formatCount, gather, groupRowsByCode, InputError, type LabelledSample, LIMITS, quote } from "@mixfit/core";
import { takeRows } from "@mixfit/core/host";
import { type Matrix, MomentAccumulator, replaceElement, scaleVector, sum } from "@mixfit/numeric";
import type { Variation } from "../analysis/variations/matching.ts";
import type { NuisanceConfig } from "../config/nuisances.ts";
import type { TrainingEvents } from "../input/events/training.ts";
import { UNMATCHED } from "../input/matching/match-rows.ts";
import { extendHoldout } from "./holdout.ts";
import { type NuisanceSource, resolveClasses, selectCountedEvents, sumBySlice, type VariedSample } from "./sources.ts";
import { computeRelativeCovariances, computeYieldResponse } from "./yield-noise.ts";

/** Paired events correlate far more than this in most features, and independent ones not at all. */
const MIN_PAIRED_CORRELATION = 0.3;

/** Whether most events of a class are the nominal ones again, by the mean correlation of their features with those. */
function isPaired({ sample, nominalRows }: Variation, nominal: LabelledSample, classIndex: number): boolean {
  const classRows = groupRowsByCode(sample.labels, sample.classes.length)[classIndex];
  const rows = classRows.filter((row) => nominalRows[row] !== UNMATCHED);
  if (2 * rows.length < classRows.length) return false;
  const correlations = sample.columns.flatMap((column, index) => {
    const [accumulator, pair] = [new MomentAccumulator(2, true), new Float64Array(2)];
    for (let position = 0; position < rows.length; position += Math.ceil(rows.length / 4000)) {
      [pair[0], pair[1]] = [column[rows[position]], nominal.columns[index][nominalRows[rows[position]]]];
      if (!Number.isNaN(pair[0] + pair[1])) accumulator.add(pair, 0, 1, -1);
    }
    const [[first, product], [, second]] = accumulator.getMoments().perEvent;
    return first * second > 0 ? product / Math.sqrt(first * second) : [];
  });
  return sum(correlations) >= MIN_PAIRED_CORRELATION * correlations.length;
}

/**
 * The relative covariances of one class's sums of weights in `samples`, of which `nominal` is one. A separate simulation
 * of a fixed size lacks the noise of that size.
 */
function measureSampleCovariances(
  samples: readonly Variation[],
  nominal: TrainingEvents,
  { classIndex, paired }: { classIndex: number; paired: boolean },
  sliceCount: number,
): Matrix[] {
  let unitCount = nominal.sample.size;
  const counted = samples.map((variation) => {
    const { sample, nominalRows } = variation;
    const rows = groupRowsByCode(sample.labels, sample.classes.length)[classIndex];
    const events = selectCountedEvents(variation, rows);
    const units = events.units.map((unit, index) => {
      const nominalRow = paired ? nominalRows[rows[index]] : UNMATCHED;
      return nominalRow === UNMATCHED ? unitCount + unit : (nominal.sample.groups?.[nominalRow] ?? nominalRow);
    });
    unitCount += sample.size;
    return { ...events, units };
  });
  const covariances = computeRelativeCovariances(counted, sliceCount);
  const sizes = samples.map(
    ({ preselectionSample: { labels } }) => labels.filter((label) => label === classIndex).length,
  );
  const isSizeFixed = !nominal.preselectionSample.weights || new Set(sizes).size === 1;
  if (paired || !isSizeFixed) return covariances;
  return covariances.map((matrix) => matrix.map((row, m) => replaceElement(row, m, row[m] - 1 / sizes[m])));
}

/** A parameter that is given by samples at +1, at −1 or at both. */
export function createSampleSource(
  config: NuisanceConfig,
  parameterIndex: number,
  { samples, nominal, sliceCount }: { samples: readonly Variation[]; nominal: TrainingEvents; sliceCount: number },
): NuisanceSource {
  const { classes } = nominal.sample;
  const identity = {
    ...nominal,
    name: "nominal",
    nominalRows: new Int32Array(nominal.sample.size).map((_, row) => row),
  };
  const byValue = new Map<number, Variation>([
    [0, identity],
    ...config.samples.map(({ value }, index) => [value, samples[index]] as const),
  ]);
  const nodes = [...byValue.keys()].toSorted((left, right) => left - right);
  const affected = resolveClasses(config, classes).map((classIndex) => {
    for (const [index, { sample }] of samples.entries()) {
      if (sample.labels.includes(classIndex)) continue;
      const remedy = 'Add its events, or list the varied classes under "classes".';
      throw new InputError(
        `This sample has no class ${quote(classes[classIndex])}. ${remedy}`,
        config.samples[index].origins[0].path,
      );
    }
    return { classIndex, paired: samples.every((sample) => isPaired(sample, nominal.sample, classIndex)) };
  });

  const yields = affected.map(({ classIndex, paired }) => {
    const sums = nodes.map((node) => {
      const { preselectionSample } = byValue.get(node)!;
      const rows = groupRowsByCode(preselectionSample.labels, classes.length)[classIndex];
      const { kept, all } = sumBySlice(preselectionSample, sliceCount, rows);
      // Without weights, the size of a separate simulation says nothing of the yield.
      const scale = paired || preselectionSample.weights ? 1 : 1 / rows.length;
      return { kept: scaleVector(kept, scale), all: scaleVector(all, scale) };
    });
    const [kept, all] = [sums.map((own) => own.kept), sums.map((own) => own.all)];
    const response = computeYieldResponse(nodes, kept, () =>
      measureSampleCovariances(
        nodes.map((node) => byValue.get(node)!),
        nominal,
        { classIndex, paired },
        sliceCount,
      ),
    );
    return { parameterIndex, classIndex, nodes, kept, all, response };
  });
  const selectClasses: NuisanceSource["selectClasses"] = (slice, isHeldOut) =>
    affected.map(({ classIndex, paired }) => ({
      classIndex,
      relation: paired ? "paired" : "independent",
      proportion: 1,
      async getSample(value): Promise<VariedSample> {
        const { sample, slices, nominalRows, name } = byValue.get(value)!;
        const flags = isHeldOut && extendHoldout(isHeldOut, nominalRows, sample);
        const rows = groupRowsByCode(sample.labels, classes.length)[classIndex].filter(
          (row) => slices[row] === (slice ?? slices[row]) && !flags?.[row],
        );
        if (rows.length < LIMITS.minEventsPerClass) {
          const problem = `The sample ${quote(name)} has ${formatCount(rows.length, "event")} of the class ${quote(classes[classIndex])} in a slice`;
          throw new InputError(`${problem}, and needs ${LIMITS.minEventsPerClass}. Add events, or widen the slices.`, [
            "nuisances",
            config.name,
          ]);
        }
        return { sample: takeRows(sample, rows), nominalRows: gather(nominalRows, rows, new Int32Array(rows.length)) };
      },
    }));
  return {
    config,
    samples,
    parameter: { name: config.name, prior: config.prior, range: [-1, 1] },
    nodes,
    yields,
    selectClasses,
  };
}
