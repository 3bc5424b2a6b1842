import { apply, estimate, fit, train } from "@mixfit/cli";
import { formatResults } from "@mixfit/report";
import { createRandom, defineFitter, type Estimate, sum, z } from "@mixfit/core";
import { runCliJson, createTemporaryDirectory, runCli } from "./support/cli.ts";
import { describe, expect, test } from "vitest";

const A = [600, 300, 100];
const B = [200, 300, 500];
const FITTERS = ["barlow-beeston", "poisson", "chi2", "confusion"];
const names = ["p", "He", "iron", "other"];

const createHistograms = (data, ...rows) => ({ data, templates: rows.map((sumw, k) => ({ name: names[k], sumw })) });
const fitFirst = async (counts, options = {}) => (await fit(counts, options)).results[0] as Required<Estimate>;
const expectCloseTo = (values, digits) => values.map((value) => expect.closeTo(value, digits));
const getWarningCodes = ({ warnings }) => warnings.map(({ code }) => code);
const createSeparatedHistograms = (data) =>
  createHistograms(data, ...data.map((_, k) => data.map((_count, bin) => (bin === k ? 1e9 : 0))));
const SHAPES = [
  [500, 300, 100, 60, 40],
  [100, 300, 400, 150, 50],
  [30, 70, 150, 300, 450],
];

