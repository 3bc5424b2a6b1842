import { sum } from "../data/arrays.ts";
import { getSlotChoice } from "../registry/choice.ts";
import { assert, formatVector, type Skip, TOLERANCES, TYPICAL_ERROR } from "./assertions.ts";
import type { ComponentUnderTest, TrainedComponent } from "./component-under-test.ts";

/** A component may not pass by reporting errors that cover everything. */
const MAX_ERROR = 3 * TYPICAL_ERROR;

const SCATTER_MIXTURE_COUNT = 50;
/** A scatter from 50 mixtures is itself uncertain by a tenth, so this ratio either way is about 4 standard errors. */
const MAX_SCATTER_RATIO = 1.5;

async function assertRecovered(
  component: ComponentUnderTest,
  trained: TrainedComponent,
  truth: readonly number[],
): Promise<void> {
  const { fractions, errors } = await component.estimate(trained, component.drawMixture(truth));
  const description = `For the fractions ${formatVector(truth, 2)} it returned ${formatVector(fractions, 4)}${errors ? ` ± ${formatVector(errors, 4)}` : ""}`;
  const pulls = truth.map((fraction, k) => Math.abs(fractions[k] - fraction) / (errors?.[k] ?? TYPICAL_ERROR));
  assert(
    !pulls.some((pull) => pull > TOLERANCES.truth),
    `${description}, over ${TOLERANCES.truth} standard errors away.`,
  );
  assert(
    !errors?.some((error) => error > MAX_ERROR),
    `${description}, where an efficient method has errors of about ${TYPICAL_ERROR.toFixed(3)}.`,
  );
}

export async function checkRecovery(component: ComponentUnderTest): Promise<void> {
  const trained = await component.getTrained();
  await assertRecovered(component, trained, [0.5, 0.2, 0.3]);
  await assertRecovered(component, trained, [0.1, 0.05, 0.85]);
  await assertRecovered(component, trained, [0.7, 0, 0.3]);
  await assertRecovered(component, await component.train(component.drawSample([0.7, 0.3])), [0.15, 0.85]);
}

/** `errorParts.mixture`, where there are errors, equals the standard deviation of the estimates. */
export async function checkErrors(component: ComponentUnderTest): Promise<Skip | undefined> {
  const trained = await component.getTrained();
  const estimates = [];
  for (let draw = 0; draw < SCATTER_MIXTURE_COUNT; draw++) {
    const { fractions, errorParts } = await component.estimate(trained, component.drawMixture(undefined, 400, draw));
    if (!errorParts) return { reason: "It gives no covariance, so there are no errors to compare with the scatter." };
    estimates.push({ fractions, errors: errorParts.mixture });
  }
  for (const [k, name] of trained.classes.entries()) {
    const mean = sum(estimates.map(({ fractions }) => fractions[k])) / estimates.length;
    const scatter =
      Math.hypot(...estimates.map(({ fractions }) => fractions[k] - mean)) / Math.sqrt(estimates.length - 1);
    const reportedError = Math.hypot(...estimates.map((estimate) => estimate.errors[k])) / Math.sqrt(estimates.length);
    assert(
      reportedError < scatter * MAX_SCATTER_RATIO && scatter < reportedError * MAX_SCATTER_RATIO,
      `Over ${estimates.length} mixtures the fraction of ${name} scatters by ${scatter.toFixed(4)}, but its error from the mixture is ${reportedError.toFixed(4)}.`,
    );
  }
  return undefined;
}

export async function checkPosteriors(component: ComponentUnderTest): Promise<void> {
  const sample = component.drawSample(undefined, 300);
  const projector = getSlotChoice(component.registry, component.resolveEstimator(sample), "projector")!;
  const { training } = await component.createTraining(sample).project(projector);
  const classCount = sample.classes.length;
  for (let event = 0; event < sample.size; event++) {
    const total = sum(training.posteriors.subarray(event * classCount, (event + 1) * classCount));
    assert(Math.abs(total - 1) < 1e-4, `An event's posteriors sum to ${total}, and not to 1.`);
  }
}
