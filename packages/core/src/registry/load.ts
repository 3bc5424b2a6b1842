import { existsSync } from "node:fs";
import { resolve, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { z } from "zod";
import type { Plugin } from "../contracts/plugin.ts";
import { InputError, getErrorMessage } from "../errors.ts";
import { isRecord } from "../validation/validate.ts";
import { quote } from "../message-formatting.ts";
import { checkPeerVersions } from "./peers.ts";
import { PART_KINDS, type Registry } from "./registry.ts";
import { registerResolveHook } from "./resolve-hook.ts";

/** Built on use, since the first schema takes a thread 10 ms and most threads need none. */
function createPluginSchema(): z.ZodType {
  const componentSchema = z.looseObject({
    name: z.string().min(1),
    description: z.string(),
    options: z.custom((schema) => isRecord(schema) && "safeParse" in schema, "Expected a zod schema"),
    load: z.custom((load) => typeof load === "function", "Expected a function"),
    stateVersion: z.int().min(1).optional(),
    migrateState: z.custom((migrate) => typeof migrate === "function", "Expected a function").optional(),
  });

  return z.strictObject({
    name: z.string().min(1),
    module: z.string().optional(),
    defaults: z.record(z.string(), z.string()).optional(),
    loadMinimiser: z.custom((load) => typeof load === "function", "Expected a function").optional(),
    ...Object.fromEntries(PART_KINDS.map((kind) => [`${kind}s`, z.array(componentSchema).optional()])),
    sources: z.array(componentSchema.extend({ extensions: z.array(z.string()) })).optional(),
  });
}

/** The registry with more plugins: objects, paths relative to `baseDirectory`, or package names. */
export async function loadPlugins(
  registry: Registry,
  entries: readonly (string | Plugin)[],
  baseDirectory: string,
): Promise<Registry> {
  const plugins: Plugin[] = [];
  for (const [index, entry] of entries.entries()) {
    try {
      plugins.push(typeof entry === "string" ? await loadPlugin(entry, baseDirectory) : validatePlugin(entry));
    } catch (error) {
      const name = quote(typeof entry === "string" ? entry : String(entry.name));
      throw new InputError(`Cannot load the plugin ${name}: ${getErrorMessage(error)}`, ["plugins", index]);
    }
  }
  return registry.with(plugins);
}

async function loadPlugin(entry: string, baseDirectory: string): Promise<Plugin> {
  const module = await resolvePluginUrl(entry, baseDirectory);
  // First, since code for another version may well fail to import, with a message that says less.
  await checkPeerVersions(module);
  return importPluginModule(module);
}

/** Imports a plugin again, on a thread. */
export async function importPlugin(module: string): Promise<Plugin> {
  try {
    return await importPluginModule(module);
  } catch (cause) {
    throw new Error(`Cannot load the plugin at ${fileURLToPath(module)} on a thread: ${getErrorMessage(cause)}`, {
      cause,
    });
  }
}

async function importPluginModule(module: string): Promise<Plugin> {
  registerResolveHook();
  const exports: { default?: unknown } = await import(module).catch((error: NodeJS.ErrnoException) => {
    if (error?.code !== "ERR_UNSUPPORTED_NODE_MODULES_TYPE_STRIPPING") throw error;
    throw new Error(
      "its package holds TypeScript, which Node.js does not run under node_modules. Pack it as JavaScript.",
    );
  });
  if (exports.default === undefined)
    throw new Error("it has no default export. Write `export default definePlugin(…)`.");
  return { ...validatePlugin(exports.default), module };
}

function validatePlugin(plugin: unknown): Plugin {
  const issue = createPluginSchema().safeParse(plugin).error?.issues[0];
  if (!issue) return plugin as Plugin;
  throw new Error(`it is not a plugin. At ${issue.path.join(".") || "the top level"}: ${issue.message}.`);
}

async function resolvePluginUrl(entry: string, baseDirectory: string): Promise<string> {
  const file = resolve(baseDirectory, entry);
  const isScript = /\.[cm]?[jt]s$/.test(entry);
  if (isScript && existsSync(file)) return pathToFileURL(file).href;
  if (/^[./]/.test(entry)) throw new Error(`there is no script at ${file}. Give the path of its .ts or .js file.`);

  const { resolve: resolveImport } = await import("import-meta-resolve");
  // Beside the pipeline, in the working directory, and beside mixfit itself for a global install.
  for (const parent of [
    pathToFileURL(baseDirectory + sep).href,
    pathToFileURL(process.cwd() + sep).href,
    import.meta.url,
  ]) {
    try {
      const url = resolveImport(entry, parent);
      if (url.startsWith("file:")) return url;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw error;
    }
  }
  throw new Error("no such file or package. Check its name, or install it with npm.");
}
