import { execFileSync } from "node:child_process";
import { globSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { Ajv } from "ajv";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { REFERENCE_FILE, buildReference } from "../scripts/reference.ts";
import { runCliJson, BIN, formatCsv, createTemporaryDirectory, runCli, ROOT } from "./support/cli.ts";
import { ROWS, readText, runInit } from "./support/init.ts";

describe("init", () => {
  test("names a next command that a shell can run", () => {
    const { directory, stdout } = runInit({}, "--out", "Ann's fit");
    const script = `mixfit() { cat "$2"; }; ${/Next: (.*)/.exec(stdout)[1]}`;
    expect(execFileSync("bash", ["-c", script], { cwd: directory, encoding: "utf8" })).toContain("training:");
  });

  test.each([
    [["a", "b", "kind", "site"], /could be any of "kind", "site". Name it with --label/],
    [["a", "b"], /No column of t.csv can be identified as the label.*"a", "b"/],
  ])("asks for the label among %j, and writes nothing", (header, message) => {
    const rows = ROWS.map((row, index) => [...row, index % 2 ? "north" : "south"].slice(0, header.length));
    const directory = createTemporaryDirectory({ "t.csv": formatCsv([header, ...rows]) });
    expect(runCli(directory, "init", "t.csv")).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
    expect(readdirSync(directory)).toEqual(["t.csv"]);
    expect(runCli(directory, "init", "t.csv", "--label", "kind").status).toBe(header.includes("kind") ? 0 : 2);
  });

  test.each(["../up", "Capital", "mlp", "taken", "mixfit"])("--plugin refuses the name %s", (name) => {
    const directory = createTemporaryDirectory({ "taken/notes.txt": "" });
    expect(runCli(directory, "init", "--plugin", name).status).toBe(2);
    expect(readdirSync(directory, { recursive: true })).toEqual(["taken", "taken/notes.txt"]);
  });
});

describe("schema", () => {
  const compileValidator = (directory, ...parameters) =>
    new Ajv({ strictTypes: false }).compile(runCliJson(directory, "schema", ...parameters));

  test.each(globSync("examples/**/*.yaml", { cwd: ROOT }))("accepts %s", (file) => {
    const isValid = compileValidator(ROOT, file);
    isValid(parse(readText(ROOT, file), { merge: true }));
    expect(isValid.errors).toBeNull();
  });

  test("agrees with mixfit on valid and invalid keys, a plugin's options included", () => {
    const isValid = compileValidator(ROOT, "--plugin", "./examples/plugin-gaussian/gaussian.ts");
    const isAccepted = (keys) => isValid({ training: { file: "t.csv", label: "class" }, ...parse(keys) });
    const valid = [
      "mixture: { file: [a.csv, b.csv], by: run, delimiter: ';', missing: -999 }",
      "mixture: { holdout: 0.3, fractions: { a: 1 } }",
      "training: { classes: { a: a.root, b: { file: b.root, tree: events } } }",
      "estimators: { a: { projector: { use: gaussian, ridge: 0.1 } }, b: { projector: { hidden: [7] } } }",
      "{ derive: { r: log10(x) }, cuts: r > 1, variations: { up: { weight: w } }, mixture: m.csv }",
    ];
    const invalid = [
      "sead: 1",
      "mixture: { file: m.csv, wieght: w }",
      "estimators: { a: mlp }",
      "estimators: { a: { projector: scores } }",
      "estimators: { a: { projector: { use: gaussian, ridge: -1 } } }",
      "estimators: { a: { projector: { use: logistic, hidden: [7] } } }",
    ];
    expect([...valid, ...invalid].filter(isAccepted)).toEqual(valid);
  });

  test("validates a study's keys, and keeps a recursive option's references", () => {
    const plugin = `import { z } from "@mixfit/core";
      const tree = z.object({ get branches() { return z.array(tree); } });
      export default { name: "a", fitters: [{ name: "a/b", description: "", options: z.object({ tree }), load() {} }] };`;
    const isValid = compileValidator(createTemporaryDirectory({ "a.js": plugin }), "study", "--plugin", "./a.js");
    const data = { one: { file: "t.csv", label: "class" } };
    const createTreeStudy = (tree) => ({ data, estimators: { it: { fitter: { use: "a/b", tree } } } });
    expect(isValid({ data, protocol: { use: "grid", points: 5 }, sweep: { holdout: [0.5] } })).toBe(true);
    expect(isValid({ data, protocol: { points: 5 } })).toBe(false);
    expect(isValid(createTreeStudy({ branches: [{ branches: [] }] }))).toBe(true);
    expect(isValid(createTreeStudy({ branches: [{ branches: 1 }] }))).toBe(false);
  });

  test("the reference is up to date: `npm run docs` writes it", async () => {
    expect(readText(REFERENCE_FILE)).toBe(await buildReference());
  });
});

test.each([
  ["", expect.arrayContaining(["run", "init", "study"])],
  ["st", ["study"]],
  ["run p.yaml --th", ["--threads"]],
  ["fit h.json --fitter poi", ["poisson"]],
  ["list proj", expect.arrayContaining(["projectors"])],
  // With no words, bash goes on to file names.
  ["run ", []],
])("bash completes `mixfit %s`", (typed, words) => {
  const script = `source <(mixfit completion)
    COMP_WORDS=(mixfit "$@") COMP_CWORD=$#
    $(complete -p mixfit | sed -E 's/.*-F ([^ ]+).*/\\1/') 2>&1
    echo -n "\${COMPREPLY[*]}"`;
  const env = { ...process.env, SHELL: "/bin/bash", PATH: `${dirname(BIN)}:${process.env.PATH}` };
  const completions = execFileSync("bash", ["-c", script, "bash", ...typed.split(" ")], { env, encoding: "utf8" });
  expect(completions.split(" ").filter(Boolean)).toEqual(words);
});
