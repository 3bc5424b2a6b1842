import { expect, test } from "vitest";
import { createContext } from "../src/runtime/context.ts";

test("progress never decreases when spans overlap in time, and restarts with each stage", async () => {
  const reported = [];
  const stage = createContext({ seed: 1, onProgress: ({ done }) => reported.push(done) }).stage("first");
  await stage.span(0.5, 1).progress(0.5);
  await stage.span(0, 0.5).progress(0.5);
  await stage.stage("second").progress(0.25);
  expect(reported).toEqual([0.75, 0.75, 0.25]);
});

test("a stage with an empty title reports nothing", async () => {
  const stages = [];
  const context = createContext({ seed: 1, onProgress: ({ stage }) => stages.push(stage) }).stage("shown");
  await context.stage("").span(0, 0.5).progress(1);
  await context.progress(1);
  expect(stages).toEqual(["shown"]);
});
