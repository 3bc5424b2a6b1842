import { createRandom } from "@mixfit/core";
import { describe, expect, test } from "vitest";
import { groupDuplicates } from "../src/input/duplicates/group-duplicates.ts";
import { createRows, createSample, INDEPENDENT_TOYS, mapValues } from "./matching-toys.ts";

const findGroups = (rows) => groupDuplicates(createSample(rows), createRandom(1));
const selectRows = (rows, fraction) => rows.filter(({ id, label }) => label === 1 && id % 100 < 100 * fraction);

/** The fraction of `copies` that share a group with their originals, and the number of groups over that of events. */
function measureGrouping(originals, copies) {
  const groups = findGroups([...originals, ...copies]);
  const foundCount = copies.filter(({ id }, index) => groups[originals.length + index] === groups[id]).length;
  return { recall: foundCount / copies.length, groupRatio: new Set(groups).size / originals.length };
}

test.each(INDEPENDENT_TOYS)("independent rows get no groups: %s", (_, generate) => {
  for (const rowCount of [40, 400, 4000]) expect(findGroups(generate(rowCount, rowCount))).toBeUndefined();
});

describe("copies share a group with their originals", () => {
  const originals = createRows(1500, 6, 1);
  const random = createRandom(2);
  const addJitter = (value) => value + 0.005 * random.normal();
  const minority = selectRows(originals, 1);
  const oversampled = Array.from({ length: 1200 }, () => minority[random.integer(minority.length)]);

  test.each([
    ["five rows", minority.slice(0, 5)],
    ["30% of one class", selectRows(originals, 0.3)],
    ["a file that was appended twice", originals],
    ["oversampling", oversampled],
    ["one row 200 times", Array.from({ length: 200 }, () => minority[0])],
    ["single precision", mapValues(selectRows(originals, 0.3), Math.fround)],
    ["three digits", mapValues(selectRows(originals, 0.3), (value) => Number(value.toPrecision(3)))],
    ["oversampling with jitter", mapValues(oversampled, addJitter)],
    [
      "30 rows 40 times with jitter",
      mapValues(
        oversampled.map((_, index) => minority[index % 30]),
        addJitter,
      ),
    ],
    ["the same events in both classes", originals.map((row) => ({ ...row, label: 1 - row.label }))],
  ])("%s", (_, copies) => {
    const { recall, groupRatio } = measureGrouping(originals, copies);
    expect(recall).toBeGreaterThan(0.99);
    expect(Math.abs(groupRatio - 1)).toBeLessThan(0.02);
  });

  test("in a sample that is first subsampled", () => {
    const rows = createRows(40_000, 3, 3);
    expect(measureGrouping(rows, selectRows(rows, 0.05))).toEqual({ recall: 1, groupRatio: 1 });
  });
});

test("among rows that also repeat by chance, the groups are as many as the events", () => {
  const originals = createRows(3000, 6, 4, Math.round);
  const copies = [1, 2].flatMap(() => selectRows(originals, 0.5));
  const minorityCount = selectRows(originals, 1).length;
  const { groupRatio } = measureGrouping(originals, copies);
  expect(Math.abs(groupRatio - 1) * originals.length).toBeLessThan(0.1 * minorityCount);
});

test("jittered copies are found also where events are nearly as dense as the jitter", () => {
  const [originals, random] = [createRows(1500, 2, 7), createRandom(8)];
  const copies = mapValues(
    [1, 2].flatMap(() => selectRows(originals, 1)),
    (value) => value + 0.01 * random.normal(),
  );
  const { recall, groupRatio } = measureGrouping(originals, copies);
  expect(recall).toBeGreaterThan(0.9);
  expect(Math.abs(groupRatio - 1)).toBeLessThan(0.1);
});

test("a row of zeros that one class has often stays many events, beside real copies", () => {
  const originals = createRows(1500, 4, 5).map((row) =>
    row.label === 0 && row.id % 4 === 0 ? { ...row, values: [0, 0, 0, 0] } : row,
  );
  const { recall, groupRatio } = measureGrouping(originals, selectRows(originals, 0.3));
  expect([recall, groupRatio]).toEqual([1, 1]);
});

describe("with the user's groups", () => {
  const rows = createRows(1500, 4, 6);

  test("groups that already hold the copies stay as they are", () => {
    const grouped = mapValues(rows, Math.round).map((row) => ({ ...row, group: row.id }));
    expect(findGroups([...grouped, ...selectRows(grouped, 0.5)])).toBeUndefined();
  });

  test("a copy under a new id joins its original's whole group", () => {
    const grouped = rows.map((row) => ({ ...row, group: Math.floor(row.id / 3) }));
    const copies = selectRows(grouped, 0.3).map((row, index) => ({ ...row, group: 500 + index }));
    expect([...findGroups([...grouped, ...copies])]).toEqual(
      [...grouped, ...copies].map(({ id }) => Math.floor(id / 3)),
    );
  });

  test("copies in other groups do not chain all groups into one", () => {
    const grouped = rows.map((row) => ({ ...row, group: row.id % 30 }));
    const copies = selectRows(grouped, 0.3).map((row, index) => ({ ...row, group: index % 30 }));
    const { recall, groupRatio } = measureGrouping(grouped, copies);
    expect(recall).toBe(1);
    expect(groupRatio * grouped.length).toBeGreaterThanOrEqual(15);
  });
});
