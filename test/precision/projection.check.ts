import { apply, createRandom, registry, run, train } from "mixfit";
import { expect, test } from "vitest";
import trueDensities from "../../examples/paper/true-densities.ts";
import { runCliJson, ROOT } from "../support/cli.ts";
import { computeMean } from "../support/statistics.ts";

const CRAMER_RAO = [0.00966, 0.00889];
const DRAWS = [1, 2, 3, 4, 5];

const computeBoundRatio = (result) =>
  computeMean(CRAMER_RAO.map((bound, index) => result.errorParts.mixture[index + 1] / bound));
const createGenerator = (events) => ({ generate: { use: "gaussians", events } });

function logValue(name, value) {
  console.log(`${name}: ${value.toFixed(3)}`);
  return value;
}

test("the paper's example comes within 3% of the Cramér-Rao bound, and within 6% with poisson", async () => {
  const estimators = { score: "nn-projection", poisson: { use: "nn-projection", fitter: "poisson" } };
  const draws = [];
  for (const seed of DRAWS)
    draws.push(
      (await run({ seed, training: createGenerator(750_000), mixture: createGenerator(300_000), estimators })).results,
    );
  expect(logValue("score", computeMean(draws.map(([score]) => computeBoundRatio(score))))).toBeLessThan(1.03);
  expect(logValue("poisson", computeMean(draws.map(([, poisson]) => computeBoundRatio(poisson))))).toBeLessThan(1.06);
});

test("it stays within 8% when the features are mixed and skewed", async () => {
  const skews = [Math.exp, (x) => x ** 3 + x, Math.sinh, (x) => Math.exp(2 * x), (x) => 1 / (1 + Math.exp(-x))];
  const ratios = [];
  for (const seed of DRAWS) {
    const random = createRandom(seed, "reshaped");
    const mixing = Array.from({ length: 10 }, (_, i) =>
      Array.from({ length: 10 }, (_, j) => Number(i === j) + 0.3 * random.normal()),
    );
    const drawSample = (size) => {
      const columns = mixing.map(() => new Float64Array(size));
      const labels = Uint8Array.from({ length: size }, () => random.integer(3));
      for (const [event, label] of labels.entries()) {
        const rho = [0, 0.2, -0.2][label];
        const x = mixing.map(random.normal);
        const centre = (x[0] + x[1] + x[2]) / 3;
        for (let i = 0; i < 3; i++) x[i] = Math.sqrt(1 - rho) * (x[i] - centre) + Math.sqrt(1 + 2 * rho) * centre;
        for (const [i, row] of mixing.entries())
          columns[i][event] = skews[i % 5](row.reduce((total, factor, j) => total + factor * x[j], 0));
      }
      return { data: { ...Object.fromEntries(columns.map((column, i) => [`x${i}`, column])), labels } };
    };
    const { results } = await run({
      seed,
      training: { ...drawSample(750_000), label: "labels" },
      mixture: drawSample(300_000),
    });
    ratios.push(computeBoundRatio(results[0]));
  }
  expect(logValue("mixed and skewed", computeMean(ratios))).toBeLessThan(1.08);
});

test.each([
  [300, 1.1, 200],
  [3000, 1.03, 40],
])(
  "with %i training events, errors are within %f times those of exact posteriors, and match the toys",
  async (size, limit, toys) => {
    const centres = [
      [0, 0],
      [1.8, 0],
      [0.9, 1.5],
    ];
    const truth = [0.5, 0.3, 0.2];
    const random = createRandom(size, "toys");
    const drawSample = (events, classFractions) => {
      const label = Array.from({ length: events }, () => random.pick(classFractions));
      const [x, y] = [0, 1].map((axis) => label.map((classIndex) => centres[classIndex][axis] + random.normal()));
      const densities = centres.map(([cx, cy]) =>
        x.map((_, e) => Math.exp(-((x[e] - cx) ** 2 + (y[e] - cy) ** 2) / 2)),
      );
      return { data: { x, y, label, p0: densities[0], p1: densities[1], p2: densities[2] } };
    };
    const estimators = {
      learned: "nn-projection",
      exact: { projector: { use: "scores", columns: { 0: "p0", 1: "p1", 2: "p2" } } },
    };
    const trials = [];
    for (let seed = 0; seed < toys; seed++) {
      const training = { ...drawSample(size, [1 / 3, 1 / 3, 1 / 3]), label: "label" };
      trials.push(
        (
          await run(
            { seed, features: ["x", "y"], training, mixture: drawSample(2000, truth), estimators },
            { threads: 1 },
          )
        ).results,
      );
    }
    const [learned, exact] = [0, 1].map((index) => computeMean(trials.flatMap((results) => results[index].errors)));
    expect(logValue(`${size} events, error over exact`, learned / exact)).toBeLessThan(limit);
    const pulls = trials.flatMap(([{ fractions, errors }]) =>
      truth.map((value, index) => (fractions[index] - value) / errors[index]),
    );
    expect(
      Math.abs(logValue(`${size} events, pull width`, Math.sqrt(computeMean(pulls.map((pull) => pull ** 2)))) - 1),
    ).toBeLessThan(1.7 / Math.sqrt(toys));
  },
);

test("the fit to the true densities scatters about the truth by the Cramér-Rao bound", async () => {
  const settings = { registry: registry.with([trueDensities]) };
  const model = await train({ training: createGenerator(100), estimators: { exact: "true-densities" } }, settings);
  const pulls = [];
  for (let seed = 0; seed < 100; seed++) {
    const [{ fractions }] = (await apply({ ...model, seed }, createGenerator(30_000), settings)).results;
    pulls.push((fractions[2] - 1 / 3) / (CRAMER_RAO[1] * Math.sqrt(10)));
  }
  expect(Math.abs(computeMean(pulls))).toBeLessThan(0.3);
  expect(Math.abs(Math.sqrt(computeMean(pulls.map((pull) => pull ** 2))) - 1)).toBeLessThan(0.2);
});

test("the paper's own set-up comes within 60% of the Cramér-Rao bound", () => {
  // With score, this network is 23% above the bound. The templates support only about 20 of the paper's 400 bins, and
  // with all of them their noise passes for information, which gives errors at the bound that are too small.
  const [, paper] = runCliJson(ROOT, "run", "examples/paper/original.yaml").results;
  expect(logValue("brain", computeBoundRatio(paper))).toBeLessThan(1.6);
  expect(Math.abs(paper.fractions[1] - 1 / 3)).toBeLessThan(4 * paper.errors[1]);
});
