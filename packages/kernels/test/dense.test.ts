import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  computeLayerShapes,
  Network,
  TILE_EVENTS,
  TILE_STRIDE,
  Trainer,
  TrainingSet,
  Workspace,
} from "../src/index.ts";

function generateNumbers(count, seed) {
  let state = seed + 1;
  return Array.from({ length: count }, () => Math.fround((state = (state * 48271) % 2147483647) / 2 ** 30 - 1));
}

function computeReferenceLogits(sizes, parameters, inputs) {
  let [values, next] = [inputs, 0];
  for (let layer = 1; layer < sizes.length; layer++) {
    const sums = Array.from({ length: sizes[layer] }, () =>
      [...values, 1].reduce((total, value) => total + value * parameters[next++], 0),
    );
    values = layer < sizes.length - 1 ? sums.map((z) => (z + Math.hypot(z, 1)) / 2) : sums;
  }
  return values;
}

function computeReferenceSoftmax(logits) {
  const terms = logits.map((logit) => Math.exp(logit - Math.max(...logits)));
  return terms.map((term) => term / terms.reduce((a, b) => a + b));
}

function computeReferenceLoss({ sizes, events }, parameters, { l2Penalty, probabilityFloor }) {
  let loss = 0;
  for (const { inputs, label, weight } of events) {
    loss -=
      (weight *
        Math.log(
          computeReferenceSoftmax(computeReferenceLogits(sizes, parameters, inputs))[label] + probabilityFloor,
        )) /
      events.length;
  }
  for (const { inputCount, start, end } of computeLayerShapes(sizes)) {
    for (let i = start; i < end; i++)
      if ((i - start) % (inputCount + 1) < inputCount) loss += (l2Penalty * parameters[i] ** 2) / 2;
  }
  return loss;
}

const computeFiniteDifferences = (problem, parameters, loss) =>
  parameters.map(
    (value, i) =>
      (computeReferenceLoss(problem, parameters.with(i, value + 1e-5), loss) -
        computeReferenceLoss(problem, parameters.with(i, value - 1e-5), loss)) /
      2e-5,
  );

function fillTile(tile, events) {
  events.forEach(({ inputs }, event) => inputs.forEach((value, unit) => (tile[unit * TILE_STRIDE + event] = value)));
}

function createProblem(sizes, count, seed) {
  const values = generateNumbers(count * (sizes[0] + 1), seed);
  const events = Array.from({ length: count }, (_, event) => ({
    inputs: values.slice(count + event * sizes[0], count + (event + 1) * sizes[0]),
    label: event % sizes.at(-1),
    weight: values[event] + 0.75,
  }));
  const parameters = generateNumbers(computeLayerShapes(sizes).at(-1)!.end, seed + 1).map((value) => value / 2);
  const workspace = new Workspace(sizes[0]);
  const set = new TrainingSet(workspace, count, seed);
  const network = new Network(workspace, { sizes, parameters: Float32Array.from(parameters) });
  for (let first = 0; first < count; first += TILE_EVENTS) {
    const batch = events.slice(first, first + TILE_EVENTS);
    fillTile(workspace.inputs, batch);
    set.storeTile(
      first,
      workspace.inputs,
      batch.map(({ label }) => label),
      batch.map(({ weight }) => weight),
    );
  }
  return { sizes, events, parameters, workspace, set, network };
}

const shapes = fc
  .tuple(
    fc.integer({ min: 0, max: 7 }),
    fc.array(fc.integer({ min: 1, max: 7 }), { maxLength: 3 }),
    fc.integer({ min: 2, max: 5 }),
  )
  .map(([inputs, hidden, outputs]) => [inputs, ...hidden, outputs]);
const seeds = fc.nat(1e6);

