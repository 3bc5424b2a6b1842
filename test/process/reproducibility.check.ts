import { expect, test } from "vitest";
import { runCliJson, createTemporaryDirectory } from "../support/cli.ts";

test("results depend on the seed and not on the thread count, and the provenance reproduces them", () => {
  const createGenerator = (events) => ({ generate: { use: "gaussians", events } });
  const directory = createTemporaryDirectory({
    "p.yaml": JSON.stringify({ training: createGenerator(30_000), mixture: createGenerator(20_000) }),
  });
  const one = runCliJson(directory, "run", "p.yaml", "--threads", "1");
  expect(runCliJson(directory, "run", "p.yaml", "--threads", "3")).toEqual(one);
  expect(runCliJson(directory, "run", "p.yaml", "--set", "seed=0").results[0].fractions).not.toEqual(
    one.results[0].fractions,
  );
  expect(
    runCliJson(createTemporaryDirectory({ "p.yaml": JSON.stringify(one.provenance.pipeline) }), "run", "p.yaml")
      .results,
  ).toEqual(one.results);
});
