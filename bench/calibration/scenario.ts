import type { Random } from "@mixfit/core";

/** Unit normal classes at the corners of a regular simplex, with one feature for each class. */
export interface Scenario {
  readonly truth: readonly number[];
  /** Between any two classes' means. */
  readonly distance: number;
  /** Training events a class. */
  readonly training: number;
  /** The sizes of the mixtures that each training sample is used on. */
  readonly mixtures: readonly number[];
  /** Both samples are drawn off centre along the first feature, and weighted back. */
  readonly weighted?: boolean;
}

export interface Events {
  readonly size: number;
  readonly labels: Uint16Array;
  /** Event after event. */
  readonly features: Float64Array;
  readonly weights?: Float64Array;
}

const OFF_CENTRE = 0.5;

function drawEvents({ truth, distance, weighted }: Scenario, labels: Uint16Array, random: Random): Events {
  const [size, width] = [labels.length, truth.length];
  const features = new Float64Array(size * width);
  for (let at = 0; at < features.length; at++) features[at] = random.normal();
  const weights = weighted ? new Float64Array(size) : undefined;
  for (let row = 0; row < size; row++) {
    if (weights) weights[row] = Math.exp(-OFF_CENTRE * (features[row * width] += OFF_CENTRE));
    features[row * width + labels[row]] += distance / Math.SQRT2;
  }
  return { size, labels, features, weights };
}

export function drawTraining(scenario: Scenario, random: Random): Events {
  const width = scenario.truth.length;
  return drawEvents(
    scenario,
    new Uint16Array(scenario.training * width).map((_, row) => row % width),
    random,
  );
}

export const drawMixture = (scenario: Scenario, size: number, random: Random): Events =>
  drawEvents(
    scenario,
    new Uint16Array(size).map(() => random.pick(scenario.truth)),
    random,
  );

export function computeExactPosteriors({ truth, distance }: Scenario, { features }: Events): Float64Array {
  const posteriors = new Float64Array(features.length);
  for (let start = 0; start < features.length; start += truth.length) {
    let total = 0;
    for (let at = start; at < start + truth.length; at++)
      total += posteriors[at] = Math.exp((features[at] * distance) / Math.SQRT2);
    for (let at = start; at < start + truth.length; at++) posteriors[at] /= total;
  }
  return posteriors;
}
