import { z } from "zod";
import { isRecord } from "./validate.ts";

type NamedValues<Value extends z.ZodType> = z.ZodType<Record<string, z.output<Value>>, Record<string, z.input<Value>>>;

/** The schema of a record whose keys are users' names. Unlike `z.record`, it keeps the key "__proto__". */
export function createNamedValuesSchema<Value extends z.ZodType>(
  value: Value,
  name: z.ZodString = z.string(),
): NamedValues<Value> {
  const toMap = (input: unknown): unknown =>
    isRecord(input) && !(input instanceof Map) ? new Map(Object.entries(input)) : input;
  const record = z.custom().meta({
    type: "object",
    propertyNames: { type: "string" },
    // A getter, so that start-up does not pay for the conversion.
    get additionalProperties() {
      const { $schema: _dialect, ...schema } = z.toJSONSchema(value, { io: "input", unrepresentable: "any" });
      return schema;
    },
  });
  return record
    .transform(toMap)
    .pipe(z.map(name, value))
    .transform((entries) => Object.fromEntries(entries)) as NamedValues<Value>;
}
