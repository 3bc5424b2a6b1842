import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { createRandom } from "@mixfit/core";
import { runReport, writeReport } from "mixfit";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory, runCli } from "../support/cli.ts";
import { createDocument, createSlices, createTest, WORKSPACE_DOCUMENT } from "../support/results.ts";
import { STUDY_FILES } from "../support/study.ts";

const PHONE = { width: 360, height: 700 };
const DESKTOP = { width: 1000, height: 700 };
/** A4 less its margins. */
const PAPER = { width: 672, height: 1000 };
const NAMES = ["<img src=x>", "a.b[0] & 'c' ../d", "a class whose name runs on and on, 鉄族の原子核"];

let browser;
beforeAll(async () => {
  const executablePath =
    process.env.MIXFIT_TEST_BROWSER ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath });
});
afterAll(() => browser?.close());

function generateCsv(size, classes, seed) {
  const random = createRandom(seed, "rows");
  const rows = Array.from({ length: size }, (_, row) => {
    const kind = random.integer(classes.length);
    const angle = (2 * Math.PI * kind) / classes.length;
    const [x, y] = [Math.cos(angle), Math.sin(angle)].map(
      (coordinate) => (coordinate * classes.length) / 2 + random.normal(),
    );
    return [x, y, 2 * random.uniform(), Math.exp(x / 20), `night ${row % 100}`, `"${classes[kind]}"`];
  });
  return formatCsv([["x", "</text>y", "energy", "up", "night", "kind"], ...rows]);
}

function createFiles(classes, overrides = {}) {
  const pipeline = {
    features: ["x", "</text>y"],
    training: { file: "training.csv", label: "kind" },
    mixture: { file: "mixture.csv" },
    estimators: { linear: { projector: "logistic" } },
    ...overrides,
  };
  return {
    "training.csv": generateCsv(500 * classes.length, classes, 1),
    "mixture.csv": generateCsv(6000, classes, 2),
    "pipeline.yaml": JSON.stringify(pipeline),
  };
}

/** In the browser: texts of a figure that overlap, or that its edge cuts off. */
function findClippedOrOverlappingTexts() {
  return [...document.querySelectorAll("svg:not(svg svg)")].flatMap((svg) => {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].map((text) => [text.textContent, text.getBoundingClientRect()]);
    // A text's box is taller than its letters.
    const isOverlapping = (a, b) =>
      Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 &&
      Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
    const isClipped = (box) =>
      Math.max(frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom) > 1.5;
    return texts
      .filter(
        ([, box], index) => isClipped(box) || texts.slice(0, index).some(([, other]) => isOverlapping(box, other)),
      )
      .map(([text]) => text);
  });
}

/** Checks what holds for every report, and gives its opening words, its text and its figures' names. */
async function expectValidReport(directory) {
  const page = await browser.newPage({ viewport: PHONE, offline: true });
  onTestFinished(() => page.close());
  const [requests, consoleMessages] = [[], []];
  page.on("request", (request) => requests.push(request.url()));
  page.on("console", (message) => consoleMessages.push(message.text()));
  const address = pathToFileURL(join(directory, "out/report.html")).href;
  await page.goto(address);
  expect(requests).toEqual([address]);
  expect(await page.locator("script, img, a, [href], [src]").count()).toBe(0);
  expect(await page.content()).not.toMatch(/NaN|Infinity|undefined/);

  const measureOverflow = () => page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);
  expect(await measureOverflow()).toBe(0);
  await page.$$eval("details", (all) => all.forEach((details) => (details.open = true)));
  const smallestScale = await page.$$eval(".panels > svg", (all) =>
    Math.min(...all.map((svg) => svg.clientWidth / svg.viewBox.baseVal.width)),
  );
  expect(smallestScale).toBeGreaterThan(0.74);
  const [opening, text] = [await page.innerText(".answer"), await page.innerText("main")];
  const files = await page.$$eval("figure", (figures) => figures.map((figure) => figure.dataset.file));

  await page.setViewportSize(DESKTOP);
  expect(
    await page.$$eval(".wide", (all) =>
      all.filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.textContent),
    ),
  ).toEqual([]);
  await page.setViewportSize(PAPER);
  await page.emulateMedia({ media: "print" });
  expect(await measureOverflow()).toBe(0);
  await page.emulateMedia({ media: "screen" });

  expect(readdirSync(join(directory, "out/figures")).toSorted()).toEqual(files.toSorted());
  for (const file of files) {
    await page.goto(pathToFileURL(join(directory, "out/figures", file)).href);
    expect([file, await page.evaluate(() => document.querySelector("parsererror")?.textContent)]).toEqual([
      file,
      undefined,
    ]);
    expect([file, await page.evaluate(findClippedOrOverlappingTexts)]).toEqual([file, []]);
  }
  expect(consoleMessages).toEqual([]);
  return { opening, text, figures: files.map((file) => file.replace(".svg", "")) };
}

