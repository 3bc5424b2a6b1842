import { type PartKind, type Registry, z } from "@mixfit/core";
import { PART_KINDS } from "@mixfit/core/host";

export interface ComponentDescription {
  readonly kind: PartKind;
  readonly name: string;
  readonly description: string;
  readonly plugin: string;
  /** A JSON Schema for each option. */
  readonly options: Readonly<Record<string, z.core.JSONSchema.JSONSchema>>;
}

/** Every component of `registry`, with the JSON Schema of its options and slots. */
export function describeComponents(registry: Registry): ComponentDescription[] {
  return PART_KINDS.flatMap((kind) =>
    registry.list(kind).map(({ part, plugin }) => {
      const { properties } = z.toJSONSchema(part.options, { io: "input", unrepresentable: "any" });
      const slots = Object.entries(("uses" in part && part.uses) || {}).map(([slot, name]) => [
        slot,
        { description: `Any ${slot}, by name or with its options.`, default: name },
      ]);
      const options = { ...Object.fromEntries(slots), ...properties };
      return { kind, name: part.name, description: part.description, plugin: plugin.name, options };
    }),
  );
}
