import { describe, expect, test } from "vitest";
import { runCliJson, createTemporaryDirectory, runCli } from "../support/cli.ts";

const EVENTS = "{ generate: { use: gaussians, events: 600, classes: { a: { mean: [0] }, b: { mean: [2] } } } }";
const COVARIANCE = "[[1e-4, -1e-4], [-1e-4, 1e-4]]";

const createPlugin = (kind, code, name = "own") => `import { z } from "@mixfit/core";
import { isMainThread } from "node:worker_threads";
const component = { name: "${name}", description: "", options: z.object({}), load: () => (${code}), extensions: [".own"] };
export default { name: "mine", ${kind}s: [component] };`;

const createComponent = (fit) => `{ train() {}, prepare() {}, estimate: () => (${fit}), fit: () => (${fit}) }`;
const VALID_PLUGIN = createPlugin("estimator", createComponent("{ fractions: [0.5, 0.5] }"));

function runWithPlugins(files, plugins, estimator = "own", mixture = EVENTS) {
  const keys = `plugins: [${plugins}]\nestimators: { it: ${estimator} }\n`;
  const directory = createTemporaryDirectory({
    ...files,
    "pipeline.yaml": `${keys}training: ${EVENTS}\nmixture: ${mixture}`,
    "study.yaml": `${keys}data: ${EVENTS}\nrepeats: 1\nprotocol: { mixtures: 2, events: 50 }`,
  });
  return { directory, ...runCli(directory, "run", "pipeline.yaml", "--threads", "2", "--quiet") };
}

const createPackage = (manifest, code = VALID_PLUGIN, file = "index.js") => ({
  "node_modules/extra/package.json": JSON.stringify({
    name: "extra",
    type: "module",
    exports: `./${file}`,
    ...manifest,
  }),
  [`node_modules/extra/${file}`]: code,
});

