import { join } from "node:path";
import { fit } from "mixfit";
import { expect, test } from "vitest";

const file = join(import.meta.dirname, "../../../shared/data/workspaces/atlas-wh.json");

async function fitAtlas(hypothesisTest) {
  const [result] = (await fit({ file }, { hypothesisTest })).results;
  if (result.error) throw new Error(result.error.message);
  return result;
}

const expectWithin = (actual, expected, tolerance) => expect(Math.abs(actual / expected - 1)).toBeLessThan(tolerance);

test("the ATLAS workspace gives the values of pyhf 0.7.6 to 1%", async () => {
  const { parameters, hypothesisTest } = await fitAtlas({ value: 1 });
  expect(parameters).toHaveLength(126);
  const poi = parameters!.find(({ name }) => name === "mu_SIG")!;
  expectWithin(poi.value, 0.3604, 0.01);
  expectWithin(poi.error, 0.3105, 0.01);
  expectWithin(hypothesisTest!.cls!.observed, 0.063329, 0.01);
  expectWithin(hypothesisTest!.cls!.expected[2], 0.0072559, 0.01);
});

test("its toys converge, empty bins included, and give a limit near the asymptotic one", async () => {
  const [toys, asymptotic] = [await fitAtlas({ method: "toys", toys: 150 }), await fitAtlas({})];
  expectWithin(toys.hypothesisTest!.upperLimit.observed, asymptotic.hypothesisTest!.upperLimit.observed, 0.15);
  expect(toys.warnings.map(({ code }) => code)).not.toContain("failed-toys");
});
