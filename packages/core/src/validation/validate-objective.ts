import type { Objective, ObjectiveValue } from "../contracts/objective.ts";

function assertObjective(condition: boolean, expected: string): void {
  if (!condition) throw new Error(`its objective must have ${expected}.`);
}

/** A plugin's `objective`, which throws if it is malformed for `classCount` classes, and so does each evaluation. */
export function validateObjective(objective: Objective, classCount: number): Objective {
  assertObjective(
    Array.isArray(objective?.parameters) && typeof objective.evaluate === "function",
    'a list "parameters" and a function "evaluate"',
  );
  const { parameters, equalities, simulate, getCorrection } = objective;
  assertObjective(
    parameters.some(
      (block) => block?.kind === "simplex" && block.name === "fractions" && block.classes?.length === classCount,
    ),
    `a block { kind: "simplex", name: "fractions", classes } of ${classCount} classes`,
  );
  function evaluate(point: readonly number[], order: 0 | 1 | 2): ObjectiveValue {
    const evaluation = objective.evaluate(point, order);
    assertObjective(typeof evaluation?.value === "number", 'a number as the "value" of each evaluation');
    if (!Number.isFinite(evaluation.value)) return { value: Infinity };
    const isRow = (row?: readonly number[]): boolean => row?.length === point.length && row.every(Number.isFinite);
    const { gradient, hessian } = evaluation;
    assertObjective(order < 1 || isRow(gradient), `a "gradient" of ${point.length} finite numbers from order 1`);
    assertObjective(
      order < 2 || (hessian?.length === point.length && hessian.every(isRow)),
      `a finite ${point.length} by ${point.length} "hessian" at order 2`,
    );
    return evaluation;
  }
  return { parameters, equalities, evaluate, simulate, getCorrection };
}
