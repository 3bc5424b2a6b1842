import type { Registry } from "@mixfit/core";
import { registry as builtIn } from "./registry.ts";
import type { Schema } from "./schema/convert.ts";
import type { DocumentKind } from "./schema/documents.ts";

export type JsonSchema = Schema;

/** The JSON Schema of a pipeline or a study file, with the options of every component in the registry. */
export async function buildJsonSchema(kind: DocumentKind, registry: Registry = builtIn): Promise<JsonSchema> {
  // A run has no need of the study's schema, and would pay to load it.
  return (await import("./schema/documents.ts")).buildDocumentSchema(kind, registry);
}
