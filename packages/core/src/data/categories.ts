import type { Categories, Sample } from "../contracts/sample.ts";
import { allocateArray } from "./samples.ts";

/** The name of the code that rare and unseen values share. */
export const OTHER_CATEGORY = "(other)";

/** The categories of the sample's own features, or undefined if all of those are numeric. */
export function getCategories({ features, categories }: Sample): Categories | undefined {
  const entries = [...(categories ?? [])].filter(([feature]) => features.includes(feature));
  return entries.length > 0 ? new Map(entries) : undefined;
}

const listIndicatorNames = (feature: string, values: readonly string[]): string[] =>
  [...values, OTHER_CATEGORY].map((value) => `${feature}=${value}`);

/** Replaces each feature in `categories` by a column of 0 and 1 for each of its codes. A missing value has 0 in all. */
export function encodeOneHot<Events extends Sample>(sample: Events, categories: Categories): Events {
  const { categories: _categories, ...rest } = sample;
  const features = sample.features.flatMap((feature) =>
    categories.has(feature) ? listIndicatorNames(feature, categories.get(feature)!) : feature,
  );
  let columns: Float64Array[] | undefined;
  const encodeColumn = (codes: Float64Array, index: number): Float64Array[] => {
    const values = categories.get(sample.features[index]);
    if (!values) return [codes];
    const indicators = Array.from({ length: values.length + 1 }, () => allocateArray(Float64Array, codes.length));
    for (let row = 0; row < codes.length; row++) if (codes[row] >= 0) indicators[codes[row]][row] = 1;
    return indicators;
  };
  return {
    ...rest,
    features,
    // Most estimators pass their sample on to a projector, and never read it.
    get columns() {
      return (columns ??= sample.columns.flatMap(encodeColumn));
    },
  } as unknown as Events;
}

/** Adds the codes of each feature in `categories` that `sample` has only as the columns of `encodeOneHot`. */
export function decodeOneHot(sample: Sample, categories: Categories): Sample {
  const absent = [...categories].filter(([feature]) => !sample.features.includes(feature));
  const decoded = absent.map(([feature, values]) => {
    const codes = new Float64Array(sample.size).fill(Number.NaN);
    for (const [code, name] of listIndicatorNames(feature, values).entries()) {
      const indicator = sample.columns[sample.features.indexOf(name)];
      for (let row = 0; row < codes.length; row++) if (indicator[row] === 1) codes[row] = code;
    }
    return codes;
  });
  const features = [...sample.features, ...absent.map(([feature]) => feature)];
  return { ...sample, features, columns: [...sample.columns, ...decoded] };
}

/**
 * The codes of the feature at `column` that need an indicator, each with its proportion of the events; undefined for a
 * numeric feature. A code that no event has, or that the others imply, needs none.
 */
export function listIndicatorCodes(sample: Sample, column: number): { code: number; proportion: number }[] | undefined {
  const values = sample.categories?.get(sample.features[column]);
  if (!values) return undefined;
  const [codes, counts] = [sample.columns[column], new Uint32Array(values.length + 1)];
  for (let row = 0; row < codes.length; row++) if (codes[row] >= 0) counts[codes[row]]++;
  const present = Array.from(counts, (count, code) => ({ code, proportion: count / codes.length })).filter(
    ({ proportion }) => proportion > 0,
  );
  return present.length <= 2 ? present.slice(1) : present;
}
