import { describe, expect, test } from "vitest";
import { applyWorkspacePatch, buildWorkspaceModel, testWorkspace, WORKSPACE_LIMITS } from "../src/histfactory/index.ts";
import { context, createCountingWorkspace, createNormfactor, createSample, createWorkspace } from "./workspaces.ts";

const createValidWorkspace = () =>
  createWorkspace(
    [
      createSample("signal", [1, 2], createNormfactor()),
      createSample("background", [10, 20], { name: "stat", type: "staterror", data: [1, 2] }),
    ],
    [11, 22],
  );

const MODIFIER = "channels/0/samples/1/modifiers/1";
const CONFIG = "measurements/0/config/parameters/0";

const createErrorMatcher = (path, message) =>
  expect.objectContaining({
    name: "InputError",
    path: path.split("/").map((key) => (/^\d+$/.test(key) ? Number(key) : key)),
    message: expect.stringMatching(message),
  });

describe("a faulty workspace", () => {
  test.each([
    ["version", "2.0.0", "", /Choose from "1.0.0"/],
    ["channels", [], "", /at least one channel/],
    ["channels/0/samples/0/data", [1, "2"], "/1", /Expected a number, but found "2"/],
    ["channels/0/samples/0/data", [], "", /Has 0 values/],
    ["channels/0/samples/0/data", undefined, "", /missing/],
    ["channels/0/samples/1/data", [1], "", /length 1.*length 2/],
    ["channels/0/samples/1/data", [10, -20], "/1", /expects -18 events in bin 1/],
    ["channels/0/samples/1/name", "signal", "", /also named "signal"/],
    ["channels/0/samples/1/modifers", [], "", /Did you mean "modifiers"/],
    [MODIFIER, { name: "a", type: "normsis", data: null }, "/type", /Choose from histosys/],
    [MODIFIER, { name: "a", type: "normsys", data: { hi: 1.1, lo: 0 } }, "/data/lo", /above 0/],
    [MODIFIER, { name: "a", type: "normsys", data: { hi: 1.1 } }, "/data/lo", /missing/],
    [MODIFIER, { name: "a", type: "histosys", data: { hi_data: [1, 2], lo_data: [1] } }, "/data/lo_data", /length 1/],
    [MODIFIER, { name: "a", type: "shapesys", data: [1, -1] }, "/data/1", /uncertainty of 0 or more/],
    [MODIFIER, { name: "stat", type: "staterror", data: [3, 4] }, "", /already has the staterror/],
    [MODIFIER, { name: "mu", type: "normsys", data: { hi: 1.1, lo: 0.9 } }, "", /a normsys here and a normfactor at/],
    ["observations", [], "", /"channel" has no observation/],
    ["observations/0/data", [1, 2, 3], "", /length 3/],
    ["observations/0/data", [1, -2], "/1", /count of 0 or more/],
    ["measurements/0/config/poi", "mu_sig", "", /No modifier is named "mu_sig".*"mu"/],
    ["measurements/0/config/poi", "stat", "", /has 2 parameters/],
    [CONFIG, { name: "stat", inits: [1] }, "/inits", /length 2, not 1/],
    [CONFIG, { name: "mu", sigmas: [1] }, "/sigmas", /does not use sigmas/],
    [CONFIG, { name: "mu", inits: [11] }, "/inits/0", /outside its bounds \[0, 10\]/],
    [CONFIG, { name: "mu", bounds: [[3, 0]] }, "/bounds/0", /Swap/],
  ])("with %s = %j is refused with its path", (path, value, suffix, message) => {
    const [workspace, keys] = [createValidWorkspace(), path.split("/")];
    keys.slice(0, -1).reduce((parent, key) => parent[key], workspace)[keys.at(-1)] = value;
    expect(() => buildWorkspaceModel(workspace)).toThrow(createErrorMatcher(path + suffix, message));
  });

  test("with events where none are expected is refused", () => {
    expect(() => buildWorkspaceModel(createCountingWorkspace(0, 2, 0))).toThrow(
      createErrorMatcher("observations/0/data/0", /likelihood is 0/),
    );
  });

  test("with a shared shapesys, or a lumi without settings, is refused", () => {
    const build = (modifier) => () =>
      buildWorkspaceModel(
        createWorkspace(
          ["a", "b"].map((name) => createSample(name, [1], modifier, createNormfactor())),
          [1],
        ),
      );
    expect(build({ name: "shape", type: "shapesys", data: [1] })).toThrow(
      createErrorMatcher("channels/0/samples/1/modifiers/0", /cannot be shared/),
    );
    expect(build({ name: "lumi", type: "lumi", data: null })).toThrow(
      createErrorMatcher("measurements/0/config/parameters", /inits, bounds, auxdata, sigmas/),
    );
  });

  test("with a fixed parameter of interest cannot be tested", async () => {
    const model = buildWorkspaceModel(createCountingWorkspace(3, 3, 1, [{ name: "mu", fixed: true }]));
    await expect(testWorkspace(model, {}, context)).rejects.toThrow(
      createErrorMatcher("measurements/0/config/parameters", /is fixed/),
    );
  });

  test("beyond a limit is refused, and one at the limit is accepted", () => {
    const build = (binCount, factorCount) => () => {
      const [data, factors] = [
        Array(binCount).fill(1),
        Array.from({ length: factorCount - 1 }, (_, i) => createNormfactor(`k${i}`)),
      ];
      return buildWorkspaceModel(createWorkspace([createSample("signal", data, createNormfactor(), ...factors)], data));
    };
    const { bins, scalarParameters } = WORKSPACE_LIMITS;
    expect(build(bins, 1)().data.counts).toHaveLength(bins);
    expect(build(1, scalarParameters)().parameters).toHaveLength(scalarParameters);
    expect(build(bins + 1, 1)).toThrow(/100001 bins, and the limit is 100000/);
    expect(build(1, scalarParameters + 1)).toThrow(/4001 scalar parameters/);
    expect(build(bins, 300)).toThrow(/derivatives in the channel "channel"/);
  });
});

