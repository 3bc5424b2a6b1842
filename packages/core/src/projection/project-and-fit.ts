import type { Choice, Estimator, Projection } from "../contracts/method.ts";
import type { Slot } from "../contracts/plugin.ts";

export interface ProjectAndFitModel {
  readonly projection: Projection;
  readonly state: unknown;
}

/** The estimator that passes the posteriors of `options.projector` to `options.fitter`. Its definition must have both in `uses`. */
export const projectAndFit: Estimator<Record<Slot, Choice>, ProjectAndFitModel> = {
  acceptsCategories: true,
  profilesNuisances: async (options, context) => (await context.fitter(options.fitter)).profilesNuisances === true,

  async train(_sample, options, context) {
    const fitter = await context.fitter(options.fitter);
    const { projection, training } = await context.project(options.projector);
    return { projection, state: await fitter.prepare(training, options.fitter.options, context) };
  },
  async estimate({ projection, state }, _mixture, options, context) {
    const fitter = await context.fitter(options.fitter);
    // Projecting reports the first half of the progress.
    const fitContext = { ...context, ...context.span(0.5, 1) };
    const fit = await fitter.fit(state, await context.project(projection), options.fitter.options, fitContext);
    return projection.details && fit ? { ...fit, details: { ...projection.details, ...fit.details } } : fit;
  },
};
