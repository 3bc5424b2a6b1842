import { join } from "node:path";
import { expect, test } from "vitest";
import { runCliJson, createTemporaryDirectory, SHARED } from "../support/cli.ts";

const PHYSICS = join(SHARED, "data/physics");

function runClosure(pipeline) {
  const document = runCliJson(
    createTemporaryDirectory({ "pipeline.yaml": JSON.stringify(pipeline) }),
    "run",
    "pipeline.yaml",
  );
  const pulls = document.results.flatMap(({ fractions, truth, errors }) =>
    truth.map((value, index) => (fractions[index] - value) / errors[index]),
  );
  return { ...document, worstPull: Math.max(...pulls.map(Math.abs)) };
}

test("CORSIKA showers, sliced in energy and grouped by shower, close", () => {
  const primaries = ["proton", "helium", "nitrogen", "iron"];
  const { results, worstPull } = runClosure({
    derive: { shower: "floor(id / 10)" },
    features: ["muons", "electrons", "xmax", "zenith", "energy"],
    slices: { by: "energy", edges: [0, 5, 50, 400] },
    training: {
      classes: Object.fromEntries(
        primaries.map((name) => [name, join(PHYSICS, `showers/QGSJet-${name}-NPaticlesTotal.txt`)]),
      ),
      columns: ["id", "particles", "muons", "electrons", "xmax", "zenith", "energy", "height", "label"],
      group: "shower",
    },
    mixture: { holdout: 0.3, fractions: { proton: 0.4, helium: 0.3, nitrogen: 0.2, iron: 0.1 } },
  });
  expect(results).toHaveLength(3);
  expect(worstPull).toBeLessThan(3.3);
});

test("weighted Higgs events with missing values close, and the second weight is refused as a feature", () => {
  const pipeline = {
    training: { file: join(PHYSICS, "higgs/*.csv"), label: "Label", weight: "Weight", missing: [-999] },
    mixture: { holdout: 0.3, fractions: { s: 0.3, b: 0.7 } },
  };
  expect(() => runClosure(pipeline)).toThrow(/"KaggleWeight" alone separates/);
  const { provenance, worstPull } = runClosure({ ...pipeline, exclude: ["KaggleWeight"] });
  expect(provenance.features.used).toHaveLength(30);
  expect(worstPull).toBeLessThan(3);
});
