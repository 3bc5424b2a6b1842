import { type Context, InputError, quote, type HypothesisTestResult } from "@mixfit/core";
import type { Minimum } from "@mixfit/numeric";
import { testHypothesis } from "../hypothesis/hypothesis-test.ts";
import type { HypothesisTestOptions } from "../hypothesis/result.ts";
import { runToyJob, type ToyJob, type ToyOutput } from "../hypothesis/toys.ts";
import type { WorkspaceModel } from "./model.ts";
import { createWorkspaceObjective } from "./objective.ts";

/** The task that threads run. */
export function runWorkspaceToys(
  { source, job }: { source: WorkspaceModel; job: ToyJob },
  context: Context,
): Promise<ToyOutput[]> {
  return runToyJob(createWorkspaceObjective(source), job, context);
}

/**
 * Tests on the measurement's parameter of interest; for a blind model, their expected values. `minimum` is a fit of the
 * model, if there already is one.
 */
export async function testWorkspace(
  model: WorkspaceModel,
  options: HypothesisTestOptions,
  context: Context,
  minimum?: Minimum,
): Promise<HypothesisTestResult> {
  const { poiIndex, parameters, configPath } = model;
  if (poiIndex === undefined)
    throw new InputError("A hypothesis test needs a parameter of interest. Name a normfactor here.", [
      ...configPath,
      "poi",
    ]);
  const { name, isFixed } = parameters[poiIndex];
  if (isFixed) {
    throw new InputError(
      `The parameter of interest ${quote(name)} is fixed, so it cannot be tested. Set its "fixed" to false and give it unequal bounds, or choose another measurement.`,
      [...configPath, "parameters"],
    );
  }
  const subject = {
    objective: createWorkspaceObjective(model),
    parameter: name,
    minimum,
    isBlind: model.isBlind,
    isExactLikelihood: true,
    threads: { task: { module: import.meta.url, run: runWorkspaceToys }, source: model },
  };
  return await testHypothesis(subject, options, context);
}
