import { type Counts, InputError, type KeyPath, quote, sum, type Template, z } from "@mixfit/core";
import { validate } from "@mixfit/core/host";
import {
  createRawTemplate,
  isUnweighted,
  listExactTemplates,
  type RawHistogram,
  resolveTemplate,
  templateSchema,
  validateContents,
  type VarianceOptions,
} from "./counts.ts";

/** Which varied templates to read. */
export interface VariedTemplateRequest {
  readonly classes: readonly string[];
  /** A weighted template that comes without variances takes those of the nominal one. */
  readonly inheritsVariances?: boolean;
}

/** Checks a varied copy of the template `nominal`. */
export function resolveVariedTemplate(
  histogram: RawHistogram,
  nominal: Template,
  { exact }: VarianceOptions,
  { inheritsVariances }: VariedTemplateRequest,
): Template {
  const { name } = nominal;
  const binCount = nominal.sumw.length;
  validateContents(histogram, binCount);
  const isExact = listExactTemplates([name], exact).includes(name);
  if (!inheritsVariances || histogram.sumw2 || isUnweighted(histogram))
    return resolveTemplate({ ...histogram, name }, binCount, isExact);
  const scale = sum(histogram.sumw) / sum(nominal.sumw);
  const sumw2 = nominal.sumw2.map((variance) => variance * scale ** 2);
  return resolveTemplate({ ...histogram, name, sumw2 }, binCount, isExact);
}

const variedCountsSchema = z.strictObject(
  { templates: z.array(templateSchema).min(1) },
  {
    error: ({ code }) =>
      code === "invalid_type"
        ? 'Beside histograms in JSON or in arrays, give { "templates": […] }. Further files go with a table.'
        : undefined,
  },
);

/** Checks varied templates that are given as arrays. Those without a name are in the order of the nominal ones. */
export function resolveVariedCounts(
  input: unknown,
  path: KeyPath,
  { templates: nominal }: Counts,
  options: VarianceOptions,
  request: VariedTemplateRequest,
): Template[] {
  const { templates } = validate(variedCountsSchema, input, path);
  const names = templates.map(({ name }, index) => name ?? nominal.at(index)?.name);
  return request.classes.map((name) => {
    const index = names.indexOf(name);
    if (index < 0) throw new InputError(`Add a template for the class ${quote(name)}.`, [...path, "templates"]);
    const histogram = createRawTemplate({ ...templates[index], name }, [...path, "templates", index]);
    return resolveVariedTemplate(
      histogram,
      nominal.find((template) => template.name === name)!,
      options,
      request,
    );
  });
}