describe.for(FITTERS)("%s on histograms", (fitter) => {
  test("fixes a fraction", async () => {
    const result = await fitFirst(createHistograms([520, 300, 180], A, B), { fitter, fixed: { p: 0.7 } });
    expect([result.fractions, result.errors]).toEqual([
      [0.7, 0.3],
      [0, 0],
    ]);
    expect(result.intervals).toEqual([expectCloseTo([0.7, 0.7], 12), expectCloseTo([0.3, 0.3], 12)]);
  });

  test("gives Poisson errors on the yields of separate classes, and binomial ones on their sum", async () => {
    const result = await fitFirst(createSeparatedHistograms([900, 400, 100]), {
      fitter,
      merge: { light: ["p", "He"] },
    });
    expect(result.yields).toEqual(expectCloseTo([900, 400, 100], 4));
    expect(result.yieldErrors).toEqual(expectCloseTo([30, 20, 10], 3));
    expect(result.merged[0].error).toBeCloseTo(Math.sqrt((1300 * 100) / 1400 ** 3), 7);
    expect(result.merged[0].interval).toEqual(expectCloseTo(result.intervals[2].map((end) => 1 - end).toReversed(), 8));
  });

  test("gives the weighted mean with a constraint, and warns of a conflict", async () => {
    const counts = createHistograms([520, 300, 180], A, B);
    const { errors } = await fitFirst(counts, { fitter });
    const result = await fitFirst(counts, { fitter, constrained: { p: { value: 0.7, error: errors[0] } } });
    expect(result.fractions).toEqual(expectCloseTo([0.75, 0.25], 2));
    expect(result.errors[0]).toBeCloseTo(errors[0] / Math.SQRT2, 10);
    expect(
      getWarningCodes(await fitFirst(counts, { fitter, constrained: { p: { value: 0.3, error: 0.01 } } })),
    ).toEqual(["conflicting-constraint"]);
  });

  test("tells twins apart once one of them is known, and merges them otherwise", async () => {
    const counts = createHistograms([4400, 3000, 2600], ...[A, A, B].map((row) => row.map((count) => 1000 * count)));
    for (const known of [{ fixed: { p: 0.2 } }, { constrained: { p: { value: 0.2, error: 0.005 } } }]) {
      const result = await fitFirst(counts, { fitter, ...known });
      expect(result.fractions).toEqual(expectCloseTo([0.2, 0.4, 0.4], 3));
      expect(result.errors[1]).toBeLessThan(0.012);
    }
    const { merged, intervals } = await fitFirst(counts, {
      fitter,
      merge: { twins: ["p", "He"], mixed: ["p", "iron"] },
    });
    expect(merged[0].interval).toEqual(expectCloseTo([1 - intervals[2][1], 1 - intervals[2][0]], 6));
    expect(merged[1].interval).toEqual([expect.closeTo(0.39, 2), 1]);
  });

  test("keeps a sum with one twin wide, whatever else is constrained", async () => {
    const counts = createHistograms([4400, 3000, 2600], ...[A, A, B].map((row) => row.map((count) => 1000 * count)));
    const constrained = { iron: { value: 0.4, error: 0.5 } };
    const { merged } = await fitFirst(counts, { fitter, constrained, merge: { mixed: ["p", "iron"] } });
    expect(merged[0].interval).toEqual(expectCloseTo([0.39, 1], 2));
  });

  test("gives a class with no event an upper limit above Feldman and Cousins's 1.29 events", async () => {
    const { upperLimits, merged } = await fitFirst(createSeparatedHistograms([0, 0, 200, 300]), {
      fitter,
      merge: { light: ["p", "He"] },
    });
    for (const limit of [upperLimits[0], upperLimits[1], merged[0].interval![1]])
      expect(limit! * 500).toSatisfy((events) => events > 1.29 && events < 2);
  });

  test("combines a constraint with an empty count as the likelihood does", async () => {
    // 2x + (x - 5)² is least at 4 events, with an error of 1.
    const result = await fitFirst(createSeparatedHistograms([0, 300, 700]), {
      fitter,
      constrained: { p: { value: 0.005, error: 0.001 } },
    });
    expect(Math.abs(result.yields[0] - 4)).toBeLessThan(0.25);
    expect(result.errors[0]).toBeGreaterThan(0.00085);
    expect(result.warnings).toEqual([]);
  });

  test("keeps a contour open where a class fits to zero from far below", async () => {
    const counts = createHistograms([290, 180, 85, 175, 245], ...SHAPES);
    const { contours, fractions } = await fitFirst(counts, { fitter, contours: [["p", "He"]] });
    const { errors } = await fitFirst(counts, { fitter, fixed: { He: 0 } });
    const [xs, ys] = [0, 1].map((axis) => contours[0].points.map((point) => point[axis]));
    expect(Math.min(...xs)).toBeLessThan(fractions[0] - 1.3 * errors[0]);
    expect(Math.max(...xs)).toBeGreaterThan(fractions[0] + 1.3 * errors[0]);
    expect(Math.max(...ys)).toBeGreaterThan(0.005);
    // The likelihood's parabola fills 2/3 of base times height, half an ellipse π/4, and a triangle 1/2.
    const area = xs.reduce((total, x, at) => total + (xs.at(at - 1) * ys[at] - x * ys.at(at - 1)) / 2, 0);
    const base = xs.filter((_, at) => ys[at] < 1e-9);
    expect(area / ((Math.max(...base) - Math.min(...base)) * Math.max(...ys))).toBeCloseTo(2 / 3, 1);
  });

  test("fixes at zero a class that shares no bin with the others", async () => {
    const { fractions, errors } = await fitFirst(createSeparatedHistograms([0, 30, 70]), { fitter, fixed: { p: 0 } });
    expect(fractions).toEqual(expectCloseTo([0, 0.3, 0.7], 6));
    expect(errors).toEqual(expectCloseTo([0, Math.sqrt(0.0021), Math.sqrt(0.0021)], 5));
    expect((await fitFirst(createSeparatedHistograms([30, 30, 40]), { fitter, fixed: { p: 1 } })).fractions).toEqual([
      1, 0, 0,
    ]);
  });

  test("gives an upper limit, ignores a template's scale, and names a bin that no template fills", async () => {
    const limited = await fitFirst(createHistograms([65, 28, 7], A, B), { fitter });
    expect(limited.upperLimits).toEqual([null, expect.closeTo(0.035, 1.5)]);
    const templates = [A, B].map((row) => ({
      sumw: row.map((count) => count / 1e3),
      sumw2: row.map((count) => count / 1e6),
    }));
    const [scaled, plain] = [
      await fitFirst({ data: [520, 300, 180], templates }, { fitter }),
      await fitFirst(createHistograms([520, 300, 180], A, B), { fitter }),
    ];
    expect(scaled.errors).toEqual(expectCloseTo(plain.errors, 9));
    const dropped = await fitFirst(createHistograms([52, 30, 18, 20], [...A, 0], [...B, 0]), { fitter });
    expect(dropped.yields).toEqual(expectCloseTo([80, 20], 4));
    expect(getWarningCodes(dropped)).toEqual(["dropped-bins", "poor-fit"]);
  });
});

test("a contour of large counts is the error ellipse", async () => {
  const { contours, fractions, errors, correlation } = await fitFirst(createSeparatedHistograms([5e5, 3e5, 2e5]), {
    contours: [["p", "iron"]],
  });
  const rho = correlation[0][2];
  expect(contours[0].points.length).toBe(64);
  for (const point of contours[0].points) {
    const [x, y] = [0, 2].map((k, axis) => (point[axis] - fractions[k]) / errors[k]);
    expect((x * x - 2 * rho * x * y + y * y) / (1 - rho * rho)).toBeCloseTo(2.3, 1);
  }
});

