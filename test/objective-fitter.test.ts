import { checksFor } from "@mixfit/core/testing";
import { defineFitter, definePlugin, registry, run, z } from "mixfit";
import { describe, expect, test } from "vitest";

/** The multinomial likelihood of the predicted classes. `factors` scale its value, gradient and Hessian. */
function createPlugin({ factors = [1, 1, 1], ...members } = {}) {
  function addCounts(counts, posteriors, row, weight) {
    const own = Array.from(posteriors.subarray(row * counts.length, (row + 1) * counts.length));
    counts[own.indexOf(Math.max(...own))] += weight;
  }
  const implementation = {
    prepare({ classes, labels, weights, posteriors }) {
      const counts = classes.map(() => classes.map(() => 1e-9));
      labels.forEach((label, row) => addCounts(counts[label], posteriors, row, weights?.[row] ?? 1));
      return counts.map((row) => row.map((count) => count / row.reduce((left, right) => left + right)));
    },
    createObjective(shapes, mixture, _options, { classes }) {
      const counts = classes.map(() => 0);
      for (const { size, weights, copies } of mixture)
        for (let row = 0; row < size; row++) addCounts(counts, copies[0], row, weights?.[row] ?? 1);
      function evaluate(fractions) {
        const rates = counts.map((_, bin) => shapes.reduce((total, shape, k) => total + fractions[k] * shape[bin], 0));
        const sumBins = (order, getTerm) =>
          factors[order] * counts.reduce((total, count, bin) => total + 2 * count * getTerm(bin), 0);
        return {
          value: sumBins(0, (bin) => -Math.log(rates[bin])),
          gradient: shapes.map((shape) => sumBins(1, (bin) => -shape[bin] / rates[bin])),
          hessian: shapes.map((left) => shapes.map((right) => sumBins(2, (b) => (left[b] * right[b]) / rates[b] ** 2))),
        };
      }
      return { parameters: [{ kind: "simplex", name: "fractions", classes }], evaluate };
    },
    ...members,
  };
  const options = z.object({ posterior: z.looseObject({}).optional() });
  const fitter = defineFitter({ name: "counts", description: "", options, load: () => implementation });
  return definePlugin({ name: "likelihoods", fitters: [fitter] });
}

const repeat = (value, count) => Array.from({ length: count }, () => value);

/** Classes that do not overlap, with 3 of the mixture's 40 events in `a`. */
async function runCounts(plugin, keys = {}, settings = {}) {
  const pipeline = {
    plugins: [plugin],
    training: {
      data: { p: [...repeat(0.9, 50), ...repeat(0.1, 50)], kind: [...repeat("a", 50), ...repeat("b", 50)] },
      label: "kind",
    },
    mixture: { data: { p: [...repeat(0.9, 3), ...repeat(0.1, 37)] } },
    derive: { q: "1 - p" },
    estimators: { own: { projector: { use: "scores", columns: { a: "p", b: "q" } }, fitter: "counts" } },
    ...keys,
  };
  return (await run(pipeline, { threads: 1, ...settings })).results[0];
}

const computeBinomialRise = (fraction) =>
  2 * (3 * Math.log(3 / 40 / fraction) + 37 * Math.log(37 / 40 / (1 - fraction)));

describe("a fitter with an objective", () => {
  test("needs no fit, and gets the binomial error and profile interval", async () => {
    const { fractions, errors, intervals } = await runCounts(createPlugin({ ownErrors: true }));
    expect(fractions[0]).toBeCloseTo(3 / 40, 5);
    expect(errors[0]).toBeCloseTo(Math.sqrt((3 * 37) / 40 ** 3), 4);
    for (const end of intervals[0]) expect(computeBinomialRise(end)).toBeCloseTo(1, 2);
  });

  test("gets bootstrap errors, and an interval that is no narrower than the profile", async () => {
    const { errorParts, intervals } = await runCounts(createPlugin());
    expect(errorParts.training[0]).toBeCloseTo(0, 4);
    for (const end of intervals[0]) expect(computeBinomialRise(end)).toBeGreaterThan(0.99);
    expect(intervals[0][1] - 3 / 40).toBeGreaterThan(1.2 * (3 / 40 - intervals[0][0]));
  });

  test("gets the beta posterior on request, and a hypothesis test", async () => {
    const projector = { use: "scores", columns: { a: "p", b: "q" } };
    const { fractions, intervalKind, hypothesisTest } = await runCounts(createPlugin({ ownErrors: true }), {
      estimators: { own: { projector, fitter: { use: "counts", posterior: {} } } },
      hypothesisTest: { class: "a", method: "asymptotic" },
    });
    expect(intervalKind).toBe("credible");
    expect(fractions[0]).toBeCloseTo(4 / 42, 2);
    // The likelihood ratio of 3 in 40 against 0 in the 50 training events of the background.
    expect(hypothesisTest.significance).toBeCloseTo(2.24, 1);
  });

  test("keeps the fractions of its own fit", async () => {
    const plugin = createPlugin({ ownErrors: true, fit: () => ({ fractions: [0.08, 0.92] }) });
    const { fractions, intervals } = await runCounts(plugin);
    expect(fractions).toEqual([0.08, 0.92]);
    expect(computeBinomialRise(intervals[0][1])).toBeCloseTo(1, 2);
  });

  test.each([
    [() => ({ parameters: [], evaluate: () => ({ value: 0 }) }), /"counts" failed: .*name: "fractions"/],
    [
      (_state, _mixture, _options, { classes }) => ({
        parameters: [{ kind: "simplex", name: "fractions", classes }],
        evaluate: ([fraction]) => ({ value: fraction ** 2 }),
      }),
      /"counts" failed: .*"gradient" of 2 finite numbers/,
    ],
  ])("is told what its objective lacks", async (createObjective, message) => {
    const result = await runCounts(createPlugin({ createObjective })).catch((error) => ({ error }));
    expect(result.error.message).toMatch(message);
  });
});

describe("the conformance kit", () => {
  const runCheck = (members, name, settings = { registry }) =>
    checksFor(createPlugin({ ownErrors: true, ...members }), settings)
      .find(({ check }) => check === name)
      .run();

  test.each(["objective", "recovery", "mixture weights", "saving"])("passes %s for a true likelihood", async (name) => {
    await expect(runCheck({}, name)).resolves.toBeUndefined();
  });

  test.each([
    [[1, 1.05, 1], /its gradient gives/],
    [[1, 1, 1.5], /its Hessian gives/],
    [[0.5, 0.5, 0.5], /where −2 ln L rises by 2/],
  ])("fails an objective with the factors %j", async (factors, message) => {
    const fit = factors[0] === 1 ? () => ({ fractions: [0.5, 0.2, 0.3] }) : undefined;
    await expect(runCheck({ factors, fit }, "objective")).rejects.toThrow(message);
  });

  test("asks for a registry with a minimiser", async () => {
    await expect(runCheck({}, "objective", {})).rejects.toThrow(/no plugin gives a minimiser/);
  });
});
