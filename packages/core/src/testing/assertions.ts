import { type Estimate, EVENT_COUNT, type ComponentUnderTest } from "./component-under-test.ts";

/** What a check returns where it does not apply to a component. */
export interface Skip {
  readonly reason: string;
}

export const TOLERANCES = {
  /** The absolute change in a fraction from rounding and a solver's last step. */
  exact: 1e-6,
  /** The change from retraining on the same events, in standard errors. */
  training: 0.75,
  /** The distance from the true fraction, in standard errors. */
  truth: 4,
} as const;

/** About the standard error of an efficient method on the toy events. It is assumed where a component reports none. */
export const TYPICAL_ERROR: number = 0.6 * Math.sqrt(2 / EVENT_COUNT);

export const formatVector = (values: readonly number[], digits: number = 7): string =>
  `[${values.map((value) => value.toFixed(digits)).join(", ")}]`;

export function assert(condition: boolean, message: string): void {
  if (!condition) throw new Error(message);
}

export function assertIdentical(first: Estimate, second: Estimate, scenario: string): void {
  for (const key of ["fractions", "errors", "intervals"] as const) {
    const [before, after] = [first, second].map((estimate) => JSON.stringify(estimate[key]));
    assert(before === after, `${scenario}, its ${key} went from ${before} to ${after}.`);
  }
}

export function assertClose(first: Estimate, second: Estimate, scenario: string, tolerances?: readonly number[]): void {
  const allowed = tolerances ?? first.fractions.map(() => TOLERANCES.exact);
  assert(
    first.fractions.every((fraction, k) => Math.abs(fraction - second.fractions[k]) <= allowed[k]),
    `${scenario}, its fractions went from ${formatVector(first.fractions)} to ${formatVector(second.fractions)}. They may move by ${formatVector(allowed)}.`,
  );
}

/** Tolerances that allow for other random draws, such as other folds or other replicas. */
export const computeRetrainingTolerances = ({ fractions, errors }: Estimate): number[] =>
  fractions.map((_, k) => TOLERANCES.training * (errors?.[k] ?? TYPICAL_ERROR));

/** For a change in the training sample that should not matter. A fitter's projection is fixed, so it must match exactly. */
export function assertEquivalent(
  { kind }: ComponentUnderTest,
  first: Estimate,
  second: Estimate,
  scenario: string,
): void {
  assertClose(first, second, scenario, kind === "fitter" ? undefined : computeRetrainingTolerances(first));
}
