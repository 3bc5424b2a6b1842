import { scaleVector, sum, type Vector } from "@mixfit/numeric";
import type { Channel, ClassShift, Systematic } from "./channel.ts";

type Side = "up" | "down";

/** The side's shift, or the mirror image of the other one. */
function getShift(systematic: Systematic, side: Side): ClassShift {
  if (systematic[side]) return systematic[side];
  const { changes, yieldRatio } = (systematic.up ?? systematic.down)!;
  return { changes: scaleVector(changes, -1), yieldRatio: 1 / yieldRatio };
}

/** The class's sum of weights in all `channels` over its nominal value. */
function computeTotalRatio({ name, classIndex }: Systematic, side: Side, channels: readonly Channel[]): number {
  const weights = channels.map(({ proportions }) => proportions[classIndex]);
  const ratios = channels.map(({ systematics }) => {
    const own = systematics.find((other) => other.name === name && other.classIndex === classIndex);
    return own ? getShift(own, side).yieldRatio : 1;
  });
  return sum(ratios.map((ratio, index) => ratio * weights[index])) / sum(weights);
}

/** What determines a class's yield in a channel: nothing, one parameter for all channels, or `constrainedYields`. */
export type YieldScope = "channel" | "total" | "nominal";

/** The changes up and down in each bin of a class whose proportions are `shape`, with those of its yield. */
export function computeChanges(
  systematic: Systematic,
  shape: Vector,
  scope: YieldScope,
  channels: readonly Channel[],
): Vector[] {
  return (["up", "down"] as const).map((side) => {
    const { changes, yieldRatio } = getShift(systematic, side);
    if (scope === "channel") return changes;
    const ratio =
      yieldRatio / (scope === "total" || systematic.keepsTotal ? computeTotalRatio(systematic, side, channels) : 1);
    return changes.map((change, bin) =>
      systematic.interpolation === "exponential"
        ? change + Math.log(ratio)
        : (shape[bin] + change) * ratio - shape[bin],
    );
  });
}
