import { createRandom, formatResults, runReport } from "mixfit";
import { expect, test } from "vitest";
import { computePoissonPull } from "../packages/report/src/figures/run/channels.ts";
import { interpolateScan } from "../packages/report/src/figures/run/profile-scans.ts";
import { computePoissonInterval } from "../packages/report/src/figures/run/stack-panel.ts";
import { createDocument, createEstimate, createSlices, createTest, WORKSPACE_DOCUMENT } from "./support/results.ts";

const listTexts = (svg) => Array.from(svg.matchAll(/>([^<]+)<\/text>/g), ([, text]) => text);
const getFigure = ({ figures }, name) => figures.find(({ file }) => file === `${name}.svg`).svg;
const getHeadline = ({ html }) => /class="answer">([^<]*)/.exec(html)[1].replaceAll("\u00A0", " ");

/** The terminal's text and the page's, with single spaces between cells and ASCII minus signs. */
async function renderBoth(document) {
  const { html } = await runReport(document);
  expect(html).not.toMatch(/NaN|Infinity|undefined|null/);
  return [formatResults(document), html.replaceAll(/<[^>]*>/g, " ")].map((text) =>
    text.replaceAll(/[ \u00A0]+/g, " ").replaceAll(/−(?=\d)/g, "-"),
  );
}

test("combinations, the nuisance component and credible intervals are shown", async () => {
  const errorParts = { mixture: [0.011, 0.011], training: [0.012, 0.012], nuisances: [0.0135, 0.0135] };
  const combinations = [
    { name: "mass", coefficients: [700, 800], value: 770.04, error: 2.13, interval: [767.9, 772.2] },
  ];
  const estimate = createEstimate(0.3, { errorParts, combinations, intervalKind: "credible" });
  for (const text of await renderBoth(createDocument([estimate]))) {
    expect(text).toContain("0.0110 0.0120 0.0135");
    expect(text).toContain("mass 770.0 ± 2.1 767.9 to 772.2");
    expect(text).toContain("68.27% credible interval");
    expect(text).not.toContain("68.27% interval");
  }
});

test("parameters are ranked by the size of their impact, and only the first are shown", async () => {
  const parameters = Array.from({ length: 300 }, (_, index) => {
    const impact = ((-1) ** index * index) / 1e4;
    return { name: `theta${index}`, value: 0.5, error: 0.8, impacts: [impact, -impact] };
  });
  const document = createDocument([createEstimate(0.3, { parameters })]);
  for (const text of await renderBoth(document)) {
    expect(text).toMatch(/first 20 of 300[^]*theta299 0.50 ± 0.80 -0.0299 \+0.0299\s+theta298/);
    expect(text).not.toContain("theta279");
  }
  const names = listTexts(getFigure(await runReport(document), "parameters")).filter((text) =>
    text.startsWith("theta"),
  );
  expect(names).toEqual(Array.from({ length: 20 }, (_, index) => `theta${299 - index}`));
});

test("a closure test's parameter values and a posterior's diagnostics are shown", async () => {
  const parameters = [{ name: "scale", value: 1.69, error: 0.2, truth: 1.5, impacts: [0.01, -0.01] }];
  const details = { posterior: { chains: 4, draws: 4000, effectiveDraws: 1234.4, rHat: 1.0021 } };
  for (const text of await renderBoth(createDocument([createEstimate(0.3, { parameters, details })]))) {
    expect(text).toContain("scale 1.69 ± 0.20 1.50 +0.0100");
    expect(text).toContain("1,234 effective draws in 4 chains, R-hat 1.002");
  }
});

test("a test shows its observed and expected values, and a blind one only the expected", async () => {
  const pipeline = { hypothesisTest: { class: "signal" } };
  const [observed, blind] = [false, true].map((isBlind) =>
    createDocument([createEstimate(0.3, { hypothesisTest: createTest(isBlind) })], pipeline),
  );
  for (const text of await renderBoth(observed)) {
    expect(text).toContain("95% CLs upper limit 52.0 15.0 20.0 28.0 39.0 53.0");
    expect(text).toContain("CLs at 40 0.0600 0.00100 0.0100 0.0400 0.200 0.500");
    expect(text).toContain("significance: 9.50σ, p = 1.0e-21");
  }
  for (const text of await renderBoth(blind)) {
    expect(text).toContain("95% CLs upper limit 15.0 20.0 28.0 39.0 53.0");
    expect(text).not.toMatch(/observed|The mixture is/);
  }
  expect(listTexts(getFigure(await runReport(observed), "cls"))).toEqual(
    expect.arrayContaining(["observed", "yield of signal"]),
  );
  expect(getHeadline(await runReport(blind))).toBe("The expected 95% CLs upper limit on the yield of signal is 28.0.");
});

test.each([Infinity, "Infinity", null])(
  "an infinite limit or significance, stored as %s, reads ∞",
  async (infinite) => {
    const upperLimit = { observed: infinite, expected: [1, 2, infinite, infinite, infinite] };
    const hypothesisTest = { ...createTest(), significance: infinite, pValue: 0, upperLimit };
    for (const results of [
      [createEstimate(0.3, { hypothesisTest })],
      createSlices(Array(8).fill(0.3), { hypothesisTest }),
    ])
      for (const text of await renderBoth(createDocument(results))) expect(text).toContain("∞ ∞ ");
  },
);

