import * as fc from "fast-check";
import { expect, test } from "vitest";
import { assignFolds, chooseFoldCount, createRandom, InputError } from "../src/index.ts";
import { createContext, Pool } from "../src/host/index.ts";
import { drawNormal, throwInputError, loopForever } from "./tasks.ts";

const module = new URL("tasks.ts", import.meta.url).href;

test("streams of neighbouring seeds are uniform and uncorrelated from their first draw", () => {
  const firstDraws = Array.from({ length: 4000 }, (_, seed) => createRandom(seed, "test").uniform() - 0.5);
  const computeMean = (values) => values.reduce((a, b) => a + b) / values.length;
  expect(computeMean(firstDraws.map((value) => value ** 2))).toBeCloseTo(1 / 12, 2);
  expect(Math.abs(12 * computeMean(firstDraws.slice(1).map((value, i) => value * firstDraws[i])))).toBeLessThan(0.06);
});

test("tasks give the same numbers on threads as inline", async () => {
  await using pool = new Pool(2);
  const inline = await createContext({ seed: 5 }).parallel({ module, run: drawNormal }, [1, 2, 3]);
  const threaded = await createContext({ seed: 5, pool }).parallel({ module, run: drawNormal }, [1, 2, 3]);
  expect(threaded.map(({ value }) => value)).toEqual(inline.map(({ value }) => value));
  expect(new Set(inline.map(({ value }) => value)).size).toBe(3);
  expect(threaded.map(({ onMain }) => onMain)).toEqual([false, false, false]);
});

test("an input error keeps its class across threads", async () => {
  await using pool = new Pool(2);
  const running = createContext({ seed: 1, pool }).parallel({ module, run: throwInputError }, ["bad row"]);
  await expect(running).rejects.toEqual(new InputError("bad row", ["training"]));
});

test.each([1, 2])("cancelling stops endless work on %i threads", async (threads) => {
  await using pool = new Pool(threads);
  const context = createContext({ seed: 1, pool, signal: AbortSignal.timeout(300) });
  await expect(context.parallel({ module, run: loopForever }, [0, 1])).rejects.toThrow(/timeout/);
});

test("folds are stratified by class and never split a group", async () => {
  const events = fc.array(fc.tuple(fc.nat(2), fc.nat(30)), { minLength: 1, maxLength: 200 });
  const property = fc.property(events, fc.integer({ min: 2, max: 6 }), (rows, count) => {
    const sample = { classes: ["a", "b", "c"], labels: Uint16Array.from(rows, ([label]) => label) };
    const ungrouped = assignFolds(sample, count, createRandom(1));
    for (const label of [0, 1, 2]) {
      const sizes = Array.from(
        { length: count },
        (_, fold) => ungrouped.filter((rowFold, row) => rowFold === fold && sample.labels[row] === label).length,
      );
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
    }
    const groups = Uint32Array.from(rows, ([, group]) => group);
    const grouped = assignFolds({ ...sample, groups }, count, createRandom(1));
    expect([...grouped]).toEqual([...groups].map((group) => grouped[groups.indexOf(group)]));
  });
  await fc.assert(property, { seed: 1 });
});

test("the default fold count falls with the sample size, at the documented thresholds", () => {
  expect([50_000, 50_001, 299_999, 300_000].map((size) => chooseFoldCount({ size }))).toEqual([5, 3, 3, 2]);
});
