import * as fc from "fast-check";
import { createRandom, fit, run, runReport, sum } from "mixfit";
import { expect, test } from "vitest";
import { createAxis, createBinFinder } from "../packages/pipeline/src/analysis/plots/axes.ts";
import { morphTemplates } from "../packages/pipeline/src/analysis/plots/morphing.ts";

const settings = { threads: 1, plots: true };

function generateEvents(size, signalFraction, seed, shift = 0) {
  const random = createRandom(seed, "events");
  const kind = Array.from({ length: size }, () => (random.uniform() < signalFraction ? "s" : "b"));
  const x = kind.map((name) => random.normal() + (name === "s" ? 3 : 0) + shift);
  return { kind, x, energy: x.map(() => 10 ** (3 * random.uniform())) };
}

const createPipeline = (keys, shift) => ({
  training: { data: generateEvents(4000, 0.5, 1), label: "kind" },
  mixture: { data: generateEvents(4000, 0.3, 2, shift) },
  estimators: { linear: { projector: "logistic" } },
  ...keys,
});

test("each bin holds the same number of a discrete feature's grid points", async () => {
  const grid = fc.record({
    start: fc.integer({ min: -50, max: 50 }),
    step: fc.constantFrom(0.01, 0.1, 0.25, 1 / 3, 1, 5, 2.5),
    pointCount: fc.integer({ min: 2, max: 200 }),
    round: fc.constantFrom(Number, Math.fround, (value) => Number(value.toFixed(3))),
  });
  await fc.assert(
    fc.property(grid, ({ start, step, pointCount, round }) => {
      const values = Array.from({ length: pointCount }, (_, index) => round(start + step * index));
      const counts = Array.from(
        Map.groupBy(values, createBinFinder(createAxis("x", values, 24))).values(),
        ({ length }) => length,
      );
      const pointsPerBin = Math.ceil(pointCount / 24);
      expect(counts.slice(0, -1)).toEqual(Array(Math.ceil(pointCount / pointsPerBin) - 1).fill(pointsPerBin));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a few irregular values get a named bin each", () => {
  const levels = [0.1, 0.35, 2, 100];
  const axis = createAxis("x", [...levels, ...levels, ...levels], 24);
  expect(axis.categories).toEqual(["0.1", "0.35", "2", "100"]);
  expect([...levels, Number.NaN].map(createBinFinder(axis))).toEqual([0, 1, 2, 3, 4]);
});

test("the key plots sets bins, scales and labels, and changes no result", async () => {
  const axes = {
    x: { bins: [-1, 0, 2, 5], label: "X_{max} <b>" },
    energy: { log: true, range: [1, 1000], bins: 3, logCounts: true },
    stack: { bins: 10 },
    enrgy: { log: true },
  };
  const pipeline = createPipeline({ plots: { axes } });
  const document = await run(pipeline, settings);
  const [{ details, fractions }] = document.results;
  const { x, energy } = pipeline.mixture.data;
  const countInBins = (values, edges) =>
    edges.slice(1).map((end, bin) => values.filter((value) => value >= edges[bin] && value < end).length);
  expect(details.features[0].data).toEqual([...countInBins(x, [-Infinity, 0, 2, Infinity]), 0]);
  expect(details.features[1].data).toEqual([...countInBins(energy, [1, 10, 100, 1000]), 0]);
  expect(details.stack.data).toHaveLength(10);
  expect((await run(createPipeline({}), { threads: 1 })).results[0].fractions).toEqual(fractions);

  const { html } = await runReport(document);
  expect(html).toMatch(/>X<tspan [^>]*>max<\/tspan><tspan [^>]*> &#60;b&#62;</);
  expect(html).toMatch(/enrgy.*Did you mean &#34;energy/);
});

test.each([
  [{ bins: [3, 2] }, /increasing bin edges/],
  [{ bins: 0 }, /from 1 to 200/],
  [{ range: [1, 1] }, /low below high/],
  [{ range: [0, 1], log: true }, /start above 0/],
  [{ range: [0, 1], bins: [0, 1] }, /already give the range/],
])("the axis options %j are refused", async (x, message) => {
  await expect(run(createPipeline({ plots: { axes: { x } } }), settings)).rejects.toThrow(message);
});

test("merged bins of a histogram keep every event", async () => {
  const data = Array.from({ length: 1000 }, (_, bin) => (bin >= 300 && bin < 400 ? 50 : 0));
  const templates = [(bin) => bin, (bin) => 1000 - bin].map((getContent) => ({
    sumw: data.map((count, bin) => (count > 0 ? getContent(bin) : 0)),
  }));
  const getStack = async (stack) =>
    (await fit({ data, templates }, { plots: { axes: { stack } } }, settings)).results[0].details.stack;
  const [cropped, merged] = [await getStack({}), await getStack({ bins: [310.4, 350.6, 380.5] })];
  expect([cropped.axis.low, cropped.axis.high, cropped.axis.bins, sum(cropped.data)]).toEqual([
    300.5, 400.5, 100, 5000,
  ]);
  expect([merged.axis.edges, merged.data]).toEqual([
    [310.5, 350.5, 380.5],
    [2500, 2500],
  ]);
});

test("morphing is exact for a quadratic change", () => {
  const getShape = (value) => [0.5 + 0.1 * value + 0.05 * value ** 2, 0.5 - 0.1 * value - 0.05 * value ** 2];
  const variation = { parameterIndex: 0, classIndex: 0, nodes: [-1, 0, 1], histograms: [-1, 0, 1].map(getShape) };
  for (const value of [-1.5, 0.3, 2]) {
    const [shape] = morphTemplates({ shapes: [getShape(0)] }, [variation], [{ value }]).shapes;
    expect(shape[0]).toBeCloseTo(getShape(value)[0], 5);
  }
});

test("the stack is at the fitted nuisance parameters", async () => {
  const nuisances = { scale: { transform: { x: "x + 0.4 * scale" } } };
  const [{ details }] = (await run(createPipeline({ nuisances, features: ["x"] }, 0.4), settings)).results;
  const computeMeanSquare = ({ pulls }) => sum(pulls.map((pull) => pull ** 2)) / pulls.length;
  expect(computeMeanSquare(details.stack)).toBeLessThan(2);
  expect(computeMeanSquare(details.features[0])).toBeGreaterThan(5);
});