test("a test of all slices together is shown once", async () => {
  const pipeline = { hypothesisTest: { class: "signal", combineSlices: true } };
  const document = createDocument(createSlices([0.1, 0.2, 0.3], { hypothesisTest: createTest() }), pipeline);
  for (const text of await renderBoth(document)) expect(text.match(/CLs at 40/g)).toHaveLength(1);
  expect((await runReport(document)).figures.filter(({ file }) => /^(cls|limits)/.test(file))).toHaveLength(1);
});

test("18 slices take a line each, in one table that comes first", async () => {
  const fractions = Array.from({ length: 18 }, (_, index) => 0.1 + index / 50);
  const alternatives = createSlices(fractions.toReversed(), { variation: "other", alternative: true });
  const document = createDocument([...createSlices(fractions), ...alternatives], { slices: { by: "lgE" } });
  const lines = formatResults(document).split("\n");
  expect(lines.length).toBeLessThan(50);
  for (const [index, fraction] of fractions.entries())
    expect(lines[4 + index]).toMatch(
      new RegExp(`^  lgE in \\[${index}, ${index + 1}\\) +${fraction.toFixed(4)} ± 0.0200`),
    );

  const report = await runReport(document);
  expect(report.html.indexOf("<table>")).toBeLessThan(report.html.indexOf("<figure"));
  const curves = getFigure(report, "fractions-by-slice").match(/d="M[^"MLZ]*(L[^"MLZ]*){17}" fill="none"/g);
  expect(curves).toHaveLength(document.classes.length);
});

test.each([
  [[0.1, 0.2, 0.3, 0.4], "rises from 10.0 ± 2.0% (lgE in [0, 1)) to 40.0 ± 2.0% (lgE in [3, 4))."],
  [[0.4, 0.1, 0.2, 0.3], "falls from 40.0 ± 2.0% (lgE in [0, 1)) to 10.0 ± 2.0% (lgE in [1, 2)), then rises to 30.0"],
  [[0.3, 0.5, 0.1, 0.3], "varies between 10.0 ± 2.0% (lgE in [2, 3)) and 50.0"],
  [[0.29, 0.31, 0.28, 0.32], "no fraction varies significantly, and the mean has 30.0% signal and 70.0% background."],
])("the headline of %j describes the trend", async (fractions, expected) => {
  expect(getHeadline(await runReport(createDocument(createSlices(fractions))))).toContain(expected);
});

test("the headline seldom finds a trend in noise", () => {
  const random = createRandom(1, "noise");
  const texts = Array.from({ length: 300 }, () =>
    formatResults(createDocument(createSlices(Array.from({ length: 10 }, () => 0.3 + 0.02 * random.normal())))),
  );
  expect(texts.filter((text) => !text.includes("no fraction varies")).length).toBeLessThan(4);
});

test("a missing-value bin does not set a plot's scale", async () => {
  const data = [10, 30, 20, 5000];
  const shape = data.map((count) => count / 5060);
  const axis = { title: "mass", low: 0, high: 3, bins: 3 };
  const stack = {
    axis,
    data,
    dataErrors: data.map(Math.sqrt),
    modelErrors: [0, 0, 0, 0],
    shapes: [shape, shape],
    pulls: [0, 0, 0, 0],
  };
  const texts = listTexts(
    getFigure(await runReport(createDocument([createEstimate(0.3, { details: { stack } })])), "stack"),
  );
  expect(texts).toContain("missing ÷ 200 ↓");
  expect(Math.max(...texts.map(Number).filter(Number.isFinite))).toBeLessThan(40);
});

test("a workspace gets its own page", async () => {
  const report = await runReport(WORKSPACE_DOCUMENT);
  expect(report.figures.map(({ file }) => file)).toEqual(["profile.svg", "cls.svg", "channels.svg", "parameters.svg"]);
  expect(getHeadline(report)).toMatch(/^mu = 1.20 ± 0.40\. .* upper limit on mu is 52.0 \(28.0 expected\)/);
  const texts = listTexts(getFigure(report, "parameters"));
  expect(texts.filter((text) => ["mu", "norm", "scale", "lumi"].includes(text))).toEqual(["scale", "norm"]);
});

test("a scan is interpolated exactly if it is a parabola", () => {
  const values = [-1, 0.5, 2, 2.5, 6];
  const points = interpolateScan({ values, statistics: values.map((value) => (value - 2) ** 2) });
  expect(points.length).toBeGreaterThan(values.length);
  for (const [value, statistic] of points) expect(statistic).toBeCloseTo((value - 2) ** 2, 10);
});

test("Poisson intervals and pulls match their exact values", () => {
  // Garwood's intervals, from the χ² quantiles.
  for (const [count, low, high] of [
    [0, 0, 1.841],
    [1, 0.173, 3.3],
    [10, 6.891, 14.267],
  ])
    expect(computePoissonInterval(count).map((end, index) => Math.abs(end - [low, high][index]) < 0.03)).toEqual([
      true,
      true,
    ]);
  expect([computePoissonPull(0, 2), computePoissonPull(0, 0)]).toEqual([-2, 0]);
});
