import { isDeepStrictEqual } from "node:util";
import type { Choice } from "../contracts/method.ts";
import { isFitError, isInputError, getErrorMessage } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { getSlotChoice } from "../registry/choice.ts";
import { createContext } from "../runtime/context.ts";
import { serialise, deserialise } from "../runtime/serialisation.ts";
import { assert } from "./assertions.ts";
import type { ComponentUnderTest } from "./component-under-test.ts";
import { toMixture, listRows, takeToyRows, type Toy, addWeights } from "./toys.ts";

// A structured clone would share the memory of shared arrays, and so change along with them.
const takeSnapshot = (value: unknown): unknown => deserialise(serialise(value));

type Readers = Record<string, () => unknown>;

/** Runs `work`, and asserts that it changed none of `inputs`. */
async function assertUnchanged<Value>(inputs: Readers, work: () => Promise<Value>): Promise<Value> {
  const before = Object.values(inputs).map((read) => takeSnapshot(read()));
  const value = await work();
  for (const [index, [name, read]] of Object.entries(inputs).entries())
    assert(isDeepStrictEqual(before[index], takeSnapshot(read())), `It changed ${name}, which other estimators share.`);
  return value;
}

export async function checkUnchangedInputs(component: ComponentUnderTest): Promise<void> {
  const [sample, mixture] = [component.drawSample(), component.drawMixture()].map((toy) =>
    addWeights(toy, component.shift),
  );
  const choice = component.resolveEstimator(sample);
  const training = component.createTraining(sample);
  const projector = getSlotChoice(component.registry, choice, "projector");
  const inputs: Readers = {
    "the training sample": () => sample,
    "the mixture": () => mixture,
    "its options": () => choice,
  };
  await assertUnchanged(inputs, async () => {
    if (component.kind === "projector") await trainDirectly(component, projector!, sample);
    const projected = projector && (await training.project(projector));
    const state = await assertUnchanged({ "the projected sample": () => projected?.training }, () =>
      training.trainEstimator(choice),
    );

    using estimation = component.createEstimation(sample.classes, toMixture(mixture));
    const chunks = projected && (await estimation.context.project(projected.projection));
    await assertUnchanged({ "the projected mixture": () => Array.from(chunks ?? [], takeSnapshot) }, () =>
      estimation.estimate(choice, state),
    );
  });
}

/** Cross-fitting passes copies to a projector, which would hide what it does to them. */
async function trainDirectly(
  { registry, seed }: ComponentUnderTest,
  { use, options }: Choice,
  sample: Toy,
): Promise<void> {
  const projector = await registry.find("projector", use).part.load();
  if ("train" in projector) await projector.train(sample, options, createContext({ seed }));
}

const mapValues = (toy: Toy, transform: (value: number, row: number, column: number) => number): Toy => ({
  ...toy,
  columns: toy.columns.map((values, column) => values.map((value, row) => transform(value, row, column))),
});

const appendColumn = (toy: Toy, values: Float64Array): Toy => ({
  ...toy,
  features: [...toy.features, "extra"],
  columns: [...toy.columns, values],
});

const takeMinimalSample = (toy: Toy): Toy =>
  takeToyRows(
    toy,
    toy.classes.flatMap((_, label) =>
      listRows(toy)
        .filter((row) => toy.labels[row] === label)
        .slice(0, LIMITS.minEventsPerClass),
    ),
  );

type Transform = (toy: Toy) => Toy;

const transformBoth = (transform: Transform): { sample: Transform; mixture: Transform } => ({
  sample: transform,
  mixture: transform,
});

/** Inputs that pass validation, and occur in real files. */
const EDGE_CASES: Readonly<Record<string, { sample?: Transform; mixture?: Transform }>> = {
  "missing values": transformBoth((toy) =>
    mapValues(toy, (value, row, column) => (row % 17 === column ? Number.NaN : value)),
  ),
  "a constant feature": transformBoth((toy) => appendColumn(toy, new Float64Array(toy.size).fill(7))),
  "one feature twice": transformBoth((toy) => appendColumn(toy, toy.columns[0].slice())),
  "zero and negative weights": transformBoth((toy) => ({
    ...toy,
    weights: Float64Array.from(listRows(toy), (row) => [-0.5, 0][row % 10] ?? 1),
  })),
  "identical events": transformBoth((toy) => mapValues(toy, () => 1)),
  [`${LIMITS.minEventsPerClass} events in each class`]: { sample: takeMinimalSample },
  "a mixture of one event": { mixture: (toy) => takeToyRows(toy, [0]) },
  "a mixture with a far outlier": { mixture: (toy) => mapValues(toy, (value, row) => (row === 0 ? 1e6 : value)) },
};

/** An edge case gets a well-formed fit or a deliberate error: never NaN, and never a crash. */
export async function checkBadInput(component: ComponentUnderTest): Promise<void> {
  const failures: string[] = [];
  for (const [name, transforms] of Object.entries(EDGE_CASES)) {
    const [sample, mixture] = [component.drawSample(undefined, 300), component.drawMixture(undefined, 300)];
    try {
      const trained = await (transforms.sample ? component.train(transforms.sample(sample)) : component.getTrained());
      await component.estimate(trained, transforms.mixture?.(mixture) ?? mixture);
    } catch (error) {
      const isDeliberate = isInputError(error) || (isFitError(error) && error.code !== "part-failed");
      if (!isDeliberate) failures.push(`With ${name}: ${getErrorMessage(error)}`);
    }
  }
  assert(failures.length === 0, `${failures.join(" ")} Return a fit, or throw an InputError or a FitError.`);
}
