import type { EventCounts, SelectionReport } from "@mixfit/core";

const formatCounts = ({ events, outside, cut, kept, undecided }: EventCounts): string[] =>
  [events, outside, cut, kept, undecided].map((count) => count.toLocaleString("en"));

/** What the cuts and slices did with each class and with the mixture, under a row of headings. */
export const createSelectionRows = ({ training, mixture }: SelectionReport, classes: readonly string[]): string[][] => [
  ["sample", "events", "in no slice", "cut", "kept", "of which undecided", "efficiency"],
  ...training.map((counts, k) => [classes[k], ...formatCounts(counts), counts.efficiency.toFixed(4)]),
  ...(mixture ? [["(mixture)", ...formatCounts(mixture), ""]] : []),
];
