import { type Choice, InputError, quote, Registry } from "@mixfit/core";
import { getSlotChoice, loadFitter } from "@mixfit/core/host";
import { runUnderKey } from "./keys.ts";
import { expandCandidates } from "./model-selection.ts";
import type { Pipeline } from "./resolve.ts";

type Estimators = Pick<Pipeline, "estimators" | "registry">;

/** Calls each estimator's `checkParts`, which throws if it cannot use its projector or fitter. */
export async function checkEstimatorComponents({ estimators, registry }: Estimators): Promise<void> {
  for (const [name, { use, options }] of expandCandidates(estimators)) {
    const { part } = registry.find("estimator", use);
    await runUnderKey(["estimators", name], () =>
      registry.runWithErrorContext("estimator", use, () =>
        part.checkParts?.(options, { fitter: (choice) => loadFitter(registry, choice) }),
      ),
    );
  }
}

/** Calls each projector's `checkClasses`, which throws if its options do not suit `classes`. */
export async function checkProjectorClasses(
  { estimators, registry }: Estimators,
  classes: readonly string[],
): Promise<void> {
  for (const [name, estimator] of expandCandidates(estimators)) {
    const projector = getSlotChoice(registry, estimator, "projector");
    if (!projector) continue;
    const { part } = registry.find("projector", projector.use);
    await runUnderKey(["estimators", name, "projector"], () =>
      registry.runWithErrorContext("projector", projector.use, () => part.checkClasses?.(projector.options, classes)),
    );
  }
}

/** Whether an estimator fits the nuisance parameters itself. */
export async function canProfile({ use, options }: Choice, registry: Registry): Promise<boolean> {
  const estimator = await registry.find("estimator", use).part.load();
  return (await estimator.profilesNuisances?.(options, { fitter: (choice) => loadFitter(registry, choice) })) === true;
}

/** A flat prior cannot be propagated, so it needs estimators that profile. */
export async function checkFlatPriors({ nuisances, estimators, registry }: Pipeline): Promise<void> {
  const flat = nuisances.find(({ prior }) => prior === "flat");
  for (const [name, choice] of flat ? expandCandidates(estimators) : []) {
    if (await canProfile(choice, registry)) continue;
    throw new InputError(
      `The estimator ${quote(name)} cannot fit nuisance parameters, so it needs a normal prior to propagate. Give one, or use a fitter such as "score".`,
      ["nuisances", flat!.name, "prior"],
    );
  }
}
