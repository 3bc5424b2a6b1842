import type { Context, Table } from "@mixfit/core";
import { fillNormals } from "./normals.ts";
import type { GaussiansOptions } from "./options.ts";
import { createDistributions, resolveProportions, type NormalDistribution } from "./population.ts";
import { createGeneratedTable } from "./table.ts";

/** Turns standard normal columns into each event's class, last column first so that it works in place. */
function transformNormals(
  columns: readonly Float64Array[],
  labels: Uint32Array,
  distributions: readonly NormalDistribution[],
): void {
  for (let target = columns.length - 1; target >= 0; target--) {
    const values = columns[target];
    const means = Float64Array.from(distributions, ({ mean }) => mean[target]);
    const scales = Float64Array.from(distributions, ({ factor }) => factor[target][target]);
    for (let i = 0; i < labels.length; i++) values[i] = means[labels[i]] + scales[labels[i]] * values[i];
    for (let other = 0; other < target; other++) {
      if (distributions.every(({ factor }) => factor[target][other] === 0)) continue;
      const loadings = Float64Array.from(distributions, ({ factor }) => factor[target][other]);
      const normals = columns[other];
      for (let i = 0; i < labels.length; i++) values[i] += loadings[labels[i]] * normals[i];
    }
  }
}

export async function generate({ events, fractions, classes }: GaussiansOptions, context: Context): Promise<Table> {
  const population = await createDistributions(classes);
  const [names, distributions] = [[...population.keys()], [...population.values()]];
  return createGeneratedTable({
    events,
    features: distributions[0].mean.map((_, index) => `x${index + 1}`),
    classes: names,
    proportions: resolveProportions(fractions, names),
    createRandomStream: () => context.random("gaussians"),
    fillColumns(columns, labels, random): void {
      for (const column of columns) fillNormals(column, random);
      transformNormals(columns, labels, distributions);
    },
  });
}
