import type { Random } from "../contracts/context.ts";
import type { LabelledSample, Mixture } from "../contracts/sample.ts";
import { createChunks, takeRows } from "../data/samples.ts";

const CLASSES = ["alpha", "beta", "gamma"];
const FEATURES = ["x", "y", "z"];

/** Labelled events, with the feature that separates each class. */
export interface Toy extends LabelledSample {
  readonly markers: Readonly<Record<string, string>>;
}

/** Normal classes of unit width, one for each fraction. Each has its mean at `shift` along a feature of its own. */
export function drawToy(fractions: readonly number[], size: number, shift: number, random: Random): Toy {
  const classes = CLASSES.slice(0, fractions.length);
  const labels = Uint16Array.from({ length: size }, () => random.pick(fractions));
  const columns = FEATURES.map((_, axis) =>
    Float64Array.from(labels, (label) => random.normal() + (label === axis ? shift : 0)),
  );
  const markers = Object.fromEntries(classes.map((name, index) => [name, FEATURES[index]]));
  return { size, features: [...FEATURES], columns, classes, labels, markers };
}

export const listRows = ({ size }: Toy): number[] => Array.from({ length: size }, (_, row) => row);

export const takeToyRows = (toy: Toy, rows: readonly number[]): Toy => ({
  ...toy,
  ...takeRows(toy, Uint32Array.from(rows)),
});

/** Sorted by class and then by value: the worst order for code that assumes a random one. */
export function sortEvents(toy: Toy): Toy {
  const { labels, columns } = toy;
  return takeToyRows(
    toy,
    listRows(toy).toSorted((a, b) => labels[a] - labels[b] || columns[0][a] - columns[0][b]),
  );
}

/** The same events under other class names, whose order is the reverse. */
export function renameClasses(toy: Toy): Toy {
  const classes = ["10", "2", "é b"].slice(0, toy.classes.length);
  const markers = Object.fromEntries(
    toy.classes.toReversed().map((oldName, index) => [classes[index], toy.markers[oldName]]),
  );
  return { ...toy, classes, markers, labels: toy.labels.map((label) => classes.length - 1 - label) };
}

/** Adds integer weights that change both the classes' shapes and their fractions. */
export function addWeights(toy: Toy, shift: number): Toy {
  return { ...toy, weights: toy.columns[0].map((value) => (value > shift / 2 ? 4 : value > 0 ? 2 : 1)) };
}

/** Each event as many times as its weight says. Its copies form a group, so they count as the one event that they are. */
export function expandWeights({ weights, ...toy }: Toy): Toy {
  const rows = listRows(toy).flatMap((row) => Array.from({ length: weights![row] }, () => row));
  return { ...takeToyRows(toy, rows), groups: Uint32Array.from(rows) };
}

/** Views of the events without their labels, `chunkSize` at a time. */
export function toMixture({ size, features, columns, weights, groups }: Toy, chunkSize: number = size): Mixture {
  const chunks = Array.from({ length: Math.ceil(size / chunkSize) }, (_, index) => {
    const [start, end] = [index * chunkSize, Math.min(size, (index + 1) * chunkSize)];
    return {
      size: end - start,
      features,
      columns: columns.map((column) => column.subarray(start, end)),
      weights: weights?.subarray(start, end),
      groups: groups?.subarray(start, end),
    };
  });
  return createChunks(...chunks);
}
