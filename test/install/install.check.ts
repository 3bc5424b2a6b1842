import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { getFixturePath } from "../../packages/sources/test/helpers.ts";
import { formatCsv, createTemporaryDirectory, ROOT, generateTwoClassRows } from "../support/cli.ts";
import { env, runProgram } from "../support/shell.ts";

const PLUGIN = `import { definePlugin, defineProjector, z } from "@mixfit/core";
const project = (_model, { columns: [x] }) => Float64Array.from([...x].flatMap((value) => (value > 1 ? [0.8, 0.2] : [0.2, 0.8])));
const load = () => ({ train: () => null, project });
export default definePlugin({ name: "cut", projectors: [defineProjector({ name: "cut", description: "", options: z.object({}), load })] });`;

const FILES = {
  "package.json": '{ "type": "module" }',
  "training.csv": formatCsv([["x", "y", "class"], ...generateTwoClassRows(40_000, 0.5, 1)]),
  "mixture.csv": formatCsv([["x", "y", "class"], ...generateTwoClassRows(5000, 0.3, 2)]),
  "cut.ts": PLUGIN,
  "readers.yaml": JSON.stringify({
    training: { file: getFixturePath("events.h5"), dataset: "columns", label: "kind" },
    mixture: { file: getFixturePath("split.npz"), dataset: "X_train", columns: ["single", "count"] },
    derive: { parity: "abs(count % 2) + sin(7 * single)" },
    features: ["parity"],
    estimators: { linear: { use: "nn-projection", projector: "logistic" } },
  }),
  "pipeline.yaml": `plugins: [./cut.ts]
training: { file: training.csv, label: class }
mixture: { file: mixture.csv }
estimators: { default: nn-projection, own: { projector: cut } }`,
};

/** The options of the README's command, less `--global`. */
const [, GIT_OPTIONS] = /^npm install --global (.*) git\+/m.exec(readFileSync(join(ROOT, "README.md"), "utf8"));

/** Returns an assignment to PATH under which `npm` has the given major version. */
function installNpm(version) {
  const prefix = createTemporaryDirectory();
  runProgram(prefix, "npm", "install", "--prefix", prefix, `npm@${version}`);
  return `PATH=${join(prefix, "node_modules/.bin")}:${env.PATH}`;
}

const ORIGINS = {
  "a tarball": (directory) => {
    runProgram(ROOT, "npm", "pack", "--ignore-scripts", "--pack-destination", directory);
    return join(
      directory,
      readdirSync(directory).find((name) => name.endsWith(".tgz")),
    );
  },
  "a git URL": () => `git+${pathToFileURL(ROOT).href}`,
};

test.each([
  ["a tarball", "globally", 11],
  ["a git URL", "globally", 12],
  ["a tarball", "locally", 12],
  ["a git URL", "locally", 11],
  ["a git URL", "locally", 12],
  ["a git URL", "globally", 11],
])("installed from %s, %s, by npm %i, it runs the main job and a plugin on threads", (origin, scope, npmVersion) => {
  const directory = createTemporaryDirectory(FILES);
  const prefix = createTemporaryDirectory();
  runProgram(
    directory,
    "env",
    installNpm(npmVersion),
    "npm",
    "install",
    ...(origin === "a git URL" ? GIT_OPTIONS.split(" ") : []),
    ORIGINS[origin](directory),
    ...(scope === "globally" ? ["--global", "--prefix", prefix] : []),
  );
  const command = scope === "globally" ? join(prefix, "bin/mixfit") : join(directory, "node_modules/.bin/mixfit");
  const { results } = JSON.parse(runProgram(directory, command, "run", "pipeline.yaml", "--json", "--threads", "2"));
  expect(
    results.map(({ fractions, errors }) => Math.abs(fractions[0] - 0.3) < 3 * errors[0] && errors[0] < 0.02),
  ).toEqual([true, true]);

  // The HDF5 and npz readers and the Parquet writer each load a library of their own.
  expect(runProgram(directory, command, "run", "readers.yaml", "--per-event", "events.parquet")).toContain("proton");
  expect(readFileSync(join(directory, "events.parquet"), "latin1")).toMatch(/^PAR1.*sweight_proton.*PAR1$/s);
});

test("on a fresh clone, npm start prints both tables", () => {
  const directory = createTemporaryDirectory();
  runProgram(directory, "git", "clone", ROOT, ".");
  expect(runProgram(directory, "npm", "start")).toMatch(
    /Table 1[^]*true densities +0\.3\d+ ± 0\.009[^]*Table 2[^]*score fit/,
  );
});
