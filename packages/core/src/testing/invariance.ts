import { findNonPlainValue } from "../data/plain-data.ts";
import { serialise, deserialise } from "../runtime/serialisation.ts";
import { Pool } from "../runtime/pool.ts";
import { assert, assertEquivalent, assertClose, assertIdentical, computeRetrainingTolerances } from "./assertions.ts";
import type { ComponentUnderTest, TrainedComponent } from "./component-under-test.ts";
import { toMixture, renameClasses, expandWeights, sortEvents, addWeights } from "./toys.ts";

// Changes that must leave the estimate unchanged.

export async function checkDeterminism(component: ComponentUnderTest): Promise<void> {
  const trained = await component.getTrained();
  const first = await component.estimate(trained);
  await component.estimate(trained, component.drawMixture([0.1, 0.1, 0.8]));
  assertIdentical(first, await component.estimate(trained), "On the same mixture a second time");

  await using pool = new Pool(2);
  const retrained = await component.estimate(
    await component.train(component.drawSample(), pool),
    component.drawMixture(),
    pool,
  );
  assertIdentical(first, retrained, "Trained again with the same seed, on two threads");
}

export async function checkMixtureOrder(component: ComponentUnderTest): Promise<void> {
  const trained = await component.getTrained();
  const first = await component.estimate(trained);
  const chunked = await component.estimate(trained, toMixture(sortEvents(component.drawMixture()), 701));
  // An estimator may resample the mixture, and then draws other replicas.
  const tolerances = component.kind === "estimator" ? computeRetrainingTolerances(first) : undefined;
  assertClose(first, chunked, "With the mixture sorted and in several chunks", tolerances);
}

export async function checkTrainingOrder(component: ComponentUnderTest): Promise<void> {
  const first = await component.estimate(await component.getTrained());
  const retrained = await component.estimate(await component.train(sortEvents(component.drawSample())));
  assertEquivalent(component, first, retrained, "With the training sample sorted");
}

export async function checkClassNames(component: ComponentUnderTest): Promise<void> {
  const first = await component.estimate(await component.getTrained());
  const second = await component.estimate(await component.train(renameClasses(component.drawSample())));
  const reordered = { ...second, fractions: second.fractions.toReversed() };
  assertEquivalent(component, first, reordered, "With the classes renamed into another order");
}

export async function checkMixtureWeights(component: ComponentUnderTest): Promise<void> {
  const trained = await component.getTrained();
  const mixture = addWeights(component.drawMixture(), component.shift);
  assertClose(
    await component.estimate(trained, mixture),
    await component.estimate(trained, expandWeights(mixture)),
    "With repeated events in place of the mixture's weights",
  );
}

export async function checkTrainingWeights(component: ComponentUnderTest): Promise<void> {
  const [sample, mixture] = [component.drawSample(), component.drawMixture()].map((toy) =>
    addWeights(toy, component.shift),
  );
  assertEquivalent(
    component,
    await component.estimate(await component.train(sample), mixture),
    await component.estimate(await component.train(expandWeights(sample)), mixture),
    "With repeated events in place of the training weights",
  );
}

export async function checkSaving(component: ComponentUnderTest): Promise<void> {
  const trained = await component.train(component.drawSample());
  const first = await component.estimate(trained);
  const path = findNonPlainValue(trained.state.model, "state");
  assert(path === undefined, `Its trained state is not plain data, at ${path}.`);
  const saved = deserialise(serialise(trained)) as TrainedComponent;
  // Anything that the component keeps outside its model is now out of date.
  await component.train(component.drawSample([0.6, 0.2, 0.2], 300));
  assertIdentical(first, await component.estimate(saved), "From a saved model, after training another");
}
