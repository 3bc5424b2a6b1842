import { computeChiSquareSurvival, computeCriticalValue } from "@mixfit/numeric";
import { createRandom, sum } from "@mixfit/core";
import { createContext } from "@mixfit/core/host";
import { generate } from "../src/generators/gaussians.ts";
import { fillNormals } from "../src/generators/normals.ts";
import { gaussiansOptions } from "../src/generators/options.ts";
import { readColumns } from "./helpers.ts";
import { expect, test } from "vitest";

const generateTable = (options, seed = 1) => generate(gaussiansOptions.parse(options), createContext({ seed }));
const computeClassMean = (labels, name, value) => {
  const values = labels.flatMap((label, row) => (label === name ? [value(row)] : []));
  return sum(values) / values.length;
};

test("normal numbers fill the bell, out into its tails", () => {
  const values = new Float64Array(4_000_000);
  fillNormals(values, createRandom(1));
  const levels = [0.02, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 0.99, 0.999, 0.9997, 0.9999, 0.99999];
  const edges = [...levels.map(computeCriticalValue), Infinity];
  const counts = new Float64Array(2 * edges.length);
  for (const value of values) counts[2 * edges.findIndex((edge) => Math.abs(value) < edge) + Number(value < 0)]++;
  const pulls = counts.map((count, bin) => {
    const expected = (values.length * ((levels[bin >> 1] ?? 1) - (levels[(bin >> 1) - 1] ?? 0))) / 2;
    return (count - expected) ** 2 / expected;
  });
  expect(computeChiSquareSurvival(sum(pulls), counts.length - 1)).toBeGreaterThan(0.001);
});

test("the default is the paper's example", async () => {
  const drawn = await generateTable({ events: 200_000, fractions: [2, 1, 2] });
  expect(drawn).toMatchObject({ label: "class", truth: { C1: 0.4, C2: 0.2, C3: 0.4 } });
  const [x1, x2, x3, x10, labels] = await readColumns(drawn, { numbers: ["x1", "x2", "x3", "x10"], texts: ["class"] });
  expect(labels.filter((label) => label === "C2").length / 200_000).toBeCloseTo(0.2, 2);
  for (const [name, rho] of Object.entries({ C1: 0, C2: 0.2, C3: -0.2 })) {
    const moments = [
      [x1, x2, rho],
      [x1, x3, rho],
      [x2, x3, rho],
      [x3, x3, 1],
      [x10, x10, 1],
      [x1, x10, 0],
    ];
    for (const [left, right, expected] of moments) {
      expect(Math.abs(computeClassMean(labels, name, (row) => left[row] * right[row]) - expected)).toBeLessThan(0.025);
    }
  }
});

test("other classes have their means and covariances", async () => {
  const classes = {
    a: { mean: [1, -2], sigma: [1, 0.5] },
    b: {
      mean: [0, 0],
      covariance: [
        [1, 0.6],
        [0.6, 2],
      ],
    },
  };
  const [x, y, labels] = await readColumns(await generateTable({ classes }), {
    numbers: ["x1", "x2"],
    texts: ["class"],
  });
  expect(computeClassMean(labels, "a", (row) => x[row])).toBeCloseTo(1, 1);
  expect(computeClassMean(labels, "a", (row) => (y[row] + 2) ** 2)).toBeCloseTo(0.25, 1);
  expect(computeClassMean(labels, "b", (row) => x[row] * y[row])).toBeCloseTo(0.6, 1);
  expect(computeClassMean(labels, "b", (row) => y[row] ** 2)).toBeCloseTo(2, 1);
});

test("a read replays the events whatever the selection, and a seed changes them", async () => {
  const drawn = await generateTable({ events: 20_000 });
  const [alone] = await readColumns(drawn, { numbers: ["x3"] }, createContext({ seed: 9 }));
  expect((await readColumns(drawn, { numbers: ["x1", "x3"], texts: ["class"] }))[1]).toEqual(alone);
  expect((await readColumns(await generateTable({ events: 20_000 }, 2), { numbers: ["x3"] }))[0][0]).not.toBe(alone[0]);
});

test.each([
  [{ fractions: [1, 1] }, /2 fractions for 3 classes/],
  [{ fractions: { C4: 1 } }, /no class "C4"/],
  [{ fractions: [0, 0, 0] }, /All fractions are 0/],
  [{ classes: { a: { mean: [0] }, b: { mean: [0, 1] } } }, /mean of class "b"/],
  [
    {
      classes: {
        a: {
          mean: [0, 0],
          covariance: [
            [1, 2],
            [2, 1],
          ],
        },
      },
    },
    /positive definite/,
  ],
])("%j is refused", async (options, message) => {
  await expect(generateTable(options)).rejects.toThrow(message);
});
