import type { Estimate, ParameterEstimate, WorkspaceParameter } from "@mixfit/core";
import { chooseDecimals, countErrorDecimals, formatSigned, formatWithError } from "../formatting/numbers.ts";
import type { Table } from "./columns.ts";

export type Parameter = ParameterEstimate & Partial<WorkspaceParameter>;

/** How many parameters a ranking shows. */
export const MAX_RANKED_PARAMETERS = 20;

const getLargestImpact = ({ impacts }: Parameter): number => Math.max(0, ...impacts.map(Math.abs));

/** By decreasing largest impact, and then by decreasing pull. */
export const rankParameters = (parameters: readonly Parameter[]): Parameter[] =>
  parameters.toSorted(
    (a, b) => getLargestImpact(b) - getLargestImpact(a) || Math.abs(b.pull ?? 0) - Math.abs(a.pull ?? 0),
  );

/** If all `estimates` come from one simultaneous fit: its parameters, each with its largest impact on each class. */
export function getSharedParameters(estimates: readonly Estimate[]): Parameter[] | undefined {
  const shared = estimates[0]?.parameters;
  const isShared = ({ parameters }: Estimate): boolean =>
    shared!.every(
      ({ value, error }, index) => parameters?.[index].value === value && parameters[index].error === error,
    );
  if (!shared || !estimates.every(isShared)) return undefined;
  return shared.map((parameter, index) => ({
    ...parameter,
    impacts: parameter.impacts.map((_, k) =>
      estimates
        .map(({ parameters }) => parameters![index].impacts[k])
        .reduce((largest, impact) => (Math.abs(impact) > Math.abs(largest) ? impact : largest)),
    ),
  }));
}

const countParameterDecimals = (error: number): number => Math.max(2, countErrorDecimals(error));

/** As "value ± error", with two digits of the error. */
export const formatParameter = ({ value, error }: Parameter): string =>
  formatWithError(value, error, countParameterDecimals(error));

/** The `maxCount` parameters of largest impact, with a column of impacts for each of `targets`. */
export function createParameterTable(
  parameters: readonly Parameter[],
  targets: readonly string[],
  { maxCount = MAX_RANKED_PARAMETERS, impactHeading = "impact" }: { maxCount?: number; impactHeading?: string } = {},
): Table {
  const ranked = rankParameters(parameters).slice(0, maxCount);
  const decimals = chooseDecimals(ranked.slice(0, 1).map(getLargestImpact));
  const selection = ranked.length < parameters.length ? `, the first ${ranked.length} of ${parameters.length}` : "";
  return {
    caption: `nuisance parameters by impact${selection}`,
    columns: [
      ["parameter", ranked.map(({ name }) => name)],
      ["value", ranked.map(formatParameter)],
      ["truth", ranked.map(({ truth, error }) => truth?.toFixed(countParameterDecimals(error)) ?? "")],
      ["pull", ranked.map(({ pull }) => (pull === undefined ? "" : formatSigned(pull.toFixed(2))))],
      ["constraint", ranked.map(({ constraint }) => constraint?.toFixed(2) ?? "")],
      ...targets.map(
        (name, k) =>
          [
            `${impactHeading} on ${name}`,
            ranked.map(({ impacts }) => (k < impacts.length ? formatSigned(impacts[k].toFixed(decimals)) : "")),
          ] as const,
      ),
    ],
  };
}
