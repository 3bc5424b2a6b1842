import { Cholesky, multiplyMatrixVector } from "@mixfit/numeric";
import { expect, test } from "vitest";
import { fitSimultaneously } from "../packages/pipeline/src/nuisance/simultaneous.ts";

test("every slice gets a symmetric prior in every round, however many slices there are", async () => {
  const heading = { estimator: "normal", events: 1 };
  const asymmetries = [];
  /** Each slice measures the sum of two parameters to be 1 ± 10. */
  async function fit({ precision, centre }, isFinal) {
    if (!isFinal) asymmetries.push(Math.abs(precision[0][1] - precision[1][0]));
    const factor = new Cholesky(precision.map((row) => row.map((entry) => entry + 0.01)));
    const values = factor.solve(multiplyMatrixVector(precision, centre).map((entry) => entry + 0.01));
    const covariance = factor.invert();
    const errors = covariance.map((row, index) => Math.sqrt(row[index]));
    return {
      parameters: values.map((value, index) => ({ value, error: errors[index] })),
      parameterCorrelation: covariance.map((row, i) => row.map((entry, j) => entry / errors[i] / errors[j])),
    };
  }
  const precision = [
    [1, 1e-12],
    [0, 1],
  ];
  const [{ parameters }] = await fitSimultaneously(Array(1000).fill({ heading, fit }), { centre: [0, 0], precision });
  expect(Math.max(...asymmetries)).toBe(0);
  expect(parameters[0].value).toBeCloseTo(10 / 21, 6);
});
