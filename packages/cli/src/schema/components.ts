import { type Part, type Registry, type Slot, z } from "@mixfit/core";
import { createSamplingSchema, modelSelectionSchema } from "@mixfit/pipeline";
import { toJsonSchema, createRef, overrideProperties, type Properties, type Schema } from "./convert.ts";

export interface ComponentInfo extends Pick<Part<unknown, unknown>, "name" | "description" | "options"> {
  readonly uses?: Partial<Record<Slot, string>>;
}

const FEATURES: Schema = {
  description: "The features of this estimator alone, in place of the pipeline's.",
  anyOf: [{ type: "string" }, { type: "array", items: { type: ["string", "number"] }, minItems: 1 }],
};

const SELECT: Schema = { description: "Options to select on validation mixtures.", allOf: [createRef("select")] };

/** Any component of a kind; or, with no `use`, the options of the default one. */
export const createChoiceSchema = (kind: string, fallback: string): Schema => ({
  anyOf: [createRef(kind), createRef(`${kind}.${fallback}`)],
});

/** A definition for each component, and one for the choice among them: a bare name, or `use` with options. */
export function buildChoiceDefinitions(kind: string, components: readonly ComponentInfo[]): Properties {
  const definitions = components.map(({ name, description, options, uses = {} }): [string, Schema] => {
    const slots = Object.entries(uses).map(([slot, fallback]): [string, Schema] => {
      const annotations = { description: `Any ${slot}, by name or with its options.`, default: fallback };
      return [slot, { ...annotations, ...createChoiceSchema(slot, fallback) }];
    });
    const takesKey = (key: string): boolean => kind === "estimator" && !toJsonSchema(options, name).properties?.[key];
    const keys = {
      use: { const: name, description },
      ...Object.fromEntries(slots),
      ...(takesKey("features") && { features: FEATURES }),
      ...(takesKey("select") && { select: SELECT }),
    };
    const { required, ...schema } = overrideProperties(toJsonSchema(options, `${kind}.${name}`), keys);
    const otherRequired = required?.filter((key) => key !== "use");
    return [`${kind}.${name}`, { type: "object", ...schema, description, required: otherRequired }];
  });
  const withoutRequiredOptions = components.filter((_, index) => !definitions[index][1].required?.length);
  const choices = [
    ...withoutRequiredOptions.map(({ name, description }) => ({ const: name, description })),
    ...definitions.map(([name]): Schema => ({ type: "object", required: ["use"], allOf: [createRef(name)] })),
  ];
  return { [kind]: { anyOf: choices }, ...Object.fromEntries(definitions) };
}

/** The definitions of every component in `registry`, named `KIND.NAME`. */
export function buildComponentDefinitions(registry: Registry): Properties {
  const kinds = ["estimator", "projector", "fitter", "generator", "measure"] as const;
  const listComponents = (kind: (typeof kinds)[number]): ComponentInfo[] => registry.list(kind).map(({ part }) => part);
  const all = kinds.map((kind) => buildChoiceDefinitions(kind, listComponents(kind)));
  const protocols = registry.list("protocol").map(({ part }) => ({
    ...part,
    options: z.object({ ...(part.options as z.ZodObject).shape, ...createSamplingSchema(part).shape }),
  }));
  const select = overrideProperties(toJsonSchema(modelSelectionSchema, "select"), {
    measure: createRef("measure"),
    protocol: createChoiceSchema("protocol", "uniform"),
  });
  all.push(buildChoiceDefinitions("protocol", protocols), { select });
  const sources = registry.list("source").map(({ part: { name, options, description } }) => {
    return [`source.${name}`, { ...toJsonSchema(options, `source.${name}`), description }];
  });
  return Object.assign({}, ...all, Object.fromEntries(sources)) as Properties;
}

/** The options of every source, since they stand beside `file`, whose extension selects the source. */
export function collectSourceKeys(definitions: Properties): Properties {
  const options = Object.entries(definitions)
    .filter(([name]) => name.startsWith("source."))
    .flatMap(([, { properties }]) => Object.entries(properties as Properties));
  const byKey = Map.groupBy(options, ([key]) => key);
  return Object.fromEntries(
    byKey.entries().map(([key, all]) => {
      const distinct = [...new Map(all.map(([, schema]) => [JSON.stringify(schema), schema])).values()];
      return [key, distinct.length === 1 ? distinct[0] : { anyOf: distinct }];
    }),
  );
}
