import type { Plugin } from "../contracts/plugin.ts";
import { getErrorMessage } from "../errors.ts";
import { Registry } from "../registry/registry.ts";
import { quote } from "../message-formatting.ts";
import { checkErrors, checkPosteriors, checkRecovery } from "./accuracy.ts";
import type { Skip } from "./assertions.ts";
import { checkBadInput, checkUnchangedInputs } from "./inputs.ts";
import {
  checkClassNames,
  checkDeterminism,
  checkMixtureOrder,
  checkMixtureWeights,
  checkSaving,
  checkTrainingOrder,
  checkTrainingWeights,
} from "./invariance.ts";
import { checkObjective } from "./objective.ts";
import { REFERENCE_PLUGIN } from "./reference.ts";
import { type CheckedKind, type PartSettings, ComponentUnderTest } from "./component-under-test.ts";

export type { CheckedKind, PartSettings };

/** `biased` and `seed` apply to every component. */
export interface CheckSettings extends Omit<PartSettings, "options"> {
  /** Holds any other components that an estimator uses, and the minimiser. For the built-in ones, pass mixfit's own `registry`. */
  readonly registry?: Registry;
  /** Settings for single components, by name. */
  readonly parts?: Readonly<Record<string, PartSettings>>;
}

/** One check of one component. */
export interface Check {
  readonly kind: CheckedKind;
  readonly part: string;
  readonly check: string;
  /** All three together, as the title of a test. */
  readonly title: string;
  /** Rejects if the check fails. Where the check does not apply, it calls `skip` with the reason. */
  readonly run: (context?: SkipContext) => Promise<void>;
}

/** The test context of `node:test` or vitest. Without one, the reason for a skip goes to stderr. */
export interface SkipContext {
  skip(reason: string): void;
}

const COMMON_CHECKS = {
  determinism: checkDeterminism,
  "mixture order": checkMixtureOrder,
  "training order": checkTrainingOrder,
  "class names": checkClassNames,
  "mixture weights": checkMixtureWeights,
  "training weights": checkTrainingWeights,
  "unchanged inputs": checkUnchangedInputs,
  saving: checkSaving,
  "bad input": checkBadInput,
  recovery: checkRecovery,
};

const CHECKS: Record<CheckedKind, Record<string, (component: ComponentUnderTest) => Promise<Skip | void>>> = {
  projector: { ...COMMON_CHECKS, posteriors: checkPosteriors },
  fitter: { ...COMMON_CHECKS, errors: checkErrors, objective: checkObjective },
  estimator: { ...COMMON_CHECKS, errors: checkErrors },
};

/** The checks of every projector, fitter and estimator of a plugin, for any test runner. */
export function checksFor(
  plugin: Plugin,
  { registry = new Registry(), parts, ...shared }: CheckSettings = {},
): Check[] {
  const otherPlugins = registry.plugins.filter(({ name }) => name !== plugin.name);
  const testRegistry = new Registry([...otherPlugins, plugin, REFERENCE_PLUGIN]);
  return (Object.keys(CHECKS) as CheckedKind[]).flatMap((kind) =>
    (plugin[`${kind}s`] ?? []).flatMap(({ name }) => {
      const component = new ComponentUnderTest(kind, name, testRegistry, { ...shared, ...parts?.[name] });
      return Object.entries(CHECKS[kind]).map(([check, runCheck]) => {
        const title = `${kind} ${quote(name)}: ${check}`;
        const run = async (context?: SkipContext): Promise<void> => {
          const skip = await runCheck(component);
          if (!skip) return;
          if (typeof context?.skip === "function") context.skip(skip.reason);
          else process.stderr.write(`Skipped ${title}. ${skip.reason}\n`);
        };
        return { kind, part: name, check, title, run };
      });
    }),
  );
}

/** Runs all of a plugin's checks, and rejects with a line for each that fails. */
export async function checkPlugin(plugin: Plugin, settings?: CheckSettings): Promise<void> {
  const checks = checksFor(plugin, settings);
  if (checks.length === 0) throw new Error(`The plugin ${quote(plugin.name)} has no projector, fitter or estimator.`);
  const failures: string[] = [];
  for (const { title, run } of checks)
    await run().catch((error) => failures.push(`${title}: ${getErrorMessage(error)}`));
  if (failures.length > 0)
    throw new Error(`${failures.length} of ${checks.length} checks failed.\n${failures.join("\n")}`);
}
