import { InputError, quote, formatSuggestion, type Choice, type TrainContext } from "@mixfit/core";
import type { LocalOptions } from "./options.ts";

/** Throws unless `priors` is absent or has exactly the keys `classes`. */
export function checkPriors({ priors }: LocalOptions, classes: readonly string[]): void {
  if (!priors) return;
  const unknown = Object.keys(priors).find((name) => !classes.includes(name));
  if (unknown !== undefined)
    throw new InputError(
      `The option "priors" has the unknown class ${quote(unknown)}. ${formatSuggestion(unknown, classes)}`,
    );
  const missing = classes.find((name) => !Object.hasOwn(priors, name));
  if (missing !== undefined)
    throw new InputError(`The class ${quote(missing)} has no prior. Give one for every class.`);
}

/** Throws unless the fitter takes counts: a replica counts predicted classes, and holds no posteriors. */
export async function checkFitter(
  { fitter }: { readonly fitter: Choice },
  context: Pick<TrainContext, "fitter">,
): Promise<void> {
  if (!(await context.fitter(fitter)).fitCounts) {
    throw new InputError(
      `bootstrap-bayes needs a fitter of counts, and ${quote(fitter.use)} is not one. Use "confusion".`,
      ["fitter"],
    );
  }
  if (fitter.use === "confusion" && fitter.options.soft) {
    throw new InputError(
      'bootstrap-bayes counts each event for its most probable class. Remove this key, or use the estimator "projection".',
      ["fitter", "soft"],
    );
  }
}
