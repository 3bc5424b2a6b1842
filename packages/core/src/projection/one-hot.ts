import type { Awaitable } from "../contracts/context.ts";
import type { HoldOutProjector } from "../contracts/method.ts";
import type { Categories, Posteriors } from "../contracts/sample.ts";
import { encodeOneHot } from "../data/categories.ts";

/** `projector` behind a one-hot encoding of the features in `categories`, unless it accepts their codes. */
export function addOneHotEncoding<Options, Model>(
  projector: HoldOutProjector<Options, Model>,
  categories: Categories | undefined,
): HoldOutProjector<Options, Model> {
  if (!categories || projector.acceptsCategories) return projector;
  const encoded: HoldOutProjector<Options, Model> = {
    holdOut: (sample, options, context) => projector.holdOut(encodeOneHot(sample, categories), options, context),
    project: (model, events, context) => projector.project(model, encodeOneHot(events, categories), context),
  };
  if (projector.projectLeavingOut) {
    encoded.projectLeavingOut = (model, events, leftOutRows, context): Awaitable<Posteriors> =>
      projector.projectLeavingOut!(model, encodeOneHot(events, categories), leftOutRows, context);
  }
  if (projector.reweigh) {
    encoded.reweigh = (model, { events, ...request }, context): Awaitable<void> =>
      projector.reweigh!(model, { ...request, events: events && encodeOneHot(events, categories) }, context);
  }
  if (projector.getScreeningOptions) {
    encoded.getScreeningOptions = (model, sample, options): Awaitable<Options> =>
      projector.getScreeningOptions!(model, encodeOneHot(sample, categories), options);
  }
  return encoded;
}
