export type Point = readonly [x: number, y: number];

/** The corners, anticlockwise from (`left`, `low`). */
export const createRectangle = (left: number, right: number, low: number, high: number): Point[] => [
  [left, low],
  [right, low],
  [right, high],
  [left, high],
];

/** The outline of a histogram, down to `floor` at both ends. */
export const createStepOutline = (edges: readonly number[], heights: readonly number[], floor: number = 0): Point[] =>
  edges.flatMap((edge, index): Point[] => [
    [edge, heights[index - 1] ?? floor],
    [edge, heights[index] ?? floor],
  ]);

/** The `bins` + 1 edges of equal bins from `low` to `high`. */
export const createUniformEdges = (low: number, high: number, bins: number): number[] =>
  Array.from({ length: bins + 1 }, (_, index) => low + ((high - low) * index) / bins);