async function runAndCheckReport(classes, overrides) {
  const directory = createTemporaryDirectory(createFiles(classes, overrides));
  const document = runCliJson(directory, "run", "pipeline.yaml", "--out", "out");
  return { document, ...(await expectValidReport(directory)) };
}

test("a run has every figure, and shows names with special characters as text", async () => {
  const { document, opening, text, figures } = await runAndCheckReport(NAMES, {
    estimators: { "<i>net": "nn-projection", "../bayes": { use: "bootstrap-bayes", replicas: 50 } },
    variations: { tilted: { weight: "up" }, "<b>rival": { weight: "energy", alternative: true } },
    cuts: ["energy < 1.5"],
    correctForCuts: true,
    merge: { "<u>both": NAMES.slice(0, 2) },
  });
  expect(figures).toEqual([
    "fractions",
    "stack-i-net",
    "stack-bayes",
    "features-i-net",
    "profile-i-net",
    "profile-bayes",
    "contours",
    "correlation-i-net",
    "bootstrap-bayes",
    "plane-i-net",
    "plane-bayes",
    "error-matrix-i-net",
    "error-matrix-bayes",
    "learning-i-net",
  ]);
  for (const name of NAMES) expect(opening).toContain(name);
  const [{ fractions, beforeCuts, merged, systematicErrors, totalErrors }] = document.results;
  expect(Number(/[\d.]+/.exec(opening)[0])).toBeCloseTo(100 * fractions[0], 0);
  for (const value of [...fractions, ...beforeCuts.fractions, ...systematicErrors, ...totalErrors, merged[0].fraction])
    expect(text).toContain(value.toFixed(4));
  expect(text).toContain(document.provenance.inputs[0].sha256);
});

test("26 classes", async () => {
  const { opening, figures } = await runAndCheckReport(Array.from({ length: 26 }, (_, index) => `letter ${index}`));
  expect(opening).toMatch(/^Of 26 classes/);
  expect(figures).toEqual(["fractions", "stack", "features", "contours", "correlation", "plane", "error-matrix"]);
});

test("100 groups of two classes", async () => {
  const { document, text, figures } = await runAndCheckReport(["iron", "proton"], {
    mixture: { file: "mixture.csv", by: "night" },
  });
  expect(figures[0]).toBe("fractions-by-group");
  for (const { group, fractions } of document.results) expect(text).toContain(`${group}\t${fractions[0].toFixed(4)}`);
});

test("slices of a closure test, with the fit's own contours", async () => {
  const { text, figures } = await runAndCheckReport(["p", "He", "Fe"], {
    mixture: { holdout: 0.4, fractions: { p: 0.7, He: 0.3, Fe: 0 } },
    slices: { by: "energy", edges: [0, 1, 2] },
    contours: [["p", "Fe"]],
  });
  expect(figures).toEqual(expect.arrayContaining(["fractions-by-slice", "contours-energy-in-0-1"]));
  expect(text).toContain("truth");
  expect(text).not.toContain("ellipses");
});

