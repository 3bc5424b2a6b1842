import { expect, test } from "vitest";
import { TILE_STRIDE, Workspace } from "../src/dense/workspace.ts";

test("a heap that outgrows its reservation keeps its contents, and its kernels use the new memory", () => {
  const workspace = new Workspace(2);
  workspace.inputs[0] = Math.log(3);
  const staleView = workspace.inputs;
  const cellCount = 10_000_000;
  const address = workspace.allocate(cellCount);
  expect(staleView).toHaveLength(0);
  expect(workspace.getFloatView(address, cellCount).findIndex((value) => value !== 0)).toBe(-1);
  workspace.kernels.applySoftmax(workspace.inputsAddress, 2, 16);
  expect(workspace.inputs[0]).toBeCloseTo(0.75, 5);
  expect(workspace.inputs[TILE_STRIDE]).toBeCloseTo(0.25, 5);
});

test("an allocation past 4 GB names the limit", () => {
  expect(() => new Workspace(2).allocate(2 ** 30)).toThrow(/The limit is 4,096 MB/);
});
