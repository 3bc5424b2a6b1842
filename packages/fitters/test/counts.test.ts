import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { getErrors, getWarningCodes, loadFitter } from "./toys.ts";

interface Expected {
  fractions: number[];
  errors: number[];
  minimum: number;
  atBoundary: number[];
}
interface Case {
  name: string;
  data: number[];
  templates: { sumw: number[]; sumw2: number[] }[];
  droppedEvents: number;
  expected?: Record<string, Expected>;
  expectedMerged?: Record<string, Expected>;
}

const { cases } = JSON.parse(readFileSync(new URL("fixtures/fit-cases.json", import.meta.url), "utf8")) as {
  cases: Case[];
};
const A = [600, 300, 100];
const B = [200, 300, 500];

describe.for([
  ["poisson", "poisson"],
  ["chi2", "pearson"],
])("%s on given counts", async ([name, key]) => {
  const { fitCounts } = await loadFitter(name);
  const fitCase = ({ data, templates }: Case) =>
    fitCounts(
      data,
      templates.map(({ sumw }) => sumw),
      templates.map(({ sumw2 }) => sumw2),
    );

  // χ² merges the bins of `low-counts`, some of which expect 0.03 events.
  const compared = cases.filter((given) => given.expected && !(name === "chi2" && given.name === "low-counts"));

  test.for(compared)("agrees with scipy and iminuit on $name", async (given) => {
    const [fit, expected] = [await fitCase(given), given.expected![key]];
    const errors = getErrors(fit, "mixture");
    expect(fit.details!.minimum).toBeCloseTo(expected.minimum, 5);
    for (const [k, fraction] of expected.fractions.entries()) {
      expect(Math.abs(fit.fractions[k] - fraction) / errors[k]).toBeLessThan(1e-4);
      expect(fit.fractions[k] === 0).toBe(expected.atBoundary.includes(k));
    }
    const ratios = expected.atBoundary.length > 0 ? [] : errors.map((error, k) => error / expected.errors[k]);
    for (const ratio of ratios) expect(ratio).toBeCloseTo(1, 5);
    expect(getWarningCodes(fit).includes("dropped-bins")).toBe(given.droppedEvents > 0);
    expect(getWarningCodes(fit)).not.toContain("indistinguishable-classes");
  });

  test("names identical classes and gives their sum", async () => {
    const given = cases.find((one) => one.name === "identical")!;
    const [fit, expected] = [await fitCase(given), given.expectedMerged![key]];
    expect(fit.fractions[2]).toBeCloseTo(expected.fractions[1], 6);
    expect(fit.details!.minimum).toBeCloseTo(expected.minimum, 5);
    expect(getErrors(fit, "mixture")[2] / expected.errors[1]).toBeCloseTo(1, 1);
    expect(getErrors(fit)[0]).toBeGreaterThan(0.19);
    expect(fit.intervals![0]).toEqual([0, expect.closeTo(0.7, 2)]);
    expect(fit.warnings![0].message).toMatch(/"c0", "c1" are not identifiable.*sum is 0\.688/);
  });

  test("allows for template noise in the errors and the goodness of fit", async () => {
    const fit = await fitCase(cases.find((one) => one.name === "small-mc")!);
    expect(getErrors(fit)[0]).toBeCloseTo(0.025, 2);
    expect(fit.goodnessOfFit!.pValue).toBeGreaterThan(0.1);
  });

  test("gives errors on fractions, not on yields", async () => {
    const fit = await fitCounts(
      [900, 100],
      [
        [10000, 0],
        [0, 10000],
      ],
    );
    expect(fit.fractions[0]).toBeCloseTo(0.9, 8);
    expect(getErrors(fit)[0]).toBeCloseTo(0.0095, 4);
  });

  test("ignores the scale of a template", async () => {
    const plain = await fitCounts([520, 300, 180], [A, B]);
    const divideTemplates = (divisor: number) => [A, B].map((row) => row.map((value) => value / divisor));
    const scaled = await fitCounts([520, 300, 180], divideTemplates(1e3), divideTemplates(1e6));
    expect(scaled.fractions[0]).toBeCloseTo(0.8, 8);
    expect(getErrors(scaled)[0]).toBeCloseTo(getErrors(plain)[0], 10);
  });

  test("names a bin that no template fills, and fails the fit", async () => {
    const fit = await fitCounts(
      [52, 30, 18, 20],
      [
        [...A, 0],
        [...B, 0],
      ],
    );
    expect(fit.fractions[0]).toBeCloseTo(0.8, 8);
    expect(getWarningCodes(fit)).toEqual(["dropped-bins", "poor-fit"]);
    expect(fit.warnings![0].message).toMatch(/bin 3 .*20 events/);
  });

  test.for([2, 0])("keeps a negative bin's expectation positive when it holds %i events", async (last) => {
    const [first, second] = (
      await fitCounts(
        [60, 30, 8, last],
        [
          [650, 300, 80, -30],
          [200, 300, 450, 50],
        ],
      )
    ).fractions;
    expect(-30 * first + 50 * second).toBeGreaterThan(0);
  });

  test("gives an error and an upper limit at the boundary", async () => {
    const fit = await fitCounts([65, 28, 7], [A, B]);
    expect(fit.fractions).toEqual([1, 0]);
    expect(getErrors(fit)[1]).toBeGreaterThan(0.03);
    expect(fit.intervals![1]).toEqual([0, expect.closeTo(0.03, 1.6)]);
  });

  test("refuses data that no fit can take", async () => {
    await expect(fitCounts([0, 0, 0], [A, B])).rejects.toMatchObject({ code: "empty-mixture" });
    await expect(fitCounts([5, -1, 0], [A, B])).rejects.toThrow("Bin 1");
    await expect(fitCounts([5, 1, 0], [A, [0, 0, 0]])).rejects.toThrow('"c1"');
  });
});

test("poisson fits a negative bin as it stands", async () => {
  const fit = await (
    await loadFitter("poisson")
  ).fitCounts(
    [60, 30, 8, 2],
    [
      [650, 300, 80, -30],
      [200, 300, 450, 50],
    ],
  );
  expect(fit.fractions[0]).toBeCloseTo(0.581, 3);
});

test("confusion inverts a two-class error matrix, with the textbook errors", async () => {
  const [called, hit, miss] = [0.6, 0.8, 0.3];
  const counts: [number[], number[][]] = [
    [600, 400],
    [
      [1600, 400],
      [600, 1400],
    ],
  ];
  const fit = await (await loadFitter("confusion")).fitCounts(...counts);
  const fraction = (called - miss) / (hit - miss);
  const training = (fraction ** 2 * hit * (1 - hit) + (1 - fraction) ** 2 * miss * (1 - miss)) / 2000;
  expect(fit.fractions[0]).toBeCloseTo(fraction, 10);
  expect(getErrors(fit, "mixture")[0]).toBeCloseTo(Math.sqrt((called * (1 - called)) / 1000) / (hit - miss), 8);
  expect(getErrors(fit, "training")[0]).toBeCloseTo(Math.sqrt(training) / (hit - miss), 4);
  expect(await (await loadFitter("confusion", { errors: false })).fitCounts(...counts)).toEqual({
    fractions: fit.fractions,
  });
});
