// An estimator plugin: the unbinned likelihood fit to the example's true densities (the paper's eq. 2.1).
import { defineEstimator, definePlugin, FitError, z, type Fit, type Matrix, type Mixture } from "@mixfit/core";

const CORRELATIONS = [0, 0.2, -0.2];

/** Each class's density, up to a common factor. Only the first three features differ between them. */
function computeDensities(x1: number, x2: number, x3: number): number[] {
  const parallelSquare = (x1 + x2 + x3) ** 2 / 3;
  const orthogonalSquare = x1 ** 2 + x2 ** 2 + x3 ** 2 - parallelSquare;
  return CORRELATIONS.map(
    (rho) =>
      Math.exp(-0.5 * (parallelSquare / (1 + 2 * rho) + orthogonalSquare / (1 - rho))) /
      ((1 - rho) * Math.sqrt(1 + 2 * rho)),
  );
}

/** Newton's method on the second and third fractions. */
function maximiseLikelihood(mixture: Mixture): Fit {
  let [second, third] = [1 / 3, 1 / 3];
  for (let iteration = 0; iteration < 50; iteration++) {
    let [gradient2, gradient3, information22, information23, information33] = [0, 0, 0, 0, 0];
    for (const { size, columns } of mixture) {
      for (let event = 0; event < size; event++) {
        const [p1, p2, p3] = computeDensities(columns[0][event], columns[1][event], columns[2][event]);
        const total = p1 + second * (p2 - p1) + third * (p3 - p1);
        const [score2, score3] = [(p2 - p1) / total, (p3 - p1) / total];
        gradient2 += score2;
        gradient3 += score3;
        information22 += score2 * score2;
        information23 += score2 * score3;
        information33 += score3 * score3;
      }
    }
    const determinant = information22 * information33 - information23 ** 2;
    const [v22, v23, v33] = [information33 / determinant, -information23 / determinant, information22 / determinant];
    const [step2, step3] = [v22 * gradient2 + v23 * gradient3, v23 * gradient2 + v33 * gradient3];
    second += step2;
    third += step3;
    if (step2 * gradient2 + step3 * gradient3 > 1e-4) continue;
    const covariance: Matrix = [
      [v22 + 2 * v23 + v33, -v22 - v23, -v23 - v33],
      [-v22 - v23, v22, v23],
      [-v23 - v33, v23, v33],
    ];
    return {
      fractions: [1 - second - third, second, third],
      covariance: { mixture: covariance, training: covariance.map((row) => row.map(() => 0)) },
    };
  }
  throw new FitError("no-convergence", "The likelihood has no maximum inside the simplex.");
}

export default definePlugin({
  name: "paper-example",
  estimators: [
    defineEstimator({
      name: "true-densities",
      description: "The likelihood fit to the true densities of the projection paper's example.",
      options: z.object({}),
      load: () => ({ train: (): null => null, estimate: (_model, mixture): Fit => maximiseLikelihood(mixture) }),
    }),
  ],
});
