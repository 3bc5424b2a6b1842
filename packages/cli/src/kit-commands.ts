import { InputError, type Registry } from "@mixfit/core";
import { loadPlugins, validate } from "@mixfit/core/host";
import { pipelineSchema } from "@mixfit/pipeline";
import { escapeControlCharacters } from "@mixfit/report";
import { formatJson } from "./files/output.ts";
import { isStudy, withPipelineFile } from "./files/pipeline.ts";
import { initPipeline, type InitOptions } from "./init/pipeline.ts";
import { initPlugin } from "./init/plugin.ts";
import { registry } from "./registry.ts";
import type { DocumentKind } from "./schema/documents.ts";
import { buildJsonSchema } from "./json-schema.ts";
import { runWithProgress, type Flags } from "./terminal/run-command.ts";

/** `mixfit init`: writes a pipeline or, with `plugin`, a plugin's package. */
export async function handleInit(options: InitOptions, plugin: string | undefined, flags: Flags): Promise<void> {
  if (plugin !== undefined && (options.training ?? options.label) !== undefined)
    throw new InputError("--plugin writes a package, and takes no files or label. Run init once for each.");
  const directory = flags.out ?? ".";
  const lines =
    plugin === undefined
      ? await runWithProgress(flags, (settings) => initPipeline(options, directory, { ...settings, registry }))
      : initPlugin(plugin, directory, registry);
  process.stdout.write(`${lines.map((line) => escapeControlCharacters(line)).join("\n")}\n`);
}

/** `mixfit schema`. `subject` is a kind of document, or a file that gives the kind and the plugins. */
export async function handleSchema(subject: string, { plugin = [] }: Flags): Promise<void> {
  const printSchema = async (kind: DocumentKind, baseRegistry: Registry): Promise<void> =>
    void process.stdout.write(
      formatJson(await buildJsonSchema(kind, await loadPlugins(baseRegistry, plugin, process.cwd()))),
    );
  if (subject === "pipeline" || subject === "study") return printSchema(subject, registry);
  return withPipelineFile(subject, async (keys, { folder }) => {
    const plugins = validate(pipelineSchema.shape.plugins, keys.plugins, ["plugins"]);
    await printSchema(isStudy(keys) ? "study" : "pipeline", await loadPlugins(registry, plugins, folder));
  });
}
