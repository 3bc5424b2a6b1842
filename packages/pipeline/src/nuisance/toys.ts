import { type Context, gather, InputError, type LabelledSample, type Random } from "@mixfit/core";
import { takeRows } from "@mixfit/core/host";
import { createVector } from "@mixfit/numeric";
import type { Variation } from "../analysis/variations/matching.ts";
import { isKept } from "../input/events/selection.ts";
import type { TrainingEvents } from "../input/events/training.ts";
import { joinSamples } from "./complete-sample.ts";
import { evaluateRows } from "./expressions.ts";
import { extendHoldout } from "./holdout.ts";
import { matchPreselectionRows, type NuisanceSource } from "./sources.ts";

/** The held-out events at drawn values of the nuisance parameters. */
export interface VariedPool {
  /** For each parameter. */
  readonly values: readonly number[];
  /** For each slice. */
  readonly samples: readonly LabelledSample[];
}

/** Events with the slice of each. */
type Sliced = Pick<TrainingEvents, "sample" | "slices">;

const listClasses = ({ yields }: NuisanceSource): number[] => yields.map(({ classIndex }) => classIndex);

function filterRows({ sample, slices }: Sliced, isUsed: (row: number) => boolean): Sliced {
  const rows = new Uint32Array(sample.size).map((_, row) => row).filter(isUsed);
  return { sample: takeRows(sample, rows), slices: gather(slices, rows, new Uint32Array(rows.length)) };
}

/** A unit normal value inside `range`. A flat prior has no distribution to draw from, and is treated alike. */
function drawValue([low, high]: readonly number[], random: Random): number {
  const value = random.normal();
  return value >= low && value <= high ? value : drawValue([low, high], random);
}

/**
 * Draws the parameters from their priors, and gives the events that `isHeldOut` marks at those values. Expressions are
 * evaluated at any value, and together. A parameter that is given by samples has events only at ±1, which have the
 * prior's variance, and only with the other parameters of its classes at 0. So such parameters and the expressions take
 * turns in a random order, and one whose classes are already varied stays at 0.
 */
export async function drawVariedPool(
  sources: readonly NuisanceSource[],
  nominal: TrainingEvents,
  { isHeldOut, sliceCount }: { readonly isHeldOut: Uint8Array; readonly sliceCount: number },
  random: Random,
  context: Context,
): Promise<VariedPool> {
  const values = createVector(sources.length);
  const expressionSources = sources.filter(({ expressions }) => expressions);
  const turns = [expressionSources, ...sources.filter(({ samples }) => samples).map((source) => [source])];
  const variedClasses = new Set<number>();
  const parts: Sliced[] = [];
  for (const turn of random.shuffle(turns)) {
    const classes = new Set(turn.flatMap(listClasses));
    if (classes.size === 0 || !classes.isDisjointFrom(variedClasses)) continue;
    for (const classIndex of classes) variedClasses.add(classIndex);
    if (turn === expressionSources) {
      for (const source of turn) values[sources.indexOf(source)] = drawValue(source.parameter.range, random);
      for (const classIndex of classes) {
        const active = turn.filter((source) => listClasses(source).includes(classIndex));
        const activeValues = active.map((source) => values[sources.indexOf(source)]);
        parts.push(await evaluateHeldOut(active, activeValues, { nominal, isHeldOut, classIndex }, context));
      }
      continue;
    }
    const index = random.integer(turn[0].samples!.length);
    values[sources.indexOf(turn[0])] = turn[0].config.samples[index].value;
    parts.push(selectHeldOut(turn[0].samples![index], isHeldOut, classes));
  }
  parts.push(filterRows(nominal, (row) => isHeldOut[row] === 1 && !variedClasses.has(nominal.sample.labels[row])));
  const samples = Array.from({ length: sliceCount }, (_, slice) =>
    joinSamples(parts.map((part) => filterRows(part, (row) => part.slices[row] === slice).sample)),
  );
  return { values, samples };
}

function selectHeldOut(variation: Variation, isHeldOut: Uint8Array, classes: ReadonlySet<number>): Sliced {
  const { sample, nominalRows } = variation;
  const flags = extendHoldout(isHeldOut, nominalRows, sample);
  return filterRows(variation, (row) => flags[row] === 1 && classes.has(sample.labels[row]));
}

/** The held-out events of one class that pass the selection with `sources` at `values`. */
async function evaluateHeldOut(
  sources: readonly NuisanceSource[],
  values: readonly number[],
  { nominal, isHeldOut, classIndex }: { nominal: TrainingEvents; isHeldOut: Uint8Array; classIndex: number },
  context: Context,
): Promise<Sliced> {
  const { preselectionSample } = nominal;
  const flags = extendHoldout(isHeldOut, matchPreselectionRows(nominal), preselectionSample);
  const rows = new Uint32Array(flags.length)
    .map((_, row) => row)
    .filter((row) => flags[row] === 1 && preselectionSample.labels[row] === classIndex);
  const settings = sources.map(({ expressions }, index) => [expressions!.formulas, values[index]] as const);
  const evaluated = await evaluateRows(sources[0].expressions!.raw, settings, rows, context);
  if (!evaluated) {
    const point = sources.map(({ config }, index) => `${config.name} = ${values[index].toFixed(2)}`).join(", ");
    throw new InputError(`At ${point} an expression is not finite, or a weight's factor is negative.`, ["nuisances"]);
  }
  const { columns, weights, statuses, slices } = evaluated;
  const sample = { ...takeRows(preselectionSample, rows), features: nominal.sample.features, columns, weights };
  return filterRows({ sample, slices }, (row) => isKept(statuses[row]));
}
