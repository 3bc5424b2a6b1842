import {
  classSchema,
  closureSchema,
  mixtureSchema,
  pipelineSchema,
  trainingSchema,
  variationSchema,
} from "@mixfit/pipeline";
import type { Registry, z } from "@mixfit/core";
import { studySchema } from "@mixfit/study";
import {
  toJsonSchema,
  createMapSchema,
  createRef,
  overrideProperties,
  type Properties,
  type Schema,
} from "./convert.ts";
import { createChoiceSchema, buildComponentDefinitions, collectSourceKeys } from "./components.ts";

export type DocumentKind = "pipeline" | "study";

const TEXT: Schema = { type: "string" };
const NUMBER: Schema = { type: "number" };
const allowList = (item: Schema): Schema => ({ anyOf: [item, { type: "array", items: item }] });
const allowFileShorthand = (...names: string[]): Schema => ({ anyOf: [allowList(TEXT), ...names.map(createRef)] });

const SHARED_KEYS: Properties = {
  plugins: { type: "array", items: TEXT },
  derive: createMapSchema({ anyOf: [TEXT, NUMBER] }),
  estimators: {
    ...createMapSchema(createChoiceSchema("estimator", "projection")),
    minProperties: 1,
    default: { "nn-projection": "nn-projection" },
  },
};

function buildOriginDefinitions(registry: Registry, components: Properties): Properties {
  const buildOriginSchema = (schema: z.ZodType, name: string, keys: Properties = {}): Schema => {
    const { properties, ...rest } = overrideProperties(toJsonSchema(schema, name), {
      generate: createRef("generator"),
      format: { enum: registry.list("source").map(({ part }) => part.name) },
      missing: allowList(NUMBER),
      ...keys,
    });
    // Arrays in memory are for code alone.
    const { data: _data, ...written } = properties;
    return { ...rest, properties: { ...collectSourceKeys(components), ...written } };
  };
  return {
    class: buildOriginSchema(classSchema, "class"),
    training: buildOriginSchema(trainingSchema, "training", { classes: createMapSchema(allowFileShorthand("class")) }),
    dataSet: buildOriginSchema(trainingSchema, "dataSet", {
      classes: createMapSchema(allowFileShorthand("class")),
      test: { description: "A fixed test sample, as the keys that change.", ...allowFileShorthand("training") },
      samples: {
        description: "Pre-drawn mixtures, a file for each. `fractions` names the table of their true fractions.",
        anyOf: [allowList(TEXT), buildOriginSchema(mixtureSchema.omit({ by: true }), "samples", { fractions: TEXT })],
      },
    }),
    variation: buildOriginSchema(variationSchema, "variation", {
      classes: createMapSchema(allowFileShorthand("class")),
    }),
    mixture: buildOriginSchema(mixtureSchema, "mixture"),
    closure: toJsonSchema(closureSchema, "closure"),
  };
}

function buildPipelineDefinitions(): Properties {
  const keys = {
    ...SHARED_KEYS,
    training: { description: "The labelled events.", allOf: [createRef("training")] },
    variations: createMapSchema(allowFileShorthand("variation")),
    mixture: {
      description: "The events whose fractions you want, or a closure test.",
      ...allowFileShorthand("mixture", "closure"),
    },
  };
  return { pipeline: overrideProperties(toJsonSchema(pipelineSchema, "pipeline"), keys) };
}

function buildStudyDefinitions(): Properties {
  const keys = {
    ...SHARED_KEYS,
    data: { anyOf: [createRef("dataSet"), createMapSchema(createRef("dataSet"))] },
    measures: allowList(createRef("measure")),
    protocol: createChoiceSchema("protocol", "uniform"),
    sweep: createMapSchema({ type: "array", minItems: 1 }),
  };
  return { study: overrideProperties(toJsonSchema(studySchema, "study"), keys) };
}

/** The JSON Schema of a pipeline or a study file, in draft 7, which editors know best. */
export function buildDocumentSchema(kind: DocumentKind, registry: Registry): Schema {
  const components = buildComponentDefinitions(registry);
  const { [kind]: root, ...nested } = kind === "study" ? buildStudyDefinitions() : buildPipelineDefinitions();
  const definitions = { ...nested, ...buildOriginDefinitions(registry, components), ...components };
  return { $schema: "http://json-schema.org/draft-07/schema#", title: `A mixfit ${kind}`, ...root, definitions };
}
