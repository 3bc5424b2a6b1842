export { type HypothesisTestSubject, testHypothesis } from "./hypothesis-test.ts";
export { type HypothesisTestOptions, hypothesisTestOptionsSchema } from "./result.ts";
export { runToyJob, type ToyJob, type ToyOutput, type ToyThreads } from "./toys.ts";
