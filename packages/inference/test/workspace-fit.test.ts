import { createRandom } from "@mixfit/core";
import { findRoot, sum } from "@mixfit/numeric";
import { describe, expect, test } from "vitest";
import { buildWorkspaceModel, createWorkspaceObjective, fitWorkspace } from "../src/histfactory/index.ts";
import randomCases from "./fixtures/random-workspaces.json" with { type: "json" };
import oracles from "./fixtures/workspaces.json" with { type: "json" };
import {
  context,
  createBandMatcher,
  createCountingWorkspace,
  createNormfactor,
  createRandomWorkspace,
  createRelativeMatcher,
  createSample,
  createWorkspace,
} from "./workspaces.ts";

const fit = (workspace, options = {}) => fitWorkspace(buildWorkspaceModel(workspace), options, context);

const createNormsys = (name, shift) => ({ name, type: "normsys", data: { hi: 1 + shift, lo: 1 / (1 + shift) } });

function expectParameter(parameter, value, error) {
  expect(Math.abs(parameter.value - value)).toBeLessThanOrEqual(0.01 * parameter.error);
  expect(parameter.error).toEqual(createRelativeMatcher(error, 0.03));
}

describe("against pyhf", () => {
  test.each(oracles.cases)("$name", async ({ workspace, expected }) => {
    const { parameters, hypothesisTest } = await fit(workspace, { hypothesisTest: { value: 1 } });
    for (const [name, { value, error }] of Object.entries(expected.parameters))
      expectParameter(
        parameters.find((parameter) => parameter.name === name),
        value,
        error,
      );
    expect(hypothesisTest.cls).toEqual(createBandMatcher([expected.cls.observed, ...expected.cls.expected], 0.01));
    expect(hypothesisTest.significance).toBeCloseTo(expected.significance, 2);
    expect(hypothesisTest.upperLimit.observed).toEqual(createRelativeMatcher(expected.upperLimit.observed, 0.01));
    expect(hypothesisTest.upperLimit.expected[2]).toEqual(createRelativeMatcher(expected.upperLimit.median, 0.01));
  });

  test.each(randomCases.cases)("$name: names, likelihood and fit", async ({ workspace, expected }) => {
    const model = buildWorkspaceModel(workspace);
    const computeValue = (point) => createWorkspaceObjective(model).evaluate(point, 0).value;
    expect(computeValue(expected.point) - computeValue(model.parameters.map(({ initial }) => initial))).toBeCloseTo(
      expected.rise,
      8,
    );
    const { parameters } = await fit(workspace);
    expect(parameters.map(({ name }) => name)).toEqual(expected.parameters.map(([name]) => name));
    for (const [index, parameter] of parameters.entries()) {
      const [, value, error] = expected.parameters[index];
      // MINUIT's error has no meaning where the bounds are within it.
      const isComparable = parameter.error < parameter.curvatureError;
      expectParameter(parameter, value, isComparable ? error : parameter.error);
    }
  });

  test.each(randomCases.cases.filter(({ expected }) => expected.cls))(
    "$name: tests",
    async ({ workspace, expected }) => {
      const { hypothesisTest } = await fit(workspace, { hypothesisTest: { value: 1 } });
      expect(hypothesisTest.significance).toBeCloseTo(expected.significance, 2);
      expect(hypothesisTest.cls).toEqual(createBandMatcher(expected.cls, 0.01));
      expect(hypothesisTest.upperLimit).toEqual(createBandMatcher(expected.upperLimit, 0.01));
    },
  );
});

