import { mkdtempDisposableSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { createTemporaryDirectory, ROOT } from "../support/cli.ts";
import { runProgram } from "../support/shell.ts";

const NAME = "mixfit-plugin-near";
const NPM_OPTIONS = ["--prefer-offline", "--no-audit", "--no-fund"];

const packTarball = (directory, destination) =>
  join(
    destination,
    runProgram(directory, "npm", "pack", "--ignore-scripts", "--pack-destination", destination)
      .trim()
      .split("\n")
      .at(-1),
  );

let tarball;
beforeAll(() => {
  const directory = mkdtempDisposableSync(join(tmpdir(), "mixfit-test-"));
  tarball = packTarball(ROOT, directory.path);
  return () => directory.remove();
});

test.each(["local", "global"])("with a %s install, a new plugin is tested, packed, installed and used", (scope) => {
  const [directory, prefix] = [createTemporaryDirectory(), createTemporaryDirectory()];
  const locationOptions = scope === "global" ? ["--global", "--prefix", prefix] : ["--prefix", directory];
  runProgram(directory, "npm", "install", tarball, ...locationOptions, ...NPM_OPTIONS);
  const command = scope === "global" ? join(prefix, "bin/mixfit") : join(directory, "node_modules/.bin/mixfit");

  runProgram(directory, command, "init", "--plugin", NAME);
  const source = join(directory, NAME);
  runProgram(source, "npm", "install", ...NPM_OPTIONS);
  expect(runProgram(source, "npm", "test")).toMatch(/estimator "near": recovery[^]*fail 0/);
  runProgram(directory, "npm", "install", packTarball(source, directory), ...locationOptions, ...NPM_OPTIONS);

  for (const file of ["pipeline.yaml", "study.yaml"])
    writeFileSync(join(directory, file), readFileSync(join(source, file), "utf8").replace("./index.js", NAME));
  rmSync(source, { recursive: true });
  const runInstalledCli = (...parameters) =>
    JSON.parse(runProgram(directory, command, ...parameters, "--json", "--threads", "2"));

  const [{ estimator, fractions, errors }] = runInstalledCli("run", "pipeline.yaml").results;
  expect(estimator).toBe("mine");
  expect(Math.abs(fractions[0] - 0.5)).toBeLessThan(3 * errors[0]);
  expect(errors[0]).toBeLessThan(0.02);

  const [{ estimators }] = runInstalledCli("study", "study.yaml", "--out", "results").cells;
  expect(estimators.map(({ trials, failed }) => [trials, failed])).toEqual(Array.from({ length: 3 }, () => [100, 0]));
});