test("logits equal double-precision sums, for any shape and number of events", async () => {
  const property = fc.property(shapes, fc.integer({ min: 1, max: TILE_EVENTS }), seeds, (sizes, count, seed) => {
    const { events, parameters, network } = createProblem(sizes, count, seed);
    network.runForwardPass(count);
    const differences = events.flatMap(({ inputs }, event) =>
      computeReferenceLogits(sizes, parameters, inputs).map((logit, k) =>
        Math.abs(logit - network.outputs[k * TILE_STRIDE + event]),
      ),
    );
    expect(Math.max(...differences)).toBeLessThan(1e-5);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("softmax keeps five digits down to 1e-15, and stays above zero past that", () => {
  const network = new Network(new Workspace(0), { sizes: [0, 2], parameters: new Float32Array(2) });
  const differences = [...Array.from({ length: 250 }, (_, i) => i / 7), 1e30];
  differences.forEach((difference, event) => (network.outputs[event] = difference));
  network.applySoftmax(differences.length);
  const smaller = network.outputs.subarray(TILE_STRIDE);
  for (let event = 0; event < 250; event++)
    expect(smaller[event] * (1 + Math.exp(differences[event]))).toBeCloseTo(1, 5);
  expect(smaller[250]).toBeGreaterThan(0);
  expect(smaller[250]).toBeLessThan(1e-15);
});

test("the loss equals a direct sum, and its gradient equals finite differences", async () => {
  const losses = fc.record({ l2Penalty: fc.constantFrom(0, 0.1), probabilityFloor: fc.constantFrom(0, 0.02) });
  const property = fc.property(shapes, fc.constantFrom(1, 7, 30, 261), seeds, losses, (sizes, count, seed, loss) => {
    const problem = createProblem(sizes, count, seed);
    const actual = new Trainer(problem.network, problem.set, loss).computeLossAndGradient();
    expect(actual.loss).toBeCloseTo(computeReferenceLoss(problem, problem.parameters, loss), 5);
    computeFiniteDifferences(problem, problem.parameters, loss).forEach((derivative, i) =>
      expect(actual.gradient[i]).toBeCloseTo(derivative, 5),
    );
  });
  await fc.assert(property, { seed: 2, numRuns: 25 });
});

test("steps on a whole set follow Adam as published", () => {
  const loss = { l2Penalty: 0.05, probabilityFloor: 0 };
  const problem = createProblem([3, 4, 3], 32, 5);
  const trainer = new Trainer(problem.network, problem.set, loss);
  let { parameters } = problem;
  const [means, squares] = [parameters.map(() => 0), parameters.map(() => 0)];
  for (let step = 1; step <= 20; step++) {
    trainer.takeStep(32, 0.01);
    const before = parameters;
    parameters = computeFiniteDifferences(problem, before, loss).map((derivative, i) => {
      means[i] = 0.9 * means[i] + 0.1 * derivative;
      squares[i] = 0.999 * squares[i] + 0.001 * derivative ** 2;
      return before[i] - (0.01 * means[i]) / (1 - 0.9 ** step) / Math.sqrt(squares[i] / (1 - 0.999 ** step));
    });
  }
  parameters.forEach((value, i) => expect(problem.network.parameters[i]).toBeCloseTo(value, 4));
});

test("each epoch draws every event once, in a new order", () => {
  const workspace = new Workspace(1);
  const set = new TrainingSet(workspace, 40, 7);
  const ids = Float32Array.from({ length: 40 }, (_, event) => event);
  set.storeTile(0, ids, ids, ids);
  const drawn = Array.from({ length: 5 }).flatMap(
    () => (set.drawBatch(16), Array.from(workspace.inputs.subarray(0, 16))),
  );
  const passes = [drawn.slice(0, 40), drawn.slice(40)];
  for (const pass of passes) expect(pass.toSorted((a, b) => a - b)).toEqual([...ids]);
  expect(passes[0]).not.toEqual(passes[1]);
});

test("parameters that do not fit the sizes are rejected", () => {
  expect(() => new Network(new Workspace(2), { sizes: [2, 3], parameters: new Float32Array(8) })).toThrow("2-3");
});