describe("a plugin that cannot be loaded is named, with exit code 2", () => {
  test.each([
    ["a missing file", {}, "./absent.ts", /pipeline.yaml:1:11: plugins.0: .*"\.\/absent.ts": there is no script/],
    ["a missing package", {}, "absent", /plugin "absent": no such file or package/],
    ["a throw on import", { "a.js": 'throw new Error("no luck")' }, "./a.js", /plugin "\.\/a.js": no luck/],
    ["no plugin", { "a.js": "export default { name: 'a', fitters: [{}] }" }, "./a.js", /a.js": .*fitters.0.name/],
    [
      "a component with a built-in's name",
      { "a.js": createPlugin("fitter", "{}", "score") },
      "./a.js",
      /"@mixfit\/fitters" and "mine" both have the fitter "score"/,
    ],
    [
      "two of one name",
      { "a.js": VALID_PLUGIN, "b.js": createPlugin("fitter", "{}") },
      "./a.js, ./b.js",
      /the name "mine"/,
    ],
    [
      "another version of core",
      createPackage({ peerDependencies: { "@mixfit/core": "^9.0.0" } }, 'import { future } from "@mixfit/core";'),
      "extra",
      /plugin "extra": it needs @mixfit\/core "\^9.0.0", and this is \d/,
    ],
    [
      "TypeScript in a package",
      createPackage({}, VALID_PLUGIN, "index.ts"),
      "extra",
      /plugin "extra": .*Pack it as JavaScript/,
    ],
  ])("%s", (_, files, plugins, message) => {
    const { status, stderr } = runWithPlugins(files, plugins);
    expect(stderr).toMatch(message);
    expect(status).toBe(2);
  });

  test("but a range that fits, and a plugin listed twice, are accepted", () => {
    const { directory } = runWithPlugins(
      createPackage({ peerDependencies: { "@mixfit/core": ">=0.1.0" } }),
      "extra, extra",
    );
    expect(runCliJson(directory, "run", "pipeline.yaml").results[0].fractions).toEqual([0.5, 0.5]);
  });
});

describe("a component that fails is named with its plugin, with exit code 1", () => {
  const createEqualFit = (rest) => createComponent(`{ fractions: [0.5, 0.5], ${rest} }`);
  const ON_THREAD = '{ train() { if (!isMainThread) throw new Error("off the main thread") }, project() {} }';

  test.each([
    ["estimator", '{ train() { throw "a string" } }', /a string/],
    ["estimator", createComponent("{ fractions: [NaN, 1] }"), /2 finite fractions/],
    ["estimator", createComponent("[0.5, 0.5]"), /2 finite fractions/],
    ["estimator", createEqualFit(`covariance: ${COVARIANCE}`), /two finite 2 by 2 covariances/],
    [
      "estimator",
      createEqualFit(`covariance: { mixture: [[-1, 0], [0, 1]], training: ${COVARIANCE} }`),
      /non-negative variances/,
    ],
    ["estimator", createEqualFit("intervals: [[0.6, 0.4], [0.4, 0.6]]"), /low ends first/],
    ["estimator", createEqualFit("goodnessOfFit: { statistic: 1, dof: 1, pValue: NaN }"), /goodness of fit/],
    ["estimator", createEqualFit('warnings: ["careful"]'), /a code and a message/],
    ["estimator", createEqualFit("details: { confusion: 3 }"), /details.confusion/],
    ["estimator", createEqualFit("details: { learningCurves: [{}] }"), /details.learningCurves/],
    ["estimator", createEqualFit("details: { bootstrap: {} }"), /details.bootstrap/],
    ["estimator", createEqualFit("details: { features: [null] }"), /details.features/],
    ["fitter", createEqualFit(`details: { classification: { errorMatrix: ${COVARIANCE} } }`), /details.classification/],
    ["fitter", createComponent("{ fractions: [0.2, 0.3, 0.5] }"), /2 finite fractions/],
    ["estimator", createComponent("new Promise(() => {})"), /never settles/],
    ["fitter", createComponent("new Promise(() => {})"), /never settles/],
    ["fitter", "undefined", /must return an object with "prepare" and "fit"/],
    ["projector", "{ train: () => new Promise(() => {}) }", /never settles/],
    ["projector", "{ train() {}, project: () => new Promise(() => {}) }", /never settles/],
    [
      "projector",
      "{ holdOut: ({ size }) => ({ posteriors: new Float64Array(2 * size).fill(0.5), details: { learningCurves: 3 } }) }",
      /details.learningCurves/,
    ],
    ["projector", ON_THREAD, /off the main thread/],
    [
      "projector",
      "{ train: () => () => 1, project: (_, { size }) => new Float64Array(2 * size).fill(0.5) }",
      /plain data/,
    ],
    ["projector", "{ train: () => process.exit(3) }", /called process.exit\(3\)/],
    ["projector", '{ train: () => new Promise(() => setTimeout(() => { throw new Error("late") })) }', /late/],
    ["projector", "{ train() {}, project: (_, { size }) => new Float64Array(2 * size).fill(NaN) }", /posterior NaN/],
    [
      "projector",
      "{ train() {}, project: (_, { size }) => new Float64Array(2 * size).fill(0.5, 2) }",
      /0 for every class/,
    ],
    ["projector", "{ train() {}, project: (_, { size }) => new Float64Array(size) }", /posteriors for \d+ events/],
  ])("%s %s", (kind, code, message) => {
    const estimator =
      kind === "estimator"
        ? "own"
        : `{ projector: logistic, ${kind}: own }`.replace(/projector: logistic, (?=projector)/, "");
    const { status, stderr } = runWithPlugins({ "a.js": createPlugin(kind, code) }, "./a.js", estimator);
    expect(stderr).toContain(`In the plugin "mine", the ${kind} "own" failed: `);
    expect(stderr).toMatch(message);
    expect(status).toBe(1);
  });

  const createTable = (read) => `({ columns: [{ name: "x1", type: "number" }], async *read() { ${read} } })`;

  test.each([
    ["source", '{ open() { throw new Error("torn") } }', /torn/],
    ["source", `{ open: () => ${createTable('throw new Error("torn")')} }`, /torn/],
    ["generator", "{ generate: () => [] }", /table must have/],
    [
      "generator",
      `{ generate: () => ${createTable("yield { size: 5, numbers: [new Float64Array(2)] }")} }`,
      /chunk of size 5/,
    ],
  ])("%s %s", (kind, code, message) => {
    const mixture = kind === "source" ? "events.own" : "{ generate: own }";
    const files = { "a.js": createPlugin(kind, code), "events.own": "" };
    const { status, stderr } = runWithPlugins(files, "./a.js", "nn-projection", mixture);
    expect(stderr).toContain(`In the plugin "mine", the ${kind} "own" failed: `);
    expect(stderr).toMatch(message);
    expect(status).toBe(1);
  });

  test.each([
    [createPlugin("estimator", ON_THREAD), /plugin "mine", the estimator "own" failed: off the main thread/],
    [
      createPlugin("estimator", createComponent("new Promise(() => {})")),
      /the estimator "own" failed: .*never settles/,
    ],
    [`${VALID_PLUGIN}\nawait new Promise((resolve) => isMainThread && resolve());`, /never settles/],
    [`${VALID_PLUGIN}\nif (!isMainThread) throw new Error("no threads");`, /a\.js on a thread: no threads/],
  ])("on a study's thread", (code, message) => {
    const { directory } = runWithPlugins({ "a.js": code }, "./a.js");
    const { status, stdout, stderr } = runCli(directory, "study", "study.yaml", "--out", "out", "--threads", "2");
    expect(stdout + stderr).toMatch(message);
    expect(status).toBe(1);
  });
});

test("a generator's input error has the path of its key", () => {
  const mixture = "{ generate: { use: gaussians, events: 600, fractions: [1, 1] } }";
  const { status, stderr } = runWithPlugins({}, "", "nn-projection", mixture);
  expect(stderr).toMatch(/pipeline.yaml:4:\d+: mixture.generate.fractions: /);
  expect(status).toBe(2);
});