test("contours, sums, and fits with known fractions cover over toys", async () => {
  const [truth, toys, { pick, normal }] = [[0.5, 0.3, 0.2], 600, createRandom(1, "cover")];
  const drawHistogram = (size, findBin) => {
    const counts = [0, 0, 0, 0, 0];
    for (let event = 0; event < size; event++) counts[findBin()]++;
    return counts;
  };
  const shares = SHAPES.map((row) => row.map((count) => count / 1000));
  const isCovered = ([low, high], value) => low <= value && value <= high;
  const hits = [0, 0, 0, 0];
  for (let toy = 0; toy < toys; toy++) {
    const counts = createHistograms(
      drawHistogram(1000, () => pick(shares[pick(truth)])),
      ...shares.map((row) => drawHistogram(500, () => pick(row))),
    );
    const { contours, merged } = await fitFirst(counts, { contours: [["p", "He"]], merge: { ends: ["p", "iron"] } });
    const inside = contours[0].points.every(([x, y], at, all) => {
      const [nextX, nextY] = all[(at + 1) % all.length];
      return (nextX - x) * (truth[1] - y) - (nextY - y) * (truth[0] - x) >= -1e-12;
    });
    const held = await fitFirst(counts, { fixed: { He: 0.3 } });
    const guided = await fitFirst(counts, { constrained: { He: { value: 0.3 + 0.04 * normal(), error: 0.04 } } });
    const outcomes = [
      inside,
      isCovered(merged[0].interval!, 0.7),
      isCovered(held.intervals[0], 0.5),
      isCovered(guided.intervals[0], 0.5),
    ];
    for (const [at, outcome] of outcomes.entries()) hits[at] += Number(outcome) / toys;
  }
  for (const share of hits) expect(Math.abs(share - 0.6827)).toBeLessThan(0.055);
});

test.for([
  [{ fixed: { irn: 0.2 } }, 'Did you mean "iron"'],
  [{ fixed: { p: 0.7, He: 0.6 } }, "sum to 1.3"],
  [{ fixed: { p: 20 } }, "from 0 to 1"],
  [{ fixed: { p: 0.2 }, constrained: { p: { value: 0.2, error: 0.1 } } }, "already determines"],
  [{ constrained: { p: { value: 0.2, error: 5 } } }, "1 at most"],
  [{ merge: { light: ["p", "p"] } }, "listed twice"],
  [{ fixed: { p: 0.2 }, contours: [["He", "iron"]] }, "two free classes"],
] as const)("refuses %j", async ([question, message]) => {
  await expect(fit(createSeparatedHistograms([5, 3, 2]), question as object)).rejects.toThrow(message);
});

