import { sum } from "@mixfit/core";
import { expect, test } from "vitest";
import { runBootstrapToys, WITHOUT_H } from "../../bench/bootstrap-toys.ts";

// A class's coverage over 200 toys is known to 3.3%, and its bias to 0.07 standard errors.
test.each([
  ["parzen", 500],
  ["parzen", 50],
  ["knn", 500],
])("bootstrap-bayes with %s covers mixtures of %i toy showers", async (projector, events) => {
  const classes = await runBootstrapToys(200, events, { projector });
  const coverage = sum(classes.map((entry) => entry.coverage)) / classes.length;
  expect(coverage).toBeGreaterThan(0.64);
  expect(coverage).toBeLessThan(events > 50 ? 0.75 : 0.85);
  for (const { bias } of classes) expect(Math.abs(bias)).toBeLessThan(0.25);
});

test("bootstrap-bayes does not under-cover where a class is absent", async () => {
  const classes = await runBootstrapToys(200, 500, { truth: WITHOUT_H });
  for (const { name, coverage } of classes) expect(coverage).toBeGreaterThan(name === "H" ? 0.68 : 0.58);
});
