import type { Choice, Context, Options, Projection, Registry } from "@mixfit/core";
import { loadProjection, selectColumns } from "@mixfit/core/host";
import {
  anchorForecasts,
  computeAnchorFactors,
  extrapolateForecast,
  isScreeningAccurate,
  scaleForecast,
} from "../analysis/anchoring.ts";
import type { Forecast } from "../analysis/forecast.ts";
import {
  cacheForecasts,
  eliminateFeatures,
  isCheckpointSize,
  omitFeature,
  type SubsetForecaster,
} from "../analysis/ranking.ts";
import { subsampleForScreening } from "../analysis/subsample.ts";
import { createSubsetForecaster, type ForecastPlan, forecastSubset } from "./forecast-subsets.ts";

export interface Subset extends Forecast {
  readonly features: readonly string[];
  /** The errors come from a quick training, scaled to agree with full trainings on other subsets. */
  readonly approximate: boolean;
}

export interface RankedFeature {
  readonly name: string;
  /** The error with this feature alone, and with all the others. A single feature has no `without`. */
  readonly alone: number;
  readonly without?: number;
}

/** For progress only. */
const FORECASTS_PER_FEATURE = 5;

/** The projector with its `getScreeningOptions`, if it has any. */
async function getScreeningProjector(
  { sample }: ForecastPlan,
  projection: Projection,
  registry: Registry,
): Promise<Choice | undefined> {
  const { projector, model } = await loadProjection(projection, registry);
  const choice = projection.projector;
  const options: Options | undefined = await registry.runWithErrorContext("projector", choice.use, async () =>
    projector.getScreeningOptions?.(model, selectColumns(sample, projection.features), choice.options),
  );
  return options && { ...choice, options };
}

/**
 * Ranks `features` by backward elimination. Where the projector has a quick training that is about as precise as its
 * full one, that compares the subsets, and full trainings at the checkpoint sizes anchor the errors.
 */
export async function rankFeatures(
  features: readonly string[],
  plan: ForecastPlan,
  registry: Registry,
  context: Context,
): Promise<{ ranking: RankedFeature[]; subsets: Subset[] }> {
  const full = await forecastSubset(plan, features, registry, context.stage("Training"));
  const stage = context.stage("Ranking features");
  let forecastCount = 0;
  const reportForecast = (): Promise<void> =>
    stage.progress(++forecastCount / (FORECASTS_PER_FEATURE * features.length));
  function createScreener(projector: Choice): SubsetForecaster {
    // A nuisance parameter's varied events refer to rows of the whole sample.
    const sample = plan.nuisances.length > 0 ? plan.sample : subsampleForScreening(plan.sample);
    const forecastSubsets = createSubsetForecaster({ ...plan, sample, projector }, registry, context, reportForecast);
    return async (subsets) =>
      (await forecastSubsets(subsets)).map((forecast) => extrapolateForecast(forecast, sample.size / plan.sample.size));
  }

  const trainSubsets = cacheForecasts(createSubsetForecaster(plan, registry, context, reportForecast), [
    features,
    full.forecast,
  ]);
  const quickProjector = features.length > 2 && (await getScreeningProjector(plan, full.projection, registry));
  let forecastSubsets = quickProjector ? cacheForecasts(createScreener(quickProjector)) : trainSubsets;
  // The single features keep the other threads busy meanwhile.
  const [screenedFull] = await forecastSubsets([features, ...features.map((name) => [name])]);
  if (!isScreeningAccurate(screenedFull, full.forecast)) forecastSubsets = trainSubsets;

  const { order, remainingSets } = await eliminateFeatures(features, forecastSubsets);
  const screened = await forecastSubsets(remainingSets);
  const alone = await forecastSubsets(order.map((name) => [name]));
  const isAnchor = ({ length }: readonly string[]): boolean =>
    forecastSubsets === trainSubsets || (length > 1 && isCheckpointSize(length, features.length));
  // The largest, which take longest, start first.
  const anchors = remainingSets.filter(isAnchor).toReversed();
  const trainedAnchors = await trainSubsets(anchors);
  const trained = remainingSets.map((names) => (isAnchor(names) ? trainedAnchors[anchors.indexOf(names)] : undefined));
  const anchored = anchorForecasts(screened, trained);

  const factors = computeAnchorFactors(screened.at(-1)!, full.forecast);
  const without = features.length > 1 ? await forecastSubsets(order.map((name) => omitFeature(features, name))) : [];
  const ranking = order.map((name, index) => ({
    name,
    alone: alone[index].error,
    // Without the last feature, the subset is that of the row above.
    ...(without[index] && {
      without: (index === order.length - 1 ? anchored[index - 1] : scaleForecast(without[index], factors)).error,
    }),
  }));
  const subsets = remainingSets.map((names, index) => ({
    features: names,
    ...anchored[index],
    approximate: !trained[index],
  }));
  return { ranking, subsets };
}
