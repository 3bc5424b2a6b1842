import { isMainThread } from "node:worker_threads";
import { InputError } from "../src/index.ts";

export function drawNormal(input, context) {
  return { value: context.random("draw", input).normal(), onMain: isMainThread };
}

export function throwInputError(message) {
  throw new InputError(message, ["training"]);
}

export async function loopForever(_input, context) {
  for (;;) await context.progress(0);
}
