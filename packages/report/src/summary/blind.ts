import { formatCount } from "@mixfit/core";
import { decodeNumber } from "../formatting/numbers.ts";
import { describeTest, MEDIAN_INDEX } from "../tables/hypothesis-test.ts";
import { formatMixtureName, type ResultView } from "../tables/result-view.ts";

/** The headline of a test that read no mixture, and its explanation. Of several slices, it names the most sensitive. */
export function describeBlindTest(view: ResultView): [string, string] {
  const { nominal, mixtures, isTestCombined, testedQuantity } = view;
  const getLimit = (index: number): number =>
    decodeNumber(nominal[index].hypothesisTest!.upperLimit.expected[MEDIAN_INDEX]);
  const candidates = [...nominal.keys()].filter((index) => nominal[index].estimator === nominal[0].estimator);
  const best = nominal[candidates.reduce((lowest, index) => (getLimit(index) < getLimit(lowest) ? index : lowest))];
  const selection =
    mixtures.length > 1 && !isTestCombined
      ? ` That is the lowest of ${formatCount(mixtures.length, "slice")}, for ${formatMixtureName(view, best)}.`
      : "";
  return [
    describeTest(best.hypothesisTest!, testedQuantity) + selection,
    `This is by ${best.estimator}, and blind: no mixture was read. All numbers are expected values.`,
  ];
}
