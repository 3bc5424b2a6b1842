import { type Estimate, formatCount, sum, type WorkspaceSummary } from "@mixfit/core";
import { countErrorDecimals, formatInterval, formatWithError } from "../formatting/numbers.ts";
import { describeTest } from "../tables/hypothesis-test.ts";
import { describeInterval } from "../tables/uncertainty.ts";
import { describeGoodnessOfFit } from "./one-mixture.ts";

/** The headline of a HistFactory workspace's result, and its explanation. */
export function describeWorkspace(estimate: Estimate, workspace: WorkspaceSummary): [string, string] {
  const { hypothesisTest, goodnessOfFit, parameters = [] } = estimate;
  const { measurement, isBlind, poi, channels } = workspace;
  const decimals = poi?.error ? countErrorDecimals(poi.error) : 3;
  const binCount = sum(channels.map(({ observed }) => observed.length));
  const headline = [
    poi?.value !== undefined && `${poi.name} = ${formatWithError(poi.value, poi.error || undefined, decimals)}.`,
    hypothesisTest && describeTest(hypothesisTest, poi?.name ?? "signal"),
  ].filter(Boolean);
  const explanation = [
    isBlind
      ? `This is the measurement ${measurement}, blind: no observation was read.`
      : `This is the measurement ${measurement}, a fit of ${formatCount(parameters.length, "parameter")} to ${formatCount(binCount, "bin")} in ${formatCount(channels.length, "channel")}.`,
    poi?.interval &&
      `The profile likelihood gives a ${describeInterval(estimate)} of ${formatInterval(poi.interval, decimals)}.`,
    goodnessOfFit && describeGoodnessOfFit(goodnessOfFit),
  ];
  return [headline.join(" ") || "The fit has no parameter of interest.", explanation.filter(Boolean).join(" ")];
}
