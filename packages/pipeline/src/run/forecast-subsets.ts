import type { Choice, Context, FitContext, LabelledSample, Projection, Registry } from "@mixfit/core";
import { type Batch, createBatchRunner, loadRegistry, projectTraining } from "@mixfit/core/host";
import { type Forecast, forecastErrors } from "../analysis/forecast.ts";
import type { SubsetForecaster } from "../analysis/ranking.ts";
import { projectNuisances } from "../nuisance/project.ts";
import type { NuisanceSource } from "../nuisance/sources.ts";

/** All that a forecast depends on, except the features. */
export interface ForecastPlan {
  readonly sample: LabelledSample;
  readonly nuisances: readonly NuisanceSource[];
  readonly projector: Choice;
  readonly fitter: Choice;
  readonly fitOptions: Omit<FitContext, keyof Context>;
  readonly target: { readonly events: number; readonly fractions: readonly number[] };
}

/** Trains the projector on the features `names`, and forecasts the errors that it gives. */
export async function forecastSubset(
  { sample, nuisances, projector, fitter, fitOptions, target }: ForecastPlan,
  names: readonly string[],
  registry: Registry,
  context: Context,
): Promise<{ forecast: Forecast; projection: Projection }> {
  const projected = await projectTraining(projector, sample, names, registry, context);
  const fitContext = { ...context.span(1, 1), ...fitOptions };
  let { training } = projected;
  if (nuisances.length > 0) {
    const wholeSample = { sample, sliceRows: new Int32Array(sample.size).map((_, row) => row) };
    ({ training } = await projectNuisances(nuisances, wholeSample, projected, registry, fitContext));
  }
  const forecast = await forecastErrors(training, fitter, target, registry, fitContext);
  return { forecast, projection: projected.projection };
}

/** The thread task: the forecast for each subset of a batch. */
export async function forecastBatch(
  { model, modules, items }: Batch<ForecastPlan, readonly string[]>,
  context: Context,
): Promise<Forecast[]> {
  const registry = await loadRegistry(modules);
  return Array.fromAsync(items, async (names) => (await forecastSubset(model, names, registry, context)).forecast);
}

/**
 * Forecasts each subset on a thread of its own, and calls `onForecast` after each. A plan with nuisance parameters holds
 * functions, so it stays on this thread, as does a plugin without a module.
 */
export function createSubsetForecaster(
  plan: ForecastPlan,
  registry: Registry,
  context: Context,
  onForecast: () => Promise<void>,
): SubsetForecaster {
  const task = { module: import.meta.url, run: forecastBatch };
  const runBatch =
    context.threads > 1 && plan.nuisances.length === 0 && createBatchRunner(task, plan, registry, context);
  async function computeForecast(names: readonly string[]): Promise<Forecast> {
    const forecast = runBatch
      ? (await runBatch([names]))[0]
      : (await forecastSubset(plan, names, registry, context.stage(""))).forecast;
    await onForecast();
    return forecast;
  }
  return (subsets) =>
    runBatch ? Promise.all(subsets.map(computeForecast)) : Array.fromAsync(subsets, computeForecast);
}
