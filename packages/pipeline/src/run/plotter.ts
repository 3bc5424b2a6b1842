import type { EstimateContext, ProjectedTraining, Result } from "@mixfit/core";
import { binFeatures, buildFeatureStacks, selectWorstFitting } from "../analysis/plots/features.ts";
import type { Histogram } from "../analysis/plots/histograms.ts";
import { morphTemplates } from "../analysis/plots/morphing.ts";
import { binPosteriors, buildPosteriorTemplates, type PosteriorTemplates } from "../analysis/plots/posteriors.ts";
import { addDetails, selectPlotted } from "../analysis/plots/results.ts";
import { buildStack } from "../analysis/plots/stack.ts";
import { getAxisOptions, type PlotOptions } from "../config/plot-options.ts";
import type { NamedMixture } from "../input/events/mixtures.ts";
import type { Model, TrainedEstimator } from "../model/model.ts";

/** The report draws the features of no more mixtures than this. */
const MAX_MIXTURES_WITH_FEATURES = 48;

/** Adds to any estimator's results what the general plots need. */
export class Plotter {
  readonly #model: Model;
  readonly #plotted: Set<NamedMixture>;
  readonly #withFeatures: Set<NamedMixture>;
  readonly #features = new Map<NamedMixture, Histogram[]>();
  readonly #templates = new Map<ProjectedTraining, PosteriorTemplates>();
  readonly #described = new Set<TrainedEstimator>();

  constructor(model: Model, mixtures: readonly NamedMixture[]) {
    this.#model = model;
    this.#plotted = selectPlotted(mixtures, ({ events }) => events.size);
    this.#withFeatures = new Set(this.#plotted.values().take(MAX_MIXTURES_WITH_FEATURES));
  }

  isPlotted(mixture: NamedMixture): boolean {
    return this.#plotted.has(mixture);
  }

  async addPlots(
    result: Result,
    mixture: NamedMixture,
    estimator: TrainedEstimator,
    context: EstimateContext,
  ): Promise<Result> {
    if (result.error || !this.isPlotted(mixture)) return result;
    const isFirst = !this.#described.has(estimator);
    this.#described.add(estimator);

    const featureTemplates = this.#model.featureTemplates?.[mixture.slice];
    const binned =
      featureTemplates &&
      this.#features.getOrInsertComputed(mixture, () => binFeatures(featureTemplates, mixture.events));
    const stacks = binned ? buildFeatureStacks(featureTemplates, binned, result.fractions) : [];
    const features = this.#withFeatures.has(mixture) ? selectWorstFitting(stacks) : [];
    if (!estimator.projected) {
      const stack = featureTemplates && stacks[featureTemplates.best];
      return addDetails(result, { features, stack, ...(isFirst && { plane: featureTemplates?.plane }) });
    }

    const { projection, training } = estimator.projected;
    const options = getAxisOptions((this.#model.pipeline.plots ?? {}) as PlotOptions, "stack");
    const templates = this.#templates.getOrInsertComputed(training, () => buildPosteriorTemplates(training, options));
    const histogram = binPosteriors(templates, await context.project(projection));
    const stack = {
      axis: templates.axis,
      ...buildStack(histogram, morphTemplates(templates, templates.variations, result.parameters), result.fractions),
    };
    return addDetails(result, { features, stack, ...(isFirst && templates.trainingPlots) });
  }
}