async function checkDocument(document) {
  const directory = createTemporaryDirectory({});
  await writeReport(await runReport(document), join(directory, "out"));
  return await expectValidReport(directory);
}

test("tables of many slices, classes and components fit the page", async () => {
  const classes = [...NAMES, "W".repeat(60), ...Array.from({ length: 8 }, (_, index) => `class ${index}`)];
  const fill = (value) => classes.map(() => value);
  const keys = {
    fractions: fill(1 / 12),
    errors: fill(2e-5),
    errorParts: { mixture: fill(1e-5), training: fill(1e-5), nuisances: fill(1e-5) },
    intervals: fill([0.08, 0.09]),
    systematicErrors: fill(1e-5),
    totalErrors: fill(3e-5),
    totalIntervals: fill([0.07, 0.1]),
    yields: fill(123_456_789),
    yieldErrors: fill(12_345),
    truth: fill(0.08),
    parameters: [{ name: "a_parameter_".repeat(8), value: 0.1, error: 0.9, impacts: fill(1e-5) }],
    hypothesisTest: createTest(),
  };
  for (const sliceCount of [1, 7]) {
    const { text } = await checkDocument(createDocument(createSlices(Array(sliceCount).fill(0), keys), {}, classes));
    expect(text).toContain("123456789 ± 12345");
  }
});

test("a workspace", async () => {
  expect((await checkDocument(WORKSPACE_DOCUMENT)).figures).toEqual(["profile", "cls", "channels", "parameters"]);
});

test("apply writes the figures that run does", async () => {
  const directory = createTemporaryDirectory(createFiles(["iron", "proton"]));
  runCliJson(directory, "run", "pipeline.yaml", "--out", "direct");
  runCliJson(directory, "train", "pipeline.yaml", "--model", "model");
  runCliJson(directory, "apply", "model", "mixture.csv", "--out", "out");
  const { figures } = await expectValidReport(directory);
  const readFigures = (out) => figures.map((name) => readFileSync(join(directory, out, `figures/${name}.svg`), "utf8"));
  expect(figures).toContain("features");
  expect(readFigures("out")).toEqual(readFigures("direct"));
});

test("a poor fit of histograms, and one that fails, are reported first", async () => {
  const templates = [{ sumw: [500, 300, 100, 0] }, { sumw: [100, 300, 500, 0] }];
  const formatCounts = (data) => JSON.stringify({ data, templates });
  const directory = createTemporaryDirectory({
    "poor.json": formatCounts([900, 10, 900, 0]),
    "apart.json": formatCounts([0, 0, 0, 900]),
  });
  runCliJson(directory, "fit", "poor.json", "--out", "out");
  expect((await expectValidReport(directory)).text).toMatch(/Warning: The fit is poor[^]*Figure 1/);
  expect(runCli(directory, "fit", "apart.json", "--out", "out").status).toBe(1);
  expect((await expectValidReport(directory)).opening).toBe("No fit gave an answer.");
});

test("a study has every figure, and names what failed", async () => {
  const sweep = "sweep: { protocol.events: [50, 500] }\n";
  const directory = createTemporaryDirectory({ ...STUDY_FILES, "study.yaml": STUDY_FILES["study.yaml"] + sweep });
  const { cells } = runCliJson(directory, "study", "study.yaml", "--out", "out", "--set", "protocol.mixtures=30");
  const { opening, text, figures } = await expectValidReport(directory);
  expect(opening).toContain(cells[0].estimators[0].name);
  expect(text).toMatch(/moody failed in \d+ of 180 trials/);
  expect(figures.map((name) => name.replace(/-(events-)?(data-)?protocol.*/, "")).slice(0, 7)).toEqual([
    "error",
    "error-along",
    "time",
    "coverage",
    "coverage-along",
    "truth",
    "pulls",
  ]);
});
