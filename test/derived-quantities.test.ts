import { createRandom, fit, normalised, sum } from "mixfit";
import { describe, expect, test } from "vitest";

/** Each class has a bin of its own, so the counts are multinomial. */
async function fitCounts(data, keys) {
  const templates = data.map((_, k) => ({ name: "abc"[k], sumw: data.map((_count, bin) => Number(bin === k)) }));
  return (await fit({ data, templates }, { exact: true, ...keys }, { threads: 1 })).results[0];
}

const expectRatioNearOne = (actual, expected, tolerance) =>
  expect(Math.abs(actual / expected - 1)).toBeLessThan(tolerance);

describe("combinations", () => {
  test("have the mean and the standard error of a multinomial sample", async () => {
    const [counts, values] = [
      [5000, 3000, 2000],
      [0, 1.386, 4.025],
    ];
    const { combinations } = await fitCounts(counts, { combinations: { meanLnA: { b: values[1], c: values[2] } } });
    const [mean, square] = [1, 2].map((power) => sum(counts.map((count, k) => count * values[k] ** power)) / 10_000);
    const [{ name, value, error, interval }] = combinations;
    expect(name).toBe("meanLnA");
    expect(value).toBeCloseTo(mean, 6);
    expectRatioNearOne(error, Math.sqrt((square - mean ** 2) / 10_000), 0.005);
    expectRatioNearOne(interval[1] - interval[0], 2 * error, 0.02);
  });

  test("follow an affine change of the coefficients, at the boundary too", async () => {
    const { combinations, intervals } = await fitCounts([30, 20, 0], {
      combinations: { same: { c: 1 }, reversed: { a: 5, b: 5, c: 3 }, constant: { a: 2, b: 2, c: 2 } },
    });
    const [same, reversed, constant] = combinations;
    expect(same.interval).toEqual(intervals[2].map((end) => expect.closeTo(end, 5)));
    expect(reversed.interval).toEqual(intervals[2].map((end) => expect.closeTo(5 - 2 * end, 5)).toReversed());
    expect(constant).toMatchObject({ value: expect.closeTo(2, 9), error: expect.closeTo(0, 6) });
  });

  test("leave a fixed class out of the error", async () => {
    const { combinations } = await fitCounts([6000, 2000, 2000], {
      fixed: { c: 0.2 },
      combinations: { sum: { a: 1, c: 10 } },
    });
    expect(combinations[0].value).toBeCloseTo(2.6, 6);
    expectRatioNearOne(combinations[0].error, 0.8 * Math.sqrt((0.75 * 0.25) / 8000), 0.01);
  });
});

describe("constrainedYields", () => {
  test("combine a Poisson count with the normal measurement", async () => {
    const [count, value, error] = [10_000, 10_200, 100];
    const { yields, yieldErrors } = await fitCounts([count, 4000], { constrainedYields: { a: { value, error } } });
    // The root of 1 − n / y + (y − value) / error² = 0.
    const centre = (value - error ** 2) / 2;
    const expected = centre + Math.sqrt(centre ** 2 + count * error ** 2);
    expect(yields[0]).toBeCloseTo(expected, 1);
    expectRatioNearOne(yieldErrors[0], (count / expected ** 2 + error ** -2) ** -0.5, 0.01);
    expect(yields[1]).toBeCloseTo(4000, 1);
    expectRatioNearOne(yieldErrors[1], Math.sqrt(4000), 0.01);
  });

  test.each([0, 150])("with the error %d subtract a background of the signal's shape", async (error) => {
    const templates = ["signal", "background"].map((name) => ({ name, sumw: [1, 1] }));
    const keys = { exact: true, constrainedYields: { background: { value: 9000, error } } };
    const [{ yields, yieldErrors }] = (await fit({ data: [5000, 5000], templates }, keys, { threads: 1 })).results;
    expect(yields[0]).toBeCloseTo(1000, 0);
    expectRatioNearOne(yieldErrors[0], Math.hypot(100, error), 0.01);
  });

  test("leave wide errors to the classes that the data hardly separate", async () => {
    const [classCount, binCount] = [9, 20];
    const { poisson } = createRandom(1, "overlapping classes");
    const shapes = Array.from({ length: classCount }, (_, k) =>
      normalised(
        Array.from({ length: binCount }, (_value, bin) =>
          Math.exp(-((bin / binCount - (k + 0.5) / classCount) ** 2) / 0.18),
        ),
      ),
    );
    const templates = shapes.map((shape, k) => ({
      name: `c${k}`,
      sumw: shape.map((probability) => poisson(1e7 * probability)),
    }));
    const data = shapes[0].map((_, bin) => poisson((300 / classCount) * sum(shapes.map((shape) => shape[bin]))));
    const keys = { fitter: "poisson", constrainedYields: { c1: { value: 33, error: 15 } } };
    const [{ errors }] = (await fit({ data, templates }, keys, { threads: 1 })).results;
    // 300 events in 20 bins say next to nothing of a class between two such neighbours.
    expect(errors[4]).toBeGreaterThan(0.1);
    expectRatioNearOne(errors[1], 15 / 300, 0.1);
  });

  test("warn where the mixture contradicts them", async () => {
    const { warnings } = await fitCounts([1000, 400], { constrainedYields: { a: { value: 1300, error: 10 } } });
    expect(warnings.map(({ code }) => code)).toContain("conflicting-constraint");
  });
});
