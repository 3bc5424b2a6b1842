import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fit, formatResults } from "mixfit";
import { describe, expect, test } from "vitest";
import oracles from "../packages/inference/test/fixtures/workspaces.json" with { type: "json" };
import { createTemporaryDirectory, runCli, runCliJson } from "./support/cli.ts";

const SIGNAL = { name: "signal", data: [10], modifiers: [{ name: "mu", type: "normfactor", data: null }] };
const ADD_SIGNAL = [{ op: "add", path: "/channels/0/samples/1", value: SIGNAL }];

/** One bin with a background of 100 and 120 events, so that a signal of 10 has mu = 2. */
const createWorkspace = (...signal) => ({
  channels: [{ name: "region", samples: [{ name: "background", data: [100], modifiers: [] }, ...signal] }],
  observations: [{ name: "region", data: [120] }],
  measurements: [
    { name: "free", config: { poi: "mu", parameters: [] } },
    { name: "fixed", config: { poi: "mu", parameters: [{ name: "mu", inits: [1.5], fixed: true }] } },
  ],
  version: "1.0.0",
});

const formatJson = (value) => JSON.stringify(value, undefined, 1);

async function fitResult(workspace, options = {}, settings = {}) {
  const [result] = (await fit(workspace, options, settings)).results;
  if (result.error) throw new Error(result.error.message);
  return result;
}

test.for(oracles.cases)("the result document of $name has pyhf's values", async ({ workspace, expected }) => {
  const { parameters, hypothesisTest } = await fitResult(workspace, { hypothesisTest: { value: 1 } });
  for (const [name, { value, error }] of Object.entries<{ value: number; error: number }>(expected.parameters))
    expect(Math.abs(parameters!.find((entry) => entry.name === name)!.value - value)).toBeLessThan(0.01 * error);
  expect(hypothesisTest!.cls!.observed! / expected.cls.observed).toBeCloseTo(1, 2);
  expect(hypothesisTest!.upperLimit.observed! / expected.upperLimit.observed).toBeCloseTo(1, 2);
});

describe("the library", () => {
  test("gives the parameter of interest, its scan and the fitted channels", async () => {
    const { workspace, details, hypothesisTest, events } = await fitResult(createWorkspace(SIGNAL));
    expect(workspace!.poi).toMatchObject({ name: "mu", value: expect.closeTo(2, 4) });
    expect(workspace!.channels[0].samples.map(({ expected }) => expected)).toEqual([[100], [expect.closeTo(20, 3)]]);
    const [{ values, statistics }] = details!.profileScans!;
    const computeDeviance = (mean) => 2 * (mean - 120 + 120 * Math.log(120 / mean));
    expect(statistics).toEqual(values.map((mu) => expect.closeTo(computeDeviance(100 + 10 * mu), 3)));
    expect([events, hypothesisTest]).toEqual([120, undefined]);
  });

  test("applies patches from memory and from files, and takes a measurement by name", async () => {
    const folder = createTemporaryDirectory({
      "w.json": formatJson(createWorkspace()),
      "p.json": formatJson(ADD_SIGNAL),
    });
    const expected = await fitResult(createWorkspace(SIGNAL));
    expect(await fitResult(createWorkspace(), { patches: [ADD_SIGNAL] })).toEqual(expected);
    expect(await fitResult({ file: "w.json" }, { patches: ["p.json"] }, { folder })).toEqual(expected);
    const document = await fit(createWorkspace(SIGNAL), { measurement: "fixed" });
    expect(formatResults(document)).toContain("mu = 1.5 (fixed)");
  });

  test("gives a blind result that does not depend on the observations", async () => {
    const { observations: _, ...unobserved } = createWorkspace(SIGNAL);
    const result = await fitResult(createWorkspace(SIGNAL), { blind: true });
    expect(result).toEqual(await fitResult(unobserved, { blind: true }));
    expect(result.hypothesisTest!.upperLimit).toEqual({ expected: Array(5).fill(expect.any(Number)) });
  });

  test.for([
    [{ fitter: "chi2" }, /fitter/],
    [{ patchName: "a" }, /^patchName: No patchset/],
    [{ patches: [[{ op: "remove", path: "/channels/3" }]] }, /^patches.0.+has no location/],
  ] as const)("refuses the options %j", async ([options, message]) => {
    await expect(fit(createWorkspace(SIGNAL), options)).rejects.toThrow(message);
  });
});

describe("the command", () => {
  test("takes a patch from a patchset, runs toys on threads, and writes a report", () => {
    const patches = ["a", "b"].map((name) => ({ metadata: { name }, patch: name === "b" ? ADD_SIGNAL : [] }));
    const directory = createTemporaryDirectory({
      "w.json": `\uFEFF${formatJson(createWorkspace())}`,
      "set.json": formatJson({ metadata: { digests: {} }, patches }),
    });
    const parameters = ["fit", "w.json", "--patch", "set.json", "--patch-name", "b"];
    parameters.push("--set", "hypothesisTest={ method: toys, toys: 200 }");
    const { results, provenance } = runCliJson(directory, ...parameters, "--threads", "2", "--out", "out");
    expect(results[0].hypothesisTest.method).toBe("toys");
    expect(provenance.inputs.map(({ name }) => name)).toEqual(["w.json", "set.json"]);
    expect(runCliJson(directory, ...parameters, "--threads", "1").results).toEqual(results);
    expect(readFileSync(join(directory, "out/report.html"), "utf8")).toContain("mu");
  });

  test("gives exit code 2 and the JSON path for a malformed workspace", () => {
    const directory = createTemporaryDirectory({ "w.json": formatJson(createWorkspace({ ...SIGNAL, data: [1, 2] })) });
    const { status, stderr } = runCli(directory, "fit", "w.json");
    expect(stderr).toMatch(/^error: w\.json:\d+:\d+: channels\.0\.samples\.1\.data: Has length 2/);
    expect(status).toBe(2);
  });
});
