import { expect, test } from "vitest";
import { createCornerClasses, createToy, measureCalibration } from "./toys.ts";

const truth = [0.5, 0.3, 0.2];

test.for([
  ["hellinger", {}, 40, 300],
  ["hellinger", {}, 40, 2500],
  ["em", {}, 40, 300],
  ["energy", {}, 40, 300],
  ["median-sweep", {}, 40, 300],
  ["kde", {}, 100, 300],
  ["confusion", { soft: true }, 200, 300],
] as const)(
  "the errors of %s match its scatter over toys (%j, %i toys of %i events)",
  async ([name, options, toys, size]) => {
    const [{ spread }] = await measureCalibration(
      [name],
      createToy(createCornerClasses(3, 2.5), truth, size / 2, size),
      truth,
      toys,
      options,
    );
    expect(Math.abs(spread - 1)).toBeLessThan(2 / Math.sqrt(toys));
  },
);
