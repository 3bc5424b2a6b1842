import type { Plane } from "@mixfit/core";
import { createAxis, createBinFinder, subsampleRows } from "./axes.ts";
import { type Events, fillTemplates } from "./histograms.ts";

/** A plot has a panel for each class. */
export const MAX_PLANE_CLASSES = 32;

export interface Coordinate {
  readonly title: string;
  readonly getValue: (row: number) => number;
}

/** Each class's normalised two-dimensional histogram, or `undefined` above `MAX_PLANE_CLASSES`. */
export function buildPlane(events: Events, xCoordinate: Coordinate, yCoordinate: Coordinate): Plane | undefined {
  const { size, classes } = events;
  if (classes.length > MAX_PLANE_CLASSES) return undefined;
  const bins = Math.max(10, Math.min(28, Math.round(Math.sqrt(size / classes.length) / 2)));
  const [x, y] = [xCoordinate, yCoordinate].map(({ title, getValue }) =>
    createAxis(title, subsampleRows(size).map(getValue), bins),
  );
  const [findColumn, findRow] = [x, y].map(createBinFinder);
  const cellCount = x.bins * y.bins;
  const { shapes } = fillTemplates(events, cellCount + 1, (event) => {
    const [column, row] = [findColumn(xCoordinate.getValue(event)), findRow(yCoordinate.getValue(event))];
    return column === x.bins || row === y.bins ? cellCount : row * x.bins + column;
  });
  // An event with a missing value is in the extra last bin, which is dropped.
  return { x, y, shapes: shapes.map((shape) => shape.slice(0, cellCount)) };
}
