import {
  formatCount,
  formatList,
  InputError,
  type LabelledSample,
  LIMITS,
  type Notice,
  quote,
  sumClassWeights,
} from "@mixfit/core";
import { normaliseName } from "./tables/columns.ts";

/**
 * Throws unless `sample` has two or more classes, each with enough independent events and a positive total weight.
 * `qualifier` follows the counts in a message, as in " after the holdout".
 */
export function checkClasses(sample: LabelledSample, qualifier: string = ""): void {
  const { classes, weights, groups } = sample;
  if (classes.length < 2) {
    throw new InputError(`The training sample has only the class ${formatList(classes)}. It needs two or more.`, [
      "training",
      "label",
    ]);
  }
  const totals = weights && sumClassWeights(sample);
  for (const [index, units] of collectIndependentUnits(sample).entries()) {
    const name = quote(classes[index]);
    if (units.size < LIMITS.minEventsPerClass) {
      const count = `${formatCount(units.size, groups ? "group" : "event")}${weights ? " with weight" : ""}`;
      const variants = findCaseVariants(classes).find((names) => names.includes(classes[index]));
      const remedy = variants ? describeCaseVariants(variants) : "Add events, or check the label's spelling.";
      throw new InputError(
        `The class ${name} has ${count}${qualifier}, and needs at least ${LIMITS.minEventsPerClass}. ${remedy}`,
        ["training"],
      );
    }
    if (!totals || totals[index] > 0) continue;
    throw new InputError(
      `The weights of the class ${name} sum to ${totals[index]}${qualifier}. The sum must be positive.`,
      ["training", "weight"],
    );
  }
}

/** A warning and not an error, since labels such as "b" and "B" can be different classes. */
export function getLabelWarnings(classes: readonly string[]): Notice[] {
  return findCaseVariants(classes).map((names) => ({ code: "similar-labels", message: describeCaseVariants(names) }));
}

/** The sets of labels that are equal except for case. */
function findCaseVariants(classes: readonly string[]): string[][] {
  return [...Map.groupBy(classes, normaliseName).values()].filter((names) => names.length > 1);
}

function describeCaseVariants(names: readonly string[]): string {
  return `The labels ${formatList(names)} differ only by case, and count as separate classes. If they are one class, give them one spelling.`;
}

/** For each class, its first `LIMITS.minEventsPerClass` events, or groups, of non-zero weight. */
function collectIndependentUnits({ classes, labels, weights, groups }: LabelledSample): Set<number>[] {
  const units = classes.map(() => new Set<number>());
  for (let row = 0, incompleteCount = classes.length; row < labels.length && incompleteCount > 0; row++) {
    const classUnits = units[labels[row]];
    if (classUnits.size === LIMITS.minEventsPerClass || weights?.[row] === 0) continue;
    if (classUnits.add(groups ? groups[row] : row).size === LIMITS.minEventsPerClass) incompleteCount--;
  }
  return units;
}
