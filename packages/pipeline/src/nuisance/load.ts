import { type Context, groupRowsByCode } from "@mixfit/core";
import { combineRows, createVector } from "@mixfit/numeric";
import type { Variation } from "../analysis/variations/matching.ts";
import type { Pipeline } from "../config/resolve.ts";
import type { EventRequest } from "../input/events/read-events.ts";
import type { PreprocessingConfig } from "../input/events/selection.ts";
import type { TrainingEvents } from "../input/events/training.ts";
import { compileFormula } from "../input/tables/formulas.ts";
import type { Input } from "../input/tables/open.ts";
import { NUISANCE_MODEL_VERSION, type NuisanceModel } from "./context.ts";
import { createExpressionSource } from "./expression-source.ts";
import { compileNuisance, listFormulas, type NuisanceFormulas } from "./expressions.ts";
import { type RetainedColumns, retainInput } from "./retained-input.ts";
import { createSampleSource } from "./sample-source.ts";
import { type NuisanceSource, selectCountedEvents } from "./sources.ts";
import { computeRelativeCovariances } from "./yield-noise.ts";

/** The training inputs, prepared so that the parameters' expressions can be evaluated on their rows. */
export interface PreparedExpressions {
  readonly inputs: readonly Input[];
  readonly retained: readonly RetainedColumns[];
  /** For each parameter that has expressions. */
  readonly formulas: readonly (NuisanceFormulas | undefined)[];
}

export async function prepareExpressions(
  { nuisances, derive, cuts, registry }: Pipeline,
  inputs: readonly Input[],
): Promise<PreparedExpressions> {
  const formulas = await Array.fromAsync(nuisances, (config) => compileNuisance(config, registry));
  if (!formulas.some(Boolean)) return { inputs, retained: [], formulas };
  const derived = await Array.fromAsync(derive, ([name, text]) => compileFormula(text, registry, ["derive", name]));
  const evaluated = [...derived, ...formulas.flatMap((compiled) => (compiled ? listFormulas(compiled) : []))];
  const retaining = await Array.fromAsync(inputs, async (input) => {
    const { keys, path } = input.origin;
    const conditions = [
      ...cuts.map((text, index) => ({ text, path: ["cuts", index] })),
      ...(keys.cuts ?? []).map((text, index) => ({ text, path: [...path, "cuts", index] })),
    ];
    const compiled = await Array.fromAsync(conditions, (cut) => compileFormula(cut.text, registry, cut.path));
    return retainInput(input, [...evaluated, ...compiled]);
  });
  return { inputs: retaining.map(({ input }) => input), retained: retaining.map(({ retained }) => retained), formulas };
}

/** `samples` has the events of each parameter's `down` and `up`, in the order of the pipeline. */
export function createNuisanceSources(
  { nuisances, derive, registry }: Pick<Pipeline, "nuisances" | "registry"> & Pick<PreprocessingConfig, "derive">,
  { retained, formulas }: Omit<PreparedExpressions, "inputs">,
  { nominal, samples, request }: { nominal: TrainingEvents; samples: readonly Variation[]; request: EventRequest },
  context: Context,
): Promise<NuisanceSource[]> {
  const raw = { ...request, inputs: retained, derive, registry };
  const [remaining, sliceCount] = [[...samples], (request.selector.slices?.edges.length ?? 2) - 1];
  return Array.fromAsync(nuisances, (config, index) =>
    formulas[index]
      ? createExpressionSource(config, index, { formulas: formulas[index], raw, nominal }, context)
      : createSampleSource(config, index, { samples: remaining.splice(0, config.samples.length), nominal, sliceCount }),
  );
}

/** What a model keeps of the parameters. Slices need it even without any, to divide a constrained yield. */
export function buildNuisanceModel(
  sources: readonly NuisanceSource[],
  nominal: TrainingEvents,
  sliceCount: number,
): NuisanceModel | undefined {
  if (sources.length === 0 && sliceCount === 1) return undefined;
  const { sample, slices } = nominal;
  const sums = Array.from({ length: sliceCount }, () => createVector(sample.classes.length));
  for (let row = 0; row < sample.size; row++) sums[slices[row]][sample.labels[row]] += sample.weights?.[row] ?? 1;
  const totals = combineRows(sums, createVector(sliceCount, 1));
  const covariances = (sliceCount > 1 ? groupRowsByCode(sample.labels, sample.classes.length) : []).map((rows) =>
    computeRelativeCovariances([selectCountedEvents(nominal, rows)], sliceCount),
  );
  return {
    version: NUISANCE_MODEL_VERSION,
    parameters: sources.map(({ parameter }) => parameter),
    yields: sources.flatMap(({ yields }) => yields),
    sliceProportions: sums.map((sliceSums) => sliceSums.map((value, classIndex) => value / totals[classIndex])),
    ...(sliceCount > 1 && {
      sliceVariances: sums.map((_, slice) => covariances.map((bySlice) => bySlice[slice][0][0])),
    }),
  };
}
