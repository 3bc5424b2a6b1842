import { computeNormalCdf } from "@mixfit/numeric";
import { fit, sum } from "mixfit";
import { expect, test } from "vitest";

/** Fits the expected counts of unit normal peaks that are 1.5 apart, and that the parameter moves by `shift`. */
async function fitPeaks(truth, { value, shift, eventCount }, keys = {}) {
  const width = (7 + 1.5 * (truth.length - 1)) / 30;
  const createTemplates = (node) =>
    truth.map((_, k) => {
      const getCdf = (edge) => computeNormalCdf(edge * width - 3.5 - 1.5 * k - shift * node);
      const sumw = Array.from({ length: 30 }, (_bin, bin) => getCdf(bin + 1) - getCdf(bin));
      return { name: `c${k}`, sumw, sumw2: sumw.map(() => 0) };
    });
  const shapes = createTemplates(value);
  const data = shapes[0].sumw.map(
    (_, bin) => eventCount * sum(truth.map((fraction, k) => fraction * shapes[k].sumw[bin])),
  );
  const nuisances = { shift: { up: { templates: createTemplates(1) }, down: { templates: createTemplates(-1) } } };
  const { results } = await fit(
    { data, dataSumw2: data, templates: createTemplates(0) },
    { nuisances, ...keys },
    { threads: 1 },
  );
  return results[0];
}

test("the fit finds the lower minimum, where the nominal values lead to one with every class shifted by a peak", async () => {
  const result = await fitPeaks([0.4, 0.1, 0.45, 0.05], { value: 3.8, shift: 0.2, eventCount: 10_000 });
  expect(result.parameters[0].value).toBeGreaterThan(3);
  expect(Math.abs(result.fractions[0] - 0.4)).toBeLessThan(0.05);
});

// One peak halfway between the classes is either of them, shifted. The two minima are mirror images.
const AMBIGUOUS = [[1, 0], { value: 1.5, shift: 0.5, eventCount: 1000 }];

test("errors and intervals span two equal minima", async () => {
  const { fractions, errors, intervals, parameters, warnings } = await fitPeaks(...AMBIGUOUS);
  expect(errors[0]).toBeCloseTo(Math.abs(2 * fractions[0] - 1) / Math.SQRT2, 1);
  expect(parameters[0].error).toBeCloseTo(Math.SQRT2 * Math.abs(parameters[0].value), 1);
  expect(intervals[0][0]).toBeCloseTo(1 - intervals[0][1], 2);
  expect(warnings.map(({ code }) => code)).toContain("several-minima");
});

test.each([0.02, 0.98])("a constraint at %f chooses between them", async (value) => {
  const { fractions, errors, warnings } = await fitPeaks(...AMBIGUOUS, { constrained: { c0: { value, error: 0.05 } } });
  expect(Math.abs(fractions[0] - value)).toBeLessThan(0.06);
  expect(errors[0]).toBeLessThan(0.05);
  expect(warnings.map(({ code }) => code)).not.toContain("several-minima");
});
