import { createRandom } from "@mixfit/core";

/** Rows of two normal classes that differ in their first two columns, with `transform` applied to each value. */
export function createRows(rowCount, columnCount, seed, transform = (value, _column) => value, separation = 1) {
  const random = createRandom(seed, "matching toys");
  return Array.from({ length: rowCount }, (_, id) => {
    const label = Number(random.uniform() < 0.4);
    const values = Array.from({ length: columnCount }, (_value, column) =>
      transform(random.normal() + (column < 2 ? separation * label : 0), column),
    );
    return { id, label, values };
  });
}

export function mapValues(rows, transform) {
  return rows.map((row) => ({ ...row, values: row.values.map(transform) }));
}

export function createSample(rows) {
  return {
    size: rows.length,
    classes: ["a", "b"],
    features: rows[0].values.map((_, column) => `x${column}`),
    labels: Uint16Array.from(rows, ({ label }) => label),
    columns: rows[0].values.map((_, column) => Float64Array.from(rows, ({ values }) => values[column])),
    ...("group" in rows[0] && { groups: Uint32Array.from(rows, ({ group }) => group) }),
  };
}

const createRounder = (step) => (value) => step * Math.round(value / step);

/** Generators of independent rows, many of which are equal or close by chance. */
export const INDEPENDENT_TOYS = Object.entries({
  "one column": (count, seed) => createRows(count, 1, seed, undefined, 12),
  "ten columns": (count, seed) => createRows(count, 10, seed),
  "forty columns": (count, seed) => createRows(count, 40, seed),
  "few integers": (count, seed) => createRows(count, 2, seed, Math.round),
  "many integers": (count, seed) => createRows(count, 6, seed, Math.round),
  "integers in separate classes": (count, seed) => createRows(count, 6, seed, Math.round, 8),
  "coarse bins": (count, seed) => createRows(count, 2, seed, createRounder(0.1)),
  "fine bins": (count, seed) => createRows(count, 2, seed, createRounder(0.01)),
  bits: (count, seed) => createRows(count, 14, seed, (value) => Number(value > 0.5)),
  "zeros and missing values": (count, seed) =>
    createRows(count, 3, seed, (value, column) => (value > 0 ? value : column === 0 ? Number.NaN : 0)),
  "long tails": (count, seed) => createRows(count, 3, seed, (value) => Math.exp(3 * value)),
  "linear combinations of integers": (count, seed) =>
    mapValues(createRows(count, 5, seed, Math.round), (_, column, values) =>
      values.reduce((total, value, index) => total + value * Math.sin((1 + column) * (2 + index) ** 2), 0),
    ),
});