describe("on events", () => {
  const { normal } = createRandom(1, "events");
  const createTable = (sizes, distance) => {
    const label = sizes.flatMap((size, k) => Array.from({ length: size }, () => names[k]));
    return { label, x: label.map((name) => distance * names.indexOf(name) + normal()) };
  };

  test.for(["score", "poisson", "barlow-beeston", "confusion", "kde"])(
    "%s gives √Σw² as the error of a separate class's yield",
    async (fitter) => {
      const training = { data: createTable([700, 700], 30), label: "label" };
      const model = await train(
        { training, features: ["x"], estimators: { one: { projector: "logistic", fitter } } },
        { threads: 1 },
      );
      const { x, label } = createTable([900, 100], 30);
      const { results } = await apply(model, {
        data: { x, w: label.map((name) => (name === "p" ? 1 : 10)) },
        weight: "w",
      });
      const { yields, yieldErrors } = results[0] as Required<Estimate>;
      expect(yields).toEqual(expectCloseTo([1000, 900], 0));
      expect(yieldErrors[0] / 100).toBeCloseTo(1, 1);
      expect(yieldErrors[1] / 30).toBeCloseTo(1, 0.6);
    },
  );

  test("a baseline keeps a sum with one twin wide", async () => {
    const addDuplicates = (sizes) => {
      const { x, label } = createTable(sizes, 4);
      return { label, x: x.map((value, row) => value + (label[row] === "p" ? 4 : 0)) };
    };
    const estimators = Object.fromEntries(["em", "count"].map((fitter) => [fitter, { projector: "logistic", fitter }]));
    const options = { label: "label", estimators, merge: { mixed: ["p", "iron"] } };
    const { results } = await estimate(
      addDuplicates([300, 300, 300]),
      { x: addDuplicates([300, 300, 400]).x },
      options,
    );
    for (const { merged, fractions, errors } of results as Required<Estimate>[]) {
      expect(merged[0].interval).toEqual([expect.closeTo(0.38, 1), 1]);
      // The scatter about the fitted value of a truth that is flat from 0 to 0.6.
      expect(errors[0]).toBeCloseTo(Math.sqrt(0.03 + (fractions[0] - 0.3) ** 2), 1.5);
    }
  });

  test("a plugin's fitter gets both error parts, and cannot ignore a fixed fraction", async () => {
    // The mean of the first posterior, between its means in the two classes.
    const computeMean = (posteriors, isTaken = (_row) => true) => {
      const values = posteriors.filter((_, at) => at % 2 === 0 && isTaken(at / 2));
      return sum(values) / values.length;
    };
    const between = defineFitter({
      name: "between",
      description: "A ratio of means",
      options: z.object({}),
      load: () => ({
        prepare: ({ posteriors, labels }) => [0, 1].map((k) => computeMean(posteriors, (row) => labels[row] === k)),
        fit([high, low], mixture) {
          const share = (computeMean([...mixture][0].copies[0]) - low) / (high - low);
          return { fractions: [share, 1 - share] };
        },
      }),
    });
    const options = {
      label: "label",
      plugins: [{ name: "own", fitters: [between] }],
      estimators: {
        own: { projector: "logistic", fitter: "between" },
        linear: { projector: "logistic", fitter: { use: "confusion", soft: true } },
      },
    };
    const tables = [createTable([400, 400], 2), { x: createTable([300, 200], 2).x }] as const;
    const [own, linear] = (await estimate(...tables, options)).results as Required<Estimate>[];
    for (const part of ["mixture", "training"])
      expect(Math.abs(own.errorParts[part][0] / linear.errorParts[part][0] - 1)).toBeLessThan(0.2);
    const [held] = (await estimate(...tables, { ...options, fixed: { p: 0.5 } })).results as Required<Estimate>[];
    expect([held.fractions, held.errors]).toEqual([[0.5, 0.5], expectCloseTo([0, 0], 8)]);
  });

  test("an estimator with no errors refuses a constraint", async () => {
    const estimators = { bare: { projector: "logistic", fitter: { use: "confusion", errors: false } } };
    const constrained = { p: { value: 0.5, error: 0.1 } };
    const document = await estimate(
      createTable([99, 99], 2),
      { x: createTable([60, 40], 2).x },
      { label: "label", estimators, constrained },
    );
    expect(document.results[0].error!.code).toBe("cannot-constrain");
    expect(formatResults(document)).toContain("no answer");
  });
});

test("the command takes the question, and prints yields, sums and limits", () => {
  const folder = createTemporaryDirectory({
    "bins.json": JSON.stringify(createHistograms([330, 300, 220, 90, 30], ...SHAPES)),
  });
  expect(runCliJson(folder, "fit", "bins.json").results[0].estimator).toBe("barlow-beeston");
  const { stdout } = runCli(
    folder,
    "fit",
    "bins.json",
    "--set",
    "merge.light=[p, He]",
    "--set",
    "contours=[[p, iron]]",
  );
  expect(stdout).toMatch(/yield[^]*\d+ ± \d+[^]*light = p \+ He[^]*upper limit: iron < 0\.0[^]*68\.27% contour: p 0\./);
});

test.each(["barlow-beeston", "poisson", "chi2"])(
  "%s gives a fixed class no error, wherever it stands",
  async (fitter) => {
    const templates = [
      [600, 300, 100, 50],
      [200, 300, 500, 50],
      [50, 100, 100, 700],
    ].map((sumw, index) => ({ name: "abc"[index], sumw }));
    const computeErrors = async (order) => {
      const { classes, results } = await fit(
        { data: [340, 260, 240, 190], templates: order.map((index) => templates[index]) },
        { fitter, fixed: { b: 0.35 } },
      );
      return ["a", "b", "c"].map((name) => results[0].errors[classes.indexOf(name)]);
    };
    const last = await computeErrors([0, 2, 1]);
    expect(last).toEqual([expect.closeTo(last[2], 10), 0, expect.toSatisfy((error) => error > 0.01)]);
    for (const order of [
      [0, 1, 2],
      [1, 2, 0],
    ])
      expect(await computeErrors(order)).toEqual(last.map((error) => expect.closeTo(error, 8)));
  },
);
