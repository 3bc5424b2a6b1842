import type { Context } from "@mixfit/core";
import type { Pipeline } from "../config/resolve.ts";
import { EventPool, removeLabels } from "../input/closure.ts";
import type { NamedMixture } from "../input/events/mixtures.ts";
import { drawVariedPool } from "../nuisance/toys.ts";
import type { LoadedTraining } from "./load-training.ts";
import type { Partition } from "./partition.ts";

/** The mixtures of a closure test, drawn again at values of the nuisance parameters that follow their priors. */
export async function varyClosure(
  { closure: options }: Pipeline,
  { nominal, nuisances }: LoadedTraining,
  { slices, closure }: Partition,
  context: Context,
): Promise<readonly NamedMixture[]> {
  if (nuisances.length === 0 || options!.drawNuisances === false) return closure!;
  const holdout = { isHeldOut: slices[0].isHeldOut!, sliceCount: slices.length };
  const { values, samples } = await drawVariedPool(
    nuisances,
    nominal,
    holdout,
    context.random("true parameters"),
    context.stage(""),
  );
  return closure!.map(({ slice, truth }) => {
    const mixture = new EventPool(samples[slice]).drawMixture(
      truth!,
      options!.events,
      context.random("closure", slice),
    );
    return { slice, events: removeLabels(mixture), truth, trueParameters: values };
  });
}