test("a measurement is chosen by name, and replaces the defaults", () => {
  const workspace = createValidWorkspace();
  workspace.channels[0].samples[0].modifiers.push({ name: "shape", type: "shapesys", data: [0.5, 0] });
  const parameters = [
    { name: "mu", inits: [2], bounds: [[-1, 3]], fixed: true },
    { name: "stat", auxdata: [0.9, 1], sigmas: [0.3, 0.4] },
    { name: "shape", auxdata: [50, 4], factors: [25, 4], fixed: false },
    { name: "misspelt", fixed: true },
  ];
  workspace.measurements.push({ name: "other", config: { poi: "", parameters } });
  expect(buildWorkspaceModel(workspace).parameters.map(({ isFixed }) => isFixed)).toEqual([
    false,
    false,
    true,
    false,
    false,
  ]);
  expect(buildWorkspaceModel(workspace, { measurement: "other" })).toMatchObject({
    poiIndex: undefined,
    parameters: [
      { name: "mu", initial: 2, bounds: [-1, 3], isFixed: true },
      { name: "shape[0]", constraint: { centre: 2, width: 0.2 } },
      { name: "shape[1]", isFixed: false },
      { name: "stat[0]", constraint: { centre: 0.9, width: 0.3 } },
      { name: "stat[1]", constraint: { centre: 1, width: 0.4 } },
    ],
    warnings: [{ code: "unused-parameter" }],
  });
  expect(() => buildWorkspaceModel(workspace, { measurement: "othr" })).toThrow(
    createErrorMatcher("measurements", /Did you mean "other"/),
  );
});

describe("a patch", () => {
  const [signal, background] = createValidWorkspace().channels[0].samples;
  const backgroundOnly = createWorkspace([background], [11, 22]);
  const patch = [{ op: "add", path: "/channels/0/samples/0", value: signal }];
  const createPatchSet = (sha256 = "") => ({
    metadata: { digests: { sha256 } },
    patches: [
      { metadata: { name: "light" }, patch: [{ op: "remove", path: "/none" }] },
      { metadata: { name: "heavy" }, patch },
    ],
  });

  test("adds the signal to a copy of a background-only workspace", async () => {
    expect(await applyWorkspacePatch(backgroundOnly, patch)).toEqual(createValidWorkspace());
    expect(await applyWorkspacePatch(backgroundOnly, createPatchSet(), { name: "heavy" })).toEqual(
      createValidWorkspace(),
    );
    expect(() => buildWorkspaceModel(backgroundOnly)).toThrow(/needs a signal patch/);
  });

  test.each([
    [
      [...patch, { op: "replace", path: "/channels/3/name", value: "x" }],
      undefined,
      "1",
      /no location "\/channels\/3\/name"/,
    ],
    [[{ op: "test", path: "/version", value: "2" }], undefined, "0", /value at "\/version" differs/],
    [[{ op: "append", path: "/a" }], undefined, "0/op", /Choose from add/],
    [[{ op: "add", path: "/a" }], undefined, "0/value", /missing/],
    [[{ op: "remove", path: "channels" }], undefined, "0/path", /starts with "\/"/],
    [createPatchSet(), undefined, "patches", /needs the name.*"light", "heavy"/],
    [createPatchSet(), "heavi", "patches", /Did you mean "heavy"/],
    [createPatchSet(), "light", "patches/0/patch/0", /no location/],
  ])("that is faulty is refused with its path (%#)", async (document, name, path, message) => {
    await expect(applyWorkspacePatch(backgroundOnly, document, { name })).rejects.toThrow(
      createErrorMatcher(path, message),
    );
  });

  test("of a patchset needs the workspace whose digest pyhf recorded", async () => {
    const workspaceText = String.raw`{"b": [1, 1.0, 2.50, 1e-5, 0.0001, 1E22, -0.0, 1.5e16, 1e3], "a": {"é\n": null, "Z": true}}`;
    const patchSet = createPatchSet("ee9546a6c6257ab3faf56a157fea24c7535c68d23345306d9be90dbe57027116");
    const apply = (text) => applyWorkspacePatch(backgroundOnly, patchSet, { name: "heavy", workspaceText: text });
    expect(await apply(workspaceText)).toEqual(createValidWorkspace());
    await expect(apply(workspaceText.replace("1.0", "1"))).rejects.toThrow(
      createErrorMatcher("metadata/digests/sha256", /another workspace/),
    );
  });
});
