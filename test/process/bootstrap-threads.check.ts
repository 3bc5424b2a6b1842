import { run } from "mixfit";
import { expect, test } from "vitest";
import { settings, generateEvents, createPipeline } from "../support/bootstrap-bayes.ts";

test.each([{ use: "parzen" }, { use: "knn", neighbours: 9 }])(
  "$use gives the same numbers on threads",
  async (projector) => {
    const [training, data] = [generateEvents(17_000, 0.5, 6), generateEvents(9000, 0.3, 7)];
    const unit = training.unit.map((row) => row % 7000);
    const input = createPipeline(
      { projector, replicas: 20 },
      { training: { data: { ...training, unit }, label: "kind", group: "unit" }, mixture: { data } },
    );
    const { results } = await run(input, { threads: 2 });
    expect(results[0].error).toBeUndefined();
    expect(results).toEqual((await run(input, settings)).results);
  },
  60_000,
);
