// The reference of pipelines and studies, made from the schemas that check them.
import { join } from "node:path";
import { registry } from "@mixfit/cli";
import { format } from "oxfmt";
import { buildJsonSchema, type JsonSchema as Schema } from "../packages/cli/src/json-schema.ts";

export const REFERENCE_FILE: string = join(import.meta.dirname, "../docs/pipeline.md");

const INTRODUCTION = `# Pipelines and studies

<!-- Made from the schemas by \`npm run docs\`. To change it, change their descriptions. -->

Every key of a pipeline file and of a study file. Unknown keys are refused, and paths start at the file's directory.
\`mixfit check FILE\` checks a pipeline, and \`--set a.b=c\` overrides a key.

A component (an estimator, projector, fitter, generator or protocol) is written as its bare name, or as
\`{ use: name, option: value }\`. Without \`use\`, the options go to the default component.

For completion in an editor, run \`mixfit schema FILE > schema.json\`, which includes the options of the file's plugins,
and make this the file's first line:

\`\`\`yaml
# yaml-language-server: $schema=schema.json
\`\`\`

For completion in a shell, add \`source <(mixfit completion)\` to \`~/.bashrc\`.`;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: "text",
  integer: "whole number",
  boolean: "true or false",
};

const formatCode = (value: unknown): string => `\`${typeof value === "string" ? value : JSON.stringify(value)}\``;

function listAlternatives(schema: Schema): Schema[] {
  if (Array.isArray(schema.type)) return schema.type.map((type) => ({ ...schema, type }));
  return (
    ((schema.anyOf ?? schema.oneOf ?? schema.allOf) as Schema[] | undefined)?.flatMap(listAlternatives) ?? [schema]
  );
}

function formatRange({ minimum, maximum, exclusiveMinimum: above, exclusiveMaximum: below }: Schema): string {
  const bounds = Object.entries({ "≥": minimum, ">": above, "≤": maximum, "<": below }).filter(
    ([, bound]) => typeof bound === "number" && Math.abs(bound) < Number.MAX_SAFE_INTEGER,
  );
  return bounds.map(([sign, bound]) => ` ${sign} ${bound}`).join(",");
}

function formatType(schema: Schema): string {
  const kind = schema.$ref?.split("/").at(-1)!.split(".")[0];
  if (kind) return `[${kind}](#${kind})`;
  const choices = listAlternatives(schema);
  // YAML reads a name such as 56 as a number, which is all that the second choice is for.
  if (choices[0] !== schema)
    return [...new Set(choices.map(formatType))].join(" or ").replace(/text or number$/, "text");
  if (schema.enum ?? "const" in schema) return (schema.enum ?? [schema.const]).map(formatCode).join(", ");
  if (schema.type === "array") return schema.items ? `list of ${formatNestedType(schema.items as Schema)}` : "list";
  if (schema.type !== "object")
    return typeof schema.type === "string" ? (TYPE_NAMES[schema.type] ?? schema.type) + formatRange(schema) : "any";
  return typeof schema.additionalProperties === "object"
    ? `map of ${formatNestedType(schema.additionalProperties)}`
    : "map";
}

const formatNestedType = (schema: Schema): string => formatType(schema).replace(/^.*( or |, ).*$/, "($&)");

function buildRows(schema: Schema, prefix: string = ""): string[][] {
  return Object.entries((schema.properties ?? {}) as Record<string, Schema>).flatMap(([key, property]) => {
    const isEmpty = property.default === undefined || ["[]", "{}"].includes(JSON.stringify(property.default));
    const defaultText = schema.required?.includes(key) ? "required" : isEmpty ? "" : formatCode(property.default);
    const values = typeof property.additionalProperties === "object" ? property.additionalProperties : {};
    return [
      [formatCode(prefix + key), formatType(property), defaultText, property.description?.replace(/\.?$/, ".") ?? ""],
      ...buildRows(property, `${prefix}${key}.`),
      ...buildRows(values, `${prefix}${key}.NAME.`),
    ];
  });
}

function formatTable(schema: Schema, excludedKeys: readonly string[] = []): string {
  const rows = buildRows(schema).filter(([key]) => !excludedKeys.map(formatCode).includes(key));
  const lines = [["Key", "Value", "Default", "Meaning"], ["-", "-", "-", "-"], ...rows];
  const escapeCell = (cell: string): string => cell.replaceAll("|", "\\|");
  return rows.length === 0 ? "" : lines.map((cells) => `| ${cells.map(escapeCell).join(" | ")} |`).join("\n");
}

export async function buildReference(): Promise<string> {
  const [pipeline, study] = await Promise.all([buildJsonSchema("pipeline"), buildJsonSchema("study")]);
  const definitions = { ...pipeline.definitions!, ...study.definitions! } as Record<string, Schema>;
  const listKeys = (name: string): string[] => Object.keys(definitions[name].properties!);
  const sourceKeys = registry.list("source").flatMap(({ part }) => listKeys(`source.${part.name}`));
  const formatComponents = (kind: string): string[] =>
    Object.entries(definitions)
      .filter(([name]) => name.startsWith(`${kind}.`))
      .flatMap(([name, component]) => [
        `### ${formatCode(name.slice(kind.length + 1))}`,
        component.description!.replace(/\.?$/, "."),
        formatTable(component, ["use"]),
      ]);
  const sameAsPipeline = Object.keys(study.properties!).filter((key) => key in pipeline.properties!);
  const sections = [
    [INTRODUCTION],
    ["## Pipeline", formatTable(pipeline)],
    [
      "## Training",
      "Labelled events. A [source](#source)'s options stand beside these keys.",
      formatTable(definitions.training, sourceKeys),
    ],
    [
      "## Variation",
      "The keys of [training](#training) that change, and:",
      formatTable(definitions.variation, listKeys("training")),
    ],
    ["## Class", "One class's events: a path, or the keys of [training](#training) less `label` and `classes`."],
    [
      "## Mixture",
      "A path, or these keys and a [source](#source)'s options.",
      formatTable(definitions.mixture, sourceKeys),
    ],
    ["## Closure", "A mixture with known fractions, drawn from the training sample.", formatTable(definitions.closure)],
    [
      "## Study",
      `These keys are as in a pipeline: ${sameAsPipeline.map(formatCode).join(", ")}.`,
      formatTable(study, sameAsPipeline),
    ],
    ["## DataSet", "The keys of [training](#training), and:", formatTable(definitions.dataSet, listKeys("training"))],
    ["## Select", "The key `select` of an estimator.", formatTable(definitions.select)],
    ...["Protocol", "Measure", "Estimator", "Projector", "Fitter", "Generator", "Source"].map((kind) => [
      `## ${kind}`,
      ...formatComponents(kind.toLowerCase()),
    ]),
  ];
  return (await format(REFERENCE_FILE, sections.flat().join("\n\n"), { printWidth: 120 })).code;
}
