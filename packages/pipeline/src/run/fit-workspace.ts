import {
  type Context,
  type Estimate,
  formatList,
  InputError,
  type InputRecord,
  isInputError,
  type Result,
  type ResultDocument,
  sum,
  z,
} from "@mixfit/core";
import { describeFailure, isRecord, validate, VERSION } from "@mixfit/core/host";
import { hypothesisTestOptionsSchema } from "@mixfit/inference";
import type { WorkspaceModel } from "@mixfit/inference/histfactory";
import { commonSchema } from "../config/schema.ts";
import { createEnvironment, type RunSettings } from "../config/settings.ts";
import { type JsonDocument, locateJsonError } from "../input/json-document.ts";

// Imported on use, so that other commands do not load it.
const loadHistFactory = (): Promise<typeof import("@mixfit/inference/histfactory")> =>
  import("@mixfit/inference/histfactory");

const ESTIMATOR = "histfactory";
const name = z.union([z.string(), z.number().transform(String)]);

const workspaceOptionsSchema = commonSchema.pick({ seed: true, level: true, plots: true }).extend({
  measurement: name.optional().describe("Default: the workspace's first."),
  patches: z
    .array(z.unknown())
    .optional()
    .describe("JSON patches or patchsets, parsed or as paths, which are applied in this order."),
  patchName: name.optional().describe("The patch to take from each patchset."),
  blind: z.boolean().default(false).describe("Read no observation, and give only the expected values of the test."),
  hypothesisTest: hypothesisTestOptionsSchema.optional().describe("On the measurement's parameter of interest."),
});

export type WorkspaceFitInput = z.input<typeof workspaceOptionsSchema>;
type WorkspaceOptions = z.output<typeof workspaceOptionsSchema>;

const isPatchSet = ({ value }: JsonDocument): boolean => isRecord(value) && "patches" in value;

/** The patched workspace. Its keys no longer have a line in any file. */
async function applyPatches(
  workspace: JsonDocument,
  patches: readonly JsonDocument[],
  patchName: string | undefined,
): Promise<JsonDocument> {
  if (patchName !== undefined && !patches.some(isPatchSet))
    throw new InputError("No patchset is given to take this patch from. Add one, or remove the name.", ["patchName"]);
  if (patches.length === 0) return workspace;
  const { applyWorkspacePatch } = await loadHistFactory();
  let { value } = workspace;
  for (const [index, patch] of patches.entries()) {
    try {
      const options = isPatchSet(patch) ? { name: patchName, workspaceText: workspace.file?.text } : {};
      value = await applyWorkspacePatch(value, patch.value, options);
    } catch (error) {
      if (patch.file || !isInputError(error)) throw locateJsonError(error, patch.file);
      throw new InputError(error.reason, ["patches", index, ...(error.path ?? [])]);
    }
  }
  const { file } = workspace;
  const patchNames = formatList(patches.map((patch, index) => patch.file?.name ?? `patch ${index}`));
  return { value, file: file && { ...file, locate: () => `${file.name}, patched by ${patchNames}` } };
}

/** The result of a blind model, which is never fitted. */
async function estimateBlind(model: WorkspaceModel, options: WorkspaceOptions, context: Context): Promise<Estimate> {
  const { testWorkspace } = await loadHistFactory();
  const hypothesisTest = await testWorkspace(model, options.hypothesisTest ?? {}, context);
  const poi = { name: model.parameters[model.poiIndex!].name };
  return {
    estimator: ESTIMATOR,
    events: 0,
    fractions: [],
    workspace: { measurement: model.measurement, isBlind: true, poi, channels: [] },
    hypothesisTest,
    warnings: [...model.warnings, ...hypothesisTest.warnings],
  };
}

async function estimateObserved(model: WorkspaceModel, options: WorkspaceOptions, context: Context): Promise<Estimate> {
  const histFactory = await loadHistFactory();
  const fit = await histFactory.fitWorkspace(model, options, context);
  const { measurement, channels, parameters, hypothesisTest, goodnessOfFit } = fit;
  const profile = fit.poi?.profile;
  const poi = fit.poi && {
    name: fit.poi.name,
    value: fit.poi.value,
    error: fit.poi.error,
    ...(profile && { interval: profile.interval }),
  };
  const scan = profile && {
    name: poi!.name,
    values: profile.scan.map(({ value }) => value),
    statistics: profile.scan.map(({ rise }) => rise),
  };
  return {
    estimator: ESTIMATOR,
    events: sum(model.data.counts),
    fractions: [],
    level: options.level,
    workspace: { measurement, isBlind: false, ...(poi && { poi }), channels },
    parameters,
    ...(hypothesisTest && { hypothesisTest }),
    ...(goodnessOfFit && { goodnessOfFit }),
    warnings: [...fit.warnings, ...(hypothesisTest?.warnings ?? [])],
    ...(scan && { details: { profileScans: [scan] } }),
  };
}

async function estimateWorkspace(
  { value, file }: JsonDocument,
  options: WorkspaceOptions,
  context: Context,
): Promise<Result> {
  const { buildWorkspaceModel } = await loadHistFactory();
  try {
    const model = buildWorkspaceModel(value, options);
    return await (options.blind ? estimateBlind : estimateObserved)(model, options, context);
  } catch (error) {
    const notice = await describeFailure(locateJsonError(error, file), context);
    return { estimator: ESTIMATOR, events: 0, error: notice, warnings: [] };
  }
}

function createInputRecords({ file }: JsonDocument, events: number): InputRecord[] {
  return file ? [{ role: "templates", name: file.name, events, bytes: file.bytes, sha256: file.sha256 }] : [];
}

/** Fits a HistFactory workspace, and tests its parameter of interest. `readJson` reads a patch that is given as a path. */
export async function fitWorkspace(
  workspace: JsonDocument,
  input: WorkspaceFitInput,
  settings: RunSettings,
  readJson: (file: string) => JsonDocument,
): Promise<ResultDocument> {
  const options = validate(workspaceOptionsSchema, input, []);
  const patches = (options.patches ?? []).map((value) => (typeof value === "string" ? readJson(value) : { value }));
  const patched = await applyPatches(workspace, patches, options.patchName);
  await using environment = createEnvironment(settings, options.seed, settings.registry);
  const result = await estimateWorkspace(patched, options, environment.context.stage("Fitting"));
  return {
    format: 1,
    classes: [],
    results: [result],
    provenance: {
      version: VERSION,
      seed: options.seed,
      pipeline: {
        ...options,
        ...(options.patches && { patches: patches.map(({ file }) => file?.name ?? "in memory") }),
      },
      inputs: [
        ...createInputRecords(workspace, result.events),
        ...patches.flatMap((patch) => createInputRecords(patch, 0)),
      ],
    },
  };
}