describe("the objective", () => {
  test.each([...Array(40).keys()])("has the derivatives of its value (seed %d)", (seed) => {
    const model = buildWorkspaceModel(createRandomWorkspace(seed));
    const [objective, random] = [createWorkspaceObjective(model), createRandom(seed)];
    const point = model.parameters.map(({ name, initial, bounds }) => {
      if (name === "mu" && seed % 2 === 0) return 0;
      return bounds[0] < 0 ? 3 * random.uniform() - 1.5 : initial * (0.8 + 0.4 * random.uniform());
    });
    const { gradient, hessian } = objective.evaluate(point, 2);
    const step = 1e-5;
    for (const [i, value] of point.entries()) {
      const [above, below] = [step, -step].map((shift) => objective.evaluate(point.with(i, value + shift), 1));
      const computeError = (analytic, difference) =>
        Math.abs(difference / (2 * step) - analytic) / (10 + Math.abs(analytic));
      expect(computeError(gradient[i], above.value - below.value)).toBeLessThan(1e-6);
      expect(
        Math.max(...hessian[i].map((element, j) => computeError(element, above.gradient[j] - below.gradient[j]))),
      ).toBeLessThan(1e-6);
    }
  });

  test.each([1, 2, 3, 4])(
    "is least at the point of its Asimov data, where toys have no mean score (seed %d)",
    (seed) => {
      const model = buildWorkspaceModel(createRandomWorkspace(seed));
      const objective = createWorkspaceObjective(model);
      const point = model.parameters.map(({ initial }) => 0.1 + initial);
      const asimov = objective.simulate(point).evaluate(point, 2);
      expect(asimov.value).toBeCloseTo(0, 10);
      const [random, toyCount] = [createRandom(seed), 2000];
      const gradients = Array.from(
        { length: toyCount },
        () => objective.simulate(point, random).evaluate(point, 1).gradient,
      );
      for (const i of [...point.keys()].filter((index) => asimov.hessian[index][index] > 1e-9)) {
        // The score's variance is the Fisher information, only if the auxiliary data fluctuate too.
        const scores = gradients.map((gradient) => gradient[i] / Math.sqrt(2 * asimov.hessian[i][i]));
        expect(Math.abs(sum(scores)) / Math.sqrt(toyCount)).toBeLessThan(4);
        expect(sum(scores.map((score) => score ** 2)) / toyCount).toEqual(createRelativeMatcher(1, 0.15));
      }
    },
  );

  test("stores a Hessian that grows in proportion to the bins, with a shapefactor in two channels", () => {
    const data = Array(1000).fill(5);
    const shapefactor = { name: "free", type: "shapefactor", data: null };
    const workspace = createWorkspace(
      [createSample("signal", data, createNormfactor()), createSample("background", data, shapefactor)],
      data,
    );
    workspace.channels.push({
      name: "control",
      samples: [createSample("background", data, shapefactor, { name: "stat", type: "staterror", data })],
    });
    workspace.observations.push({ name: "control", data });
    expect(buildWorkspaceModel(workspace).envelope.elementCount).toBe(3 * 1000 + 2001);
  });
});

