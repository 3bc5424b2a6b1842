import { isMainThread } from "node:worker_threads";
import { InputError } from "@mixfit/core";

export function countRun({ runCounts, index }) {
  Atomics.add(runCounts, index, 1);
  return { index, onMain: isMainThread };
}

export function throwInputError(message) {
  throw new InputError(message, ["training"]);
}
