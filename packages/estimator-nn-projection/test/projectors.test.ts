import { describe, expect, test } from "vitest";
import type { BrainModel } from "../src/brain/brain.ts";
import { computeErrorRatio, NESTED, generateNormalSample, createSample, trainProjector, TRIANGLE } from "./toys.ts";

test("logistic reaches the optimum: its residuals are orthogonal to every feature", async () => {
  const sample = generateNormalSample(NESTED, 3000, 1, { transformFeatures: ([x, y]) => [x + y, x + 1.1 * y] });
  const [posteriors] = await (await trainProjector("logistic", sample, { penalty: 0 })).project(sample);
  for (const column of [...sample.columns, new Float64Array(3000).fill(1)]) {
    for (const k of [0, 1, 2]) {
      const derivative = column.reduce(
        (total, x, event) => total + x * (posteriors[3 * event + k] - Number(sample.labels[event] === k)),
        0,
      );
      expect(Math.abs(derivative / 3000)).toBeLessThan(1e-4);
    }
  }
});

test("brain has the paper's layers, and learns curved boundaries", async () => {
  const projector = await trainProjector("brain", generateNormalSample(NESTED, 3000, 1));
  expect((projector.model as BrainModel).layers.map((units) => units.length)).toEqual([7, 6, 2]);
  expect(await computeErrorRatio(projector, generateNormalSample(NESTED, 6000, 2))).toBeLessThan(1.05);
});

describe("scores", () => {
  const allColumns = { c0: "x0", c1: "x1", c2: "x2" };
  const threeClassSample = createSample(
    [
      [2, 1, 1],
      [0, 0, 0],
      [1, 0, 4],
      [1, 1, 8],
    ],
    [0, 1, 2, 2],
  );
  const createOneColumnSample = (values) =>
    createSample(
      values.map((value) => [value]),
      [0, 1, 1],
    );

  test("exact posteriors pass through", async () => {
    const { exact, labels } = generateNormalSample(TRIANGLE, 300, 1);
    const sample = createSample(
      Array.from(labels, (_, event) => exact.slice(3 * event, 3 * event + 3).toReversed()),
      labels,
    );
    const { posteriors, project } = await trainProjector("scores", sample, {
      columns: { c0: "x2", c1: "x1", c2: "x0" },
    });
    exact.forEach((value, i) => expect(posteriors![i]).toBeCloseTo(value, 15));
    expect(await project(sample)).toEqual([posteriors]);
  });

  test("scores are divided by their sum, and priors are the training proportions unless given", async () => {
    const { posteriors, priors } = await trainProjector("scores", threeClassSample, { columns: allColumns });
    expect(Array.from(posteriors!.subarray(0, 6))).toEqual([0.5, 0.25, 0.25, 1 / 3, 1 / 3, 1 / 3]);
    expect(priors).toEqual([0.25, 0.25, 0.5]);
    expect(
      (await trainProjector("scores", threeClassSample, { columns: allColumns, priors: { c2: 1, c1: 1, c0: 2 } }))
        .priors,
    ).toEqual([0.5, 0.25, 0.25]);
  });

  test.each([
    ["a probability", [0, 0.25, 1], [0, 0.25, 1]],
    ["a BDT output", [-1, 0.5, 1], [0, 0.75, 1]],
    ["a logit", [-Math.log(9), 0, 1000], [0.1, 0.5, 1]],
    ["odds", [10, 40, 60], [0.2, 0.5, 0.6]],
  ])("one column for two classes may be %s", async (_, values, expected) => {
    const { posteriors } = await trainProjector("scores", createOneColumnSample(values), { columns: { c1: "x0" } });
    expected
      .flatMap((probability) => [1 - probability, probability])
      .forEach((value, i) => expect(posteriors![i]).toBeCloseTo(value, 14));
  });

  test("invalid options and missing scores are reported by name", async () => {
    await expect(trainProjector("scores", threeClassSample, { columns: { ...allColumns, c3: "x0" } })).rejects.toThrow(
      /"c3".*no such class/,
    );
    await expect(trainProjector("scores", threeClassSample, { columns: { c0: "x0" } })).rejects.toThrow(
      /for "c1", "c2"/,
    );
    await expect(
      trainProjector("scores", threeClassSample, { columns: allColumns, priors: { c0: 1 } }),
    ).rejects.toThrow(/`priors` for "c1"/);
    const { project } = await trainProjector("scores", createOneColumnSample([0, 0.5, 1]), { columns: { c1: "x0" } });
    await expect(project(createOneColumnSample([0, NaN, 1]))).rejects.toThrow(
      /"x0" has a missing value in the mixture/,
    );
  });
});
