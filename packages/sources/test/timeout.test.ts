import { expect, test } from "vitest";
import { runWithTimeout } from "../src/binary/timeout.ts";

test("a loop is stopped in a file of more than a few megabytes too", { timeout: 60_000 }, () => {
  const loop = () => {
    for (;;);
  };
  expect(() => runWithTimeout(5 << 20, loop)).toThrow("timed out");
});

test("a decoder that was only kept waiting starts again", { timeout: 60_000 }, () => {
  let calls = 0;
  const decode = () => (++calls === 1 ? Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0) : calls);
  expect(runWithTimeout(0, decode)).toBe(2);
});
