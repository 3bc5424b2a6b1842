import type { ComponentDescription } from "@mixfit/pipeline";
import { escapeControlCharacters } from "../formatting/escape.ts";
import { alignColumns, indentLines } from "./layout.ts";

/** The components by kind, each with its options and their defaults. */
export function formatComponents(components: readonly ComponentDescription[]): string {
  return [...Map.groupBy(components, ({ kind }) => kind)]
    .map(([kind, sameKind]) => [`${kind}s`, ...indentLines(sameKind.flatMap(formatComponent)), ""].join("\n"))
    .join("\n");
}

function formatComponent({ name, description, options }: ComponentDescription): string[] {
  const rows = Object.entries(options).map(([key, option]) => [
    option.default === undefined ? key : `${key} = ${JSON.stringify(option.default)}`,
    option.description ?? "",
  ]);
  return [
    escapeControlCharacters(`${name}: ${description}`),
    ...(rows.length > 0 ? indentLines(indentLines(alignColumns(rows, 2))) : []),
  ];
}
