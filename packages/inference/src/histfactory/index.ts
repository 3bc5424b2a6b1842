export { buildWorkspaceModel, type WorkspaceOptions } from "./build.ts";
export { fitWorkspace, type PoiProfile, type WorkspaceFit, type WorkspaceFitOptions } from "./fit.ts";
export { testWorkspace } from "./hypothesis-test.ts";
export type { WorkspaceModel } from "./model.ts";
export { createWorkspaceObjective } from "./objective.ts";
export { applyWorkspacePatch, type PatchOptions } from "./patches.ts";
export { type Workspace, WORKSPACE_LIMITS } from "./schema.ts";
export { validateWorkspace } from "./validation.ts";
