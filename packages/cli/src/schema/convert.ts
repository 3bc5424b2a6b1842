import { z } from "@mixfit/core";

export type Schema = z.core.JSONSchema.JSONSchema;
export type Properties = Record<string, Schema>;

export const createRef = (name: string): Schema => ({ $ref: `#/definitions/${encodePointer(name)}` });

const encodePointer = (name: string): string => encodeURIComponent(name.replaceAll("~", "~0").replaceAll("/", "~1"));

export const createMapSchema = (values: Schema): Schema => ({ type: "object", additionalProperties: values });

/** The JSON Schema of the input of a zod object, for use as the definition `name`. It allows no other keys. */
export function toJsonSchema(schema: z.ZodType, name: string): Schema & { properties: Properties } {
  const { $schema: _dialect, ...converted } = z.toJSONSchema(schema, {
    target: "draft-7",
    io: "input",
    unrepresentable: "any",
  });
  // A recursive schema refers to its own root, which is about to move.
  const relocated: Schema = JSON.parse(
    JSON.stringify(converted).replaceAll('"$ref":"#', () => `"$ref":"${createRef(name).$ref}`),
  );
  if (!relocated.properties) return { ...relocated, properties: {} };
  return { ...relocated, properties: relocated.properties as Properties, additionalProperties: false };
}

/** Gives explicit schemas to the `keys` that have custom zod checks. They keep their descriptions and defaults. */
export function overrideProperties(schema: Schema & { properties: Properties }, keys: Properties): typeof schema {
  const overrides = Object.entries(keys).map(([key, shape]): [string, Schema] => {
    const { description, default: fallback } = schema.properties[key] ?? {};
    return [key, { description, default: fallback, ...shape }];
  });
  return { ...schema, properties: { ...schema.properties, ...Object.fromEntries(overrides) } };
}
