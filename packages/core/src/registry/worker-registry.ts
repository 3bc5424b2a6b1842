import type { Context, Task } from "../contracts/context.ts";
import { isPlainData } from "../data/plain-data.ts";
import { importPlugin } from "./load.ts";
import { Registry } from "./registry.ts";

/** The modules from which a worker thread can rebuild a registry. Undefined if a plugin has no `module`. */
export function getPluginModules({ plugins }: Registry): string[] | undefined {
  const modules = plugins.map(({ module }) => module);
  return modules.every((module) => module !== undefined) ? modules : undefined;
}

const registries = new Map<string, Promise<Registry>>();

/** The registry of the plugins in `modules`, built once on each thread. */
export function loadRegistry(modules: readonly string[]): Promise<Registry> {
  return registries.getOrInsertComputed(
    modules.join("\n"),
    async () => new Registry(await Promise.all(modules.map(importPlugin))),
  );
}

/** The input of a task that applies a trained `model` to `items`, with the registry of `modules`. */
export interface Batch<Model, Item> {
  readonly model: Model;
  readonly modules: readonly string[];
  readonly items: readonly Item[];
}

/** A function that runs `task` on a worker thread. Undefined if `registry` or `model` cannot leave this thread. */
export function createBatchRunner<Model, Item, Output>(
  task: Task<Batch<Model, Item>, Output>,
  model: Model,
  registry: Registry,
  context: Context,
): ((items: readonly Item[]) => Promise<Output>) | undefined {
  const modules = getPluginModules(registry);
  if (!modules || !isPlainData(model)) return undefined;
  return async (items) => (await context.stage("").parallel(task, [{ model, modules, items }]))[0];
}
