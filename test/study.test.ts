import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createRandom, study, z } from "mixfit";
import { describe, expect, test, vi } from "vitest";
import { createTemporaryDirectory } from "./support/cli.ts";
import { readTrials, parseTrials } from "./support/study.ts";
import { computeMean } from "./support/statistics.ts";

describe("from code", () => {
  const random = createRandom(1);
  const size = 1800;
  const kind = Array.from({ length: size }, (_, row) => "aaabbc"[row % 6]);
  const data = {
    data: {
      row: kind.map((_, row) => row),
      x: kind.map((name) => random.normal() + 2 * "abc".indexOf(name)),
      kind,
      shower: kind.map((_, row) => row >> 1),
    },
    label: "kind",
  };
  const estimators = { linear: { projector: "logistic" } };

  async function runStudy(input) {
    const out = createTemporaryDirectory();
    const summary = await study({ data, repeats: 1, estimators, ...input }, { out, threads: 1 });
    return { summary, out, rows: parseTrials(readTrials(out, ".")) };
  }
  const listTruths = (rows) =>
    Object.values(Object.groupBy(rows, ({ mixture }) => mixture)).map((mixtureRows) =>
      mixtureRows.map(({ truth }) => Number(truth)),
    );

  test("each protocol draws from its own populations", async () => {
    const events = 100;
    expect(
      listTruths((await runStudy({ protocol: { use: "grid", points: 3, events } })).rows)
        .map(String)
        .toSorted(),
    ).toEqual(["0,0,1", "0,0.5,0.5", "0,1,0", "0.5,0,0.5", "0.5,0.5,0", "1,0,0"]);
    expect(listTruths((await runStudy({ protocol: { use: "natural", mixtures: 1, events } })).rows)).toEqual([
      [1 / 2, 1 / 3, 1 / 6],
    ]);
    expect(
      listTruths((await runStudy({ protocol: { use: "fixed", fractions: { a: 3, c: 1 }, mixtures: 1, events } })).rows),
    ).toEqual([[0.75, 0, 0.25]]);
    // On a flat simplex of three classes, one fraction exceeds 0.5 with probability 1/4.
    const flat = listTruths((await runStudy({ protocol: { use: "uniform", mixtures: 600, events } })).rows);
    expect(Math.abs(computeMean(flat.map(([fraction]) => Number(fraction > 0.5))) - 0.25)).toBeLessThan(0.06);
  });

  test("no mixture repeats an event, or contains a group that was trained on", async () => {
    const trained = new Set();
    const estimate = (seen, mixture) => {
      const rows = [...mixture].flatMap(({ columns }) => [...columns[0]]);
      trained.add(seen.join());
      if (new Set(rows).size < rows.length || rows.some((row) => seen.includes(row >> 1))) throw new Error("leak");
      return { fractions: [1, 0, 0] };
    };
    const load = () => ({ train: ({ columns }) => Array.from(columns[0], (row) => row >> 1), estimate });
    const plugins = [{ name: "spies", estimators: [{ name: "spy", description: "", options: z.object({}), load }] }];
    const { summary } = await runStudy({
      plugins,
      data: { ...data, group: "shower" },
      features: ["row"],
      repeats: 3,
      estimators: { spy: "spy" },
      protocol: { mixtures: 20, events: 100 },
    });
    expect(summary.cells[0].estimators[0]).toMatchObject({ trials: 60, failed: 0 });
    expect(trained.size).toBe(3);
  });

  test("a sweep runs every combination on each data set, and trains a projector once for all its fitters", async () => {
    const train = vi.fn(() => null);
    const project = (_, { columns }) =>
      Float64Array.from([...columns[0]].flatMap((x) => [0, 2, 4].map((centre) => Math.exp(-((x - centre) ** 2) / 2))));
    const plugins = [
      {
        name: "exact",
        projectors: [
          { name: "exact", description: "", options: z.object({}), load: () => ({ train, project, folds: () => 2 }) },
        ],
      },
    ];
    const { summary, out } = await runStudy({
      plugins,
      data: { "a_b & c": data, data: { ...data, group: "shower" } },
      features: ["x"],
      estimators: { one: { projector: "exact" }, two: { projector: "exact", fitter: "poisson" } },
      protocol: { mixtures: 40, events: 100 },
      sweep: { "protocol.events": [10, 140], "estimators.two.fitter.bins": [2, 3], trainingEvents: [300, 800] },
    });
    expect(train).toHaveBeenCalledTimes(2 * 2 * 2);
    expect(summary.cells).toHaveLength(16);
    const getIntervalWidth = (index) =>
      summary.cells[index].estimators.find(({ name }) => name === "one").intervalWidth.mean;
    expect(getIntervalWidth(0) / getIntervalWidth(4)).toBeGreaterThan(2);
    expect(readFileSync(join(out, "study.tex"), "utf8")).toContain("a\\_b \\& c");
    expect(readFileSync(join(out, "study.md"), "utf8")).toContain("a\\_b \\& c");
  });

  const defineToy = (name, estimate) => ({
    name,
    description: "",
    options: z.object({}),
    load: () => ({ train: () => null, estimate }),
  });

  test("an estimator gains no rank by failing on the hard mixtures", async () => {
    const guessFractions = (_, mixture) => {
      const rows = [...mixture].flatMap(({ columns }) => [...columns[0]]);
      return ["a", "b", "c"].map((name) => computeMean(rows.map((row) => Number(kind[row] === name))));
    };
    const shrinkFractions = (fractions, weight) => ({
      fractions: fractions.map((fraction) => weight * fraction + (1 - weight) / 3),
    });
    const estimateEasyMixtures = (...given) => {
      if (Math.max(...guessFractions(...given)) > 0.45) throw new Error("too hard");
      return shrinkFractions(guessFractions(...given), 0.4);
    };
    const components = [
      defineToy("shy", estimateEasyMixtures),
      defineToy("steady", (...given) => shrinkFractions(guessFractions(...given), 0.5)),
    ];
    const { summary } = await runStudy({
      plugins: [{ name: "guesses", estimators: components }],
      features: ["row"],
      estimators: { shy: "shy", steady: "steady" },
      protocol: { mixtures: 100, events: 100 },
    });
    const [first, second] = summary.cells[0].estimators;
    expect(first.name).toBe("steady");
    expect(second.absoluteError.mean).toBeLessThan(first.absoluteError.mean);
  });

  test("the few mixtures that could exhaust a class are made smaller, and counted", async () => {
    const { summary, rows, out } = await runStudy({
      plugins: [{ name: "guesses", estimators: [defineToy("flat", () => ({ fractions: [0.4, 0.3, 0.3] }))] }],
      estimators: { flat: "flat" },
      protocol: { mixtures: 400, events: 155 },
    });
    const smaller = rows.filter((row) => row.class === "c" && row.events < 155);
    expect(smaller.length).toBeGreaterThan(0);
    expect(smaller.every(({ truth }) => truth > 0.75)).toBe(true);
    expect(summary.cells[0].shortened).toBe(smaller.length);
    expect(readFileSync(join(out, "study.txt"), "utf8")).toContain(`too few events for ${smaller.length} mixtures`);
  });

  test.each([
    [
      {
        data: {
          ...data,
          data: { ...data.data, shower: kind.map((_, row) => (row % 6) + 6 * Math.floor(row / 60)) },
          group: "shower",
        },
        protocol: { use: "natural", events: 400 },
      },
      /A mixture may need/,
    ],
    [{ protocol: { events: 1000 } }, /protocol.events: A mixture may need .* No event is drawn twice/],
    [{ protocol: "unifrom" }, /protocol.use: .*Did you mean "uniform"/],
    [{ data: { ...data, label: "knd" } }, /data.label: .*Did you mean "kind"/],
    [{ trainingEvents: 20 }, /trainingEvents: The class "c" has 3 events/],
    [{ sweep: { "estimators.linear.projector.nope": [1] } }, /sweep.estimators.linear.projector.nope: Unknown key/],
    [{ sweep: { seed: [1] } }, /sweep.seed: Cannot sweep/],
  ])("invalid input %# is refused before any work", async (input, message) => {
    await expect(runStudy(input)).rejects.toThrow(message);
  });
});
