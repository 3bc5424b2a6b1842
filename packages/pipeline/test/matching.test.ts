import { createRandom, splitIntoChunks } from "@mixfit/core";
import { describe, expect, test } from "vitest";
import { countRepeats, createOverlapReference } from "../src/input/duplicates/sample-overlap.ts";
import { KdTree } from "../src/input/matching/kd-tree.ts";
import { matchRows, UNMATCHED } from "../src/input/matching/match-rows.ts";
import { computeDistance, createPoints, createRowIndices, fitScaling } from "../src/input/matching/points.ts";
import { createRows, createSample, INDEPENDENT_TOYS, mapValues } from "./matching-toys.ts";

const random = createRandom(1);

test("the tree finds the nearest neighbours that a full scan finds, in two dimensions", () => {
  const { columns } = createSample(createRows(1000, 2, 1));
  const rows = createRowIndices(1000);
  const points = createPoints(columns, rows, fitScaling(columns, rows));
  const { distances } = new KdTree(points).findNeighbours(points, 1, { excludedUnits: rows });
  const findNearestDistance = (row) =>
    Math.min(...Array.from(rows, (other) => (other === row ? Infinity : computeDistance(points, row, points, other))));
  expect(rows.filter((row) => distances[row] === findNearestDistance(row)).length).toBeGreaterThan(995);
});

describe("matchRows", () => {
  const nominalRows = createRows(3000, 4, 2);
  const shuffleWithLoss = (rows) => random.shuffle(rows.filter(() => random.uniform() > 0.05));

  /** The fraction of `rows` that are matched with a row of their original's values. */
  function measureRecall(rows, originals = nominalRows, expectedMatches?) {
    const matches = matchRows(createSample(rows), createSample(originals), expectedMatches);
    const matched = matches.filter((row) => row !== UNMATCHED);
    expect(new Set(matched).size).toBe(matched.length);
    return (
      rows.filter(({ id }, row) => String(originals[matches[row]]?.values) === String(originals[id].values)).length /
      rows.length
    );
  }

  test.each([
    ["no change", (value) => value],
    ["a tiny factor on one column", (value, column) => (column === 0 ? value * 1.0002 : value)],
    ["noise on every column", (value) => value + 0.01 * random.normal()],
    ["a large shift of two columns", (value, column) => (column < 2 ? value + 0.5 : value)],
    ["large noise on all columns but one", (value, column) => (column > 0 ? value + 0.5 * random.normal() : value)],
    [
      "large noise on two columns and rounding",
      (value, column) => Number((value + (column < 2 ? 0.5 * random.normal() : 0)).toPrecision(5)),
    ],
    ["a monotonic change of every column", (value) => 0.3 + 1.1 * value + 0.02 * value ** 3],
  ])("pairs shuffled rows, with some lost, under %s", (_, transform) => {
    expect(measureRecall(mapValues(shuffleWithLoss(nominalRows), transform))).toBeGreaterThan(0.99);
  });

  test("pairs rows that each sample's cut selects differently, and no others", () => {
    const passesCut = ({ values }) => values[0] > 0;
    const varied = mapValues(shuffleWithLoss(nominalRows), (value, column) =>
      column === 0 ? value + 0.4 : value,
    ).filter(passesCut);
    const nominal = nominalRows.filter(passesCut);
    const expected = varied.map(({ id }) => nominal.findIndex((row) => row.id === id));
    expect([...matchRows(createSample(varied), createSample(nominal))]).toEqual(expected);
  });

  test("pairs rows of which only some changed", () => {
    const rows = shuffleWithLoss(nominalRows).map((row) =>
      row.id % 4 === 0 ? { ...row, values: row.values.with(1, row.values[1] + 1) } : row,
    );
    expect(measureRecall(rows)).toBe(1);
  });

  test("keeps the order of rows whose values alone are too noisy, and no order that is wrong", () => {
    const positions = Int32Array.from(nominalRows.keys());
    expect(
      measureRecall(
        mapValues(nominalRows, (value) => value + 0.3 * random.normal()),
        nominalRows,
        positions,
      ),
    ).toBeGreaterThan(0.99);
    const sorted = nominalRows
      .toSorted((a, b) => a.label - b.label || a.values[0] - b.values[0])
      .map((row, id) => ({ ...row, id }));
    const resorted = sorted.toSorted(
      (a, b) => a.label - b.label || Math.round(a.values[0]) - Math.round(b.values[0]) || a.values[1] - b.values[1],
    );
    expect(measureRecall(resorted, sorted, positions)).toBe(1);
  });

  test.each(INDEPENDENT_TOYS)("pairs the same events and no independent ones: %s", (_, generate) => {
    const originals = generate(1500, 3);
    const varied = mapValues(shuffleWithLoss(originals), (value, column) => (column === 0 ? value * 1.0002 : value));
    expect(measureRecall(varied, originals)).toBeGreaterThan(0.97);
    expect(new Set(matchRows(createSample(generate(1500, 4)), createSample(originals)))).toEqual(new Set([UNMATCHED]));
  });
});

