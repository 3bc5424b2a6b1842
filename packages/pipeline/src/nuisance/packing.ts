import type { Context, Registry } from "@mixfit/core";
import type { Variation } from "../analysis/variations/matching.ts";
import type { NuisanceConfig } from "../config/nuisances.ts";
import type { ColumnRequest } from "../input/events/read-events.ts";
import { compileSelector, type PreprocessingConfig } from "../input/events/selection.ts";
import type { TrainingEvents } from "../input/events/training.ts";
import type { TrainingSummary } from "../input/training-summary.ts";
import { compileNuisance } from "./expressions.ts";
import { createNuisanceSources } from "./load.ts";
import type { RetainedColumns } from "./retained-input.ts";
import type { NuisanceSource } from "./sources.ts";

/** A training sample with the means to vary it, as plain data, which can pass to a study's jobs. */
export interface PackedNuisances {
  readonly nominal: TrainingEvents;
  readonly configs: readonly NuisanceConfig[];
  readonly samples: readonly Variation[];
  readonly retained: readonly RetainedColumns[];
  readonly columns: readonly ColumnRequest[];
  readonly preprocessing: PreprocessingConfig;
}

/** Undefined without nuisance parameters. It holds no file names or hashes, so equal events give equal bytes. */
export function packNuisances(training: {
  readonly nominal: TrainingEvents;
  readonly nuisances: readonly NuisanceSource[];
  readonly summary: TrainingSummary;
}): PackedNuisances | undefined {
  const { nominal, nuisances, summary } = training;
  if (nuisances.length === 0) return undefined;
  return {
    nominal: { ...nominal, records: [] },
    configs: nuisances.map(({ config }) => ({
      ...config,
      samples: config.samples.map(({ value }) => ({ value, origins: [] })),
    })),
    samples: nuisances.flatMap(({ samples = [] }) => samples.map((sample) => ({ ...sample, records: [] }))),
    retained: nuisances.find(({ expressions }) => expressions)?.expressions!.raw.inputs ?? [],
    columns: summary.columns,
    preprocessing: summary.preprocessing,
  };
}

export async function unpackNuisances(
  { nominal, configs, samples, retained, columns, preprocessing }: PackedNuisances,
  registry: Registry,
  context: Context,
): Promise<NuisanceSource[]> {
  const formulas = await Array.fromAsync(configs, (config) => compileNuisance(config, registry));
  const request = { columns, selector: await compileSelector(preprocessing, registry) };
  const pipeline = { nuisances: configs, derive: preprocessing.derive, registry };
  return createNuisanceSources(pipeline, { retained, formulas }, { nominal, samples, request }, context);
}