describe("a fit", () => {
  test("of one count has the Poisson error, interval and scan", async () => {
    const { poi, parameters, channels, goodnessOfFit, minimiser } = await fit(createCountingWorkspace(10, 25, 5));
    const computeRise = (value) => 2 * (10 + 5 * value - 25 - 25 * Math.log((10 + 5 * value) / 25));
    expect(minimiser.status).toBe("converged");
    expect([poi.value, parameters[0].curvatureError]).toEqual([expect.closeTo(3, 6), expect.closeTo(1, 6)]);
    expect(poi.profile.interval).toEqual(
      [0, 10].map((end) =>
        expect.closeTo(
          findRoot((value) => computeRise(value) - 1, 3, end, 1e-9),
          3,
        ),
      ),
    );
    expect(poi.profile.scan.map(({ rise }) => rise)).toEqual(
      poi.profile.scan.map(({ value }) => expect.closeTo(computeRise(value), 4)),
    );
    expect([poi.profile.scan[0].rise, poi.profile.scan.at(-1).rise]).toEqual([
      expect.closeTo(9, 0),
      expect.closeTo(9, 0),
    ]);
    expect(channels[0].samples.map(({ expected }) => expected[0])).toEqual([expect.closeTo(15, 5), 10]);
    expect(goodnessOfFit).toBeUndefined();
  });

  test("of an empty bin, where the likelihood is linear, has a finite error and interval", async () => {
    const { poi, parameters, channels } = await fit(createCountingWorkspace(3, 0));
    expect(parameters[0]).toMatchObject({ value: 0, error: 0.5, state: "at-bound" });
    expect(poi.profile.interval).toEqual([0, expect.closeTo(0.5, 4)]);
    expect(channels[0].samples[0].expected).toEqual([0]);
  });

  test("gives the impact that a refit with the parameter moved by its error shows", async () => {
    const samples = [
      createSample("signal", [50, 5], createNormfactor()),
      createSample("background", [1000, 1000], createNormsys("rate", 0.03)),
    ];
    const {
      parameters: [mu, rate],
    } = await fit(createWorkspace(samples, [1130, 1030]));
    const moved = await fit(
      createWorkspace(
        samples,
        [1130, 1030],
        [{ name: "rate", fixed: true, inits: [rate.value + rate.curvatureError] }],
      ),
    );
    expect(rate.impacts).toEqual([createRelativeMatcher(moved.poi.value - mu.value, 0.02)]);
    expect(rate).toMatchObject({ pull: rate.value, constraint: rate.curvatureError });
  });

  test("gives a parameter that has no effect its constraint's width, or half of its range", async () => {
    const { parameters, warnings, goodnessOfFit } = await fit(
      createWorkspace(
        [
          createSample("signal", [5, 1, 0], createNormfactor(), createNormsys("none", 0)),
          createSample("background", [10, 10, 0]),
          createSample("empty", [0, 0, 0], createNormfactor("k")),
        ],
        [20, 9, 0],
      ),
    );
    expect(parameters).toMatchObject([
      { name: "k", value: 1, error: 5, impacts: [0] },
      { name: "mu" },
      { name: "none", pull: 0, constraint: expect.closeTo(1, 9) },
    ]);
    expect(warnings.map(({ code }) => code)).toEqual(["unconstrained-parameter"]);
    expect(goodnessOfFit.dof).toBe(1);
  });

  test("stays finite for two factors that only act as a product", async () => {
    const { parameters, poi } = await fit(
      createWorkspace(
        [
          createSample("signal", [5, 1], createNormfactor(), createNormfactor("k")),
          createSample("background", [10, 10]),
        ],
        [20, 12],
      ),
    );
    expect(parameters[0].value * parameters[1].value).toBeCloseTo(2, 3);
    expect([parameters[0].error, poi.error, poi.profile.interval[1]]).toEqual([5, 5, 10]);
  });

  test("does not run to a negative expectation in an empty bin", async () => {
    const histosys = { name: "shape", type: "histosys", data: { hi_data: [21, 10], lo_data: [-19, 10] } };
    const { channels, warnings } = await fit(
      createWorkspace(
        [createSample("signal", [0, 5], createNormfactor()), createSample("background", [1, 10], histosys)],
        [0, 15],
      ),
    );
    expect(channels[0].expected[0]).toBeCloseTo(-0.1, 2);
    expect(warnings.map(({ code }) => code)).toEqual(["negative-expectation"]);
  });

  test("has a goodness of fit whose mean over toys is its degrees of freedom", async () => {
    const random = createRandom(1);
    const statistics = await Array.fromAsync({ length: 200 }, async () => {
      const [alpha, signal, background] = [random.normal(), [10, 30, 90, 30, 10, 0], [300, 250, 200, 150, 100, 50]];
      const samples = [
        createSample("signal", signal, createNormfactor()),
        createSample("background", background, createNormsys("rate", 0.1)),
      ];
      const observed = signal.map((value, bin) => random.poisson(value + background[bin]));
      return (await fit(createWorkspace(samples, observed, [{ name: "rate", auxdata: [alpha] }]))).goodnessOfFit;
    });
    expect(statistics[0].dof).toBe(5);
    expect(sum(statistics.map(({ statistic }) => statistic)) / 200).toEqual(createRelativeMatcher(5, 0.15));
  });

  test("of 2,000 bins with a staterror matches the closed form of their sum", async () => {
    const fill = (value) => Array(2000).fill(value);
    const background = createSample("background", fill(100), { name: "stat", type: "staterror", data: fill(10) });
    const { parameters, poi } = await fit(
      createWorkspace([createSample("signal", fill(1), createNormfactor()), background], fill(102)),
    );
    expect(poi.value).toBeCloseTo(2, 4);
    expect(parameters[0].curvatureError).toBeCloseTo(Math.sqrt((102 + 100) / 2000), 5);
  });

  test("of random workspaces with large variations gives finite numbers", async () => {
    for (let seed = 0; seed < 100; seed++) {
      const { parameters, poi } = await fit(createRandomWorkspace(seed, 0.6));
      const numbers = [
        ...parameters.flatMap(({ value, error, impacts }) => [value, error, ...impacts]),
        ...(poi.profile?.interval ?? []),
      ];
      expect(
        numbers.filter((value) => !Number.isFinite(value)),
        `seed ${seed}`,
      ).toEqual([]);
    }
  });
});