describe("countRepeats", () => {
  function countRepeatedRows(trainingRows, mixtureRows) {
    const reference = createOverlapReference(createSample(trainingRows), createRandom(2));
    return countRepeats(
      reference,
      splitIntoChunks(createSample(mixtureRows), 1000),
      mixtureRows.length,
      createRandom(3),
    )?.count;
  }

  test.each([
    ["single precision", Math.fround],
    ["6 digits", (value) => Number(value.toPrecision(6))],
    ["3 digits", (value) => Number(value.toPrecision(3))],
    ["3 decimals", (value) => Number(value.toFixed(3))],
  ])("counts a shuffled subset in %s, alone or among other events", (_, round) => {
    for (const columnCount of [2, 10, 40]) {
      const training = createRows(2000, columnCount, 5);
      const copies = mapValues(random.shuffle(training.slice(0, 300)), round);
      for (const mixture of [copies, [...createRows(1500, columnCount, 6), ...copies]])
        expect(Math.abs(countRepeatedRows(training, mixture) / 300 - 1)).toBeLessThan(0.3);
    }
  });

  test.each([1, 2])("finds none where the training rows are a regular grid in %i dimensions", (dimension) => {
    const createGrid = (sideCount) =>
      Array.from({ length: sideCount ** dimension }, (_, id) => ({
        label: id % 2,
        values: [id % sideCount, Math.floor(id / sideCount)]
          .slice(0, dimension)
          .map((index) => (index + 0.5) / sideCount),
      }));
    const [grid, otherGrid] = (dimension === 1 ? [2000, 1234] : [50, 37]).map(createGrid);
    expect(countRepeatedRows(grid, mapValues(grid, random.uniform))).toBeUndefined();
    expect(countRepeatedRows(grid, otherGrid)).toBeUndefined();
    expect(countRepeatedRows(grid, grid)).toBeGreaterThan(0.99 * grid.length);
  });

  test("extrapolates from subsamples of large samples", () => {
    const training = createRows(60_000, 3, 7);
    const mixture = mapValues(training.slice(30_000), (value) => Number(value.toFixed(3)));
    expect(Math.abs(countRepeatedRows(training, mixture) / 30_000 - 1)).toBeLessThan(0.1);
  });

  test.each(INDEPENDENT_TOYS)("finds none in an independent mixture: %s", (_, generate) => {
    const mixture = generate(6000, 9);
    const mixtures = [
      mixture,
      mixture.slice(0, 100),
      mixture.filter(({ label }) => label === 1),
      mixture.filter(({ values }) => Math.abs(values[0]) < 0.2),
    ];
    for (const training of [generate(100, 8), generate(2000, 8)])
      for (const rows of mixtures.filter(({ length }) => length > 0))
        expect(countRepeatedRows(training, rows)).toBeUndefined();
  });
});
