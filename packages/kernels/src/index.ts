export * from "./point-set/point-set.ts";
export * from "./dense/forest.ts";
export * from "./dense/network.ts";
export * from "./dense/trainer.ts";
export * from "./dense/training-set.ts";
export * from "./splits/splitter.ts";
export { TILE_EVENTS, TILE_STRIDE, Workspace } from "./dense/workspace.ts";
