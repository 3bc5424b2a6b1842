import type { Awaitable } from "../contracts/context.ts";
import type { Choice, Fitter } from "../contracts/method.ts";
import type { Options } from "../contracts/plugin.ts";
import type { Fit } from "../contracts/result.ts";
import { InputError } from "../errors.ts";
import { quote } from "../message-formatting.ts";
import type { Registry } from "../registry/registry.ts";
import { createStateMigration, getStateVersion } from "../registry/state-versions.ts";
import { isRecord } from "../validation/validate.ts";
import { validateFit } from "../validation/validate-fit.ts";
import { validateObjective } from "../validation/validate-objective.ts";
import { computeBootstrapCovariance, type PreparedFitter } from "./bootstrap.ts";

type AnyFitter = Fitter<Options, unknown>;
type LoadedFitter = Omit<AnyFitter, "fit"> & Partial<Pick<AnyFitter, "fit">>;

/** Importing a module again takes as long as a small fit. */
const loadedFitters = new WeakMap<object, LoadedFitter>();

/**
 * The fitter `use`, wrapped so that its errors carry its name, its fits are validated, and each has a covariance.
 * With `storedVersion`, `fit` also takes the states that this version of the fitter prepared.
 */
export async function loadFitter(registry: Registry, { use }: Choice, storedVersion?: number): Promise<AnyFitter> {
  const { part } = registry.find("fitter", use);
  const runWithFitterName = <Value>(work: () => Awaitable<Value>): Promise<Value> =>
    registry.runWithErrorContext("fitter", use, work);
  const loaded = await runWithFitterName(async () => {
    const implementation: LoadedFitter = loadedFitters.get(part) ?? (await part.load());
    if (typeof (implementation?.fit ?? implementation?.createObjective) === "function")
      return loadedFitters.getOrInsert(part, implementation);
    throw new Error('"load" must return an object with "prepare" and "fit", or "createObjective" in place of "fit".');
  });
  const fitMixture = await createFitFunction(loaded, registry, use);
  const validated: AnyFitter = {
    usesTemplates: loaded.usesTemplates,
    profilesNuisances: loaded.profilesNuisances,
    prepare: (training, options, context) => runWithFitterName(() => loaded.prepare(training, options, context)),
    fit: (state, mixture, options, context) =>
      runWithFitterName(async () =>
        validateFit(await fitMixture(state, mixture, options, context), context.classes.length),
      ),
    ...(loaded.fitCounts && {
      fitCounts: (counts, options, context) =>
        runWithFitterName(async () =>
          validateFit(await loaded.fitCounts!(counts, options, context), context.classes.length),
        ),
    }),
  };
  const fitter =
    storedVersion === undefined || storedVersion === getStateVersion(registry, "fitter", use)
      ? validated
      : addMigration(validated, (state) => createStateMigration(registry, "fitter", use, storedVersion)!(state));
  return loaded.ownErrors ? fitter : addBootstrapErrors(fitter);
}

/** The fitter's `fit`, with the objective of `createObjective`. Without a `fit`, the registry's minimiser gives the fractions. */
async function createFitFunction(fitter: LoadedFitter, { plugins }: Registry, name: string): Promise<AnyFitter["fit"]> {
  const minimise = fitter.fit ? undefined : await plugins.find((plugin) => plugin.loadMinimiser)?.loadMinimiser!();
  if (!fitter.fit && !minimise)
    throw new InputError(
      `The fitter ${quote(name)} has no "fit", and no plugin gives a minimiser. Use mixfit's own registry.`,
    );
  return async (state, mixture, options, context) => {
    const fit = await fitter.fit?.(state, mixture, options, context);
    if (!fitter.createObjective || fit?.objective) return fit!;
    const objective = validateObjective(
      await fitter.createObjective(state, mixture, options, context),
      context.classes.length,
    );
    if (!minimise) return { ...fit!, objective };
    const { posterior } = options;
    return { fractions: await minimise(objective), objective, ...(isRecord(posterior) && { posterior }) };
  };
}

/** Marks a state that was prepared beside stored ones, as for a bootstrap replica, and needs no migration. */
class CurrentState {
  readonly state: unknown;

  constructor(state: unknown) {
    this.state = state;
  }
}

function addMigration(fitter: AnyFitter, migrateState: (state: unknown) => unknown): AnyFitter {
  return {
    ...fitter,
    prepare: async (...parameters) => new CurrentState(await fitter.prepare(...parameters)),
    fit: async (state, ...rest) =>
      fitter.fit(state instanceof CurrentState ? state.state : await migrateState(state), ...rest),
  };
}

function addBootstrapErrors(fitter: AnyFitter): Fitter<Options, PreparedFitter<unknown>> {
  return {
    ...fitter,
    prepare: async (training, options, context) => ({
      state: await fitter.prepare(training, options, context),
      training,
    }),
    async fit(prepared, mixture, options, context): Promise<Fit> {
      const fit = await fitter.fit(prepared.state, mixture, options, context);
      // The objective's curvature alone would give errors that lack the training component.
      if (!fit.covariance && context.resampledErrors === false) return { ...fit, objective: undefined };
      return fit.covariance
        ? fit
        : { ...fit, ...(await computeBootstrapCovariance(fitter, prepared, mixture, options, context)) };
    },
  };
}
