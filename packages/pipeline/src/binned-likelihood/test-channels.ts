import {
  type Context,
  FitError,
  type HypothesisTestResult,
  isInputError,
  type Notice,
  type Result,
} from "@mixfit/core";
import { buildWorkspaceModel, testWorkspace, type WorkspaceModel } from "@mixfit/inference/histfactory";
import { type InferenceOptions, resolveInferenceOptions } from "../config/inference-options.ts";
import type { Channel } from "./channel.ts";
import { buildWorkspace, getSignalName, type WorkspaceDesign } from "./workspace.ts";

/** A test, or why there is none. */
type TestOutcome = HypothesisTestResult | Notice;

type TestOptions = NonNullable<InferenceOptions["hypothesisTest"]>;

/** Without a test, the parameter of interest is the first yield that is free. */
export function createDesign(options: InferenceOptions, classes: readonly string[]): WorkspaceDesign {
  const { fixed, constrained = [], constrainedYields = [] } = resolveInferenceOptions(options, classes);
  const test = options.hypothesisTest;
  const isFree = (k: number): boolean =>
    fixed?.[k] === undefined && ![...constrained, ...constrainedYields].some(({ index }) => index === k);
  return {
    classes,
    fixed,
    constrained,
    constrainedYields,
    signalIndex: test ? classes.indexOf(test.class) : Math.max(0, [...classes.keys()].findIndex(isFree)),
    isTested: test !== undefined,
    combineSlices: test?.combineSlices ?? false,
  };
}

/** Whether any parameter acts on several channels. */
const areCoupled = (
  { combineSlices, constrained = [], constrainedYields = [] }: WorkspaceDesign,
  channels: readonly Channel[],
): boolean =>
  combineSlices ||
  channels.some(({ systematics }) => systematics.length > 0) ||
  [...constrained, ...constrainedYields].some(({ error }) => error > 0);

function buildModel(design: WorkspaceDesign, channels: readonly Channel[], tested: Channel): WorkspaceModel {
  const workspace = buildWorkspace(design, areCoupled(design, channels) ? channels : [tested]);
  try {
    return buildWorkspaceModel(workspace, { measurement: getSignalName(design, tested), blind: !tested.data });
  } catch (error) {
    // Its path is in a workspace that the user has not seen.
    throw isInputError(error) ? new FitError("invalid-binned-model", error.reason) : error;
  }
}

export const describeMissingModel = (reason: string): Notice => ({
  code: "no-binned-likelihood",
  message: `The binned likelihood failed, so there is no hypothesis test. ${reason}`,
});

/** Tests the signal's yield in each channel, or with `combineSlices` in all of them. Each test is done once. */
export class ChannelTester {
  readonly #design: WorkspaceDesign;
  readonly #channels: readonly Channel[];
  readonly #options: TestOptions;
  readonly #outcomes = new Map<Channel, Promise<TestOutcome>>();

  constructor(design: WorkspaceDesign, channels: readonly Channel[], options: TestOptions) {
    this.#design = design;
    this.#channels = channels;
    this.#options = options;
  }

  test(slice: string | undefined, context: Context): Promise<TestOutcome> {
    const tested = this.#channels.find((channel) => this.#design.combineSlices || channel.slice === slice)!;
    return this.#outcomes.getOrInsertComputed(tested, () => this.#runTest(tested, context));
  }

  async #runTest(tested: Channel, context: Context): Promise<TestOutcome> {
    const { class: name, combineSlices, ...options } = this.#options;
    try {
      const test = await testWorkspace(buildModel(this.#design, this.#channels, tested), options, context);
      return { class: name, ...(combineSlices && tested.slice !== undefined && { combineSlices }), ...test };
    } catch (error) {
      if (!(error instanceof FitError)) throw error;
      return describeMissingModel(error.message);
    }
  }
}

export function addOutcome(result: Result, outcome: TestOutcome): Result {
  if (result.error) return result;
  if ("code" in outcome) return { ...result, warnings: [...result.warnings, outcome] };
  return { ...result, hypothesisTest: outcome, warnings: [...result.warnings, ...outcome.warnings] };
}
