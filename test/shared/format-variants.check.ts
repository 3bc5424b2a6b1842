import { join } from "node:path";
import { expect, test } from "vitest";
import { readColumns, readTable, openTable } from "../../packages/sources/test/helpers.ts";
import { SHARED } from "../support/cli.ts";

const FORMATS = join(SHARED, "data/formats");

test("a big-endian Arrow file is refused", async () => {
  await expect(openTable(join(FORMATS, "big-endian.arrow"))).rejects.toThrow("big-endian Arrow is not supported");
});

test("split-class members and leaf lists are named parent.member", async () => {
  const table = await openTable(join(FORMATS, "root/uproot-issue-513.root"), { tree: "TrkAnaNeg/trkana" });
  const names = table.columns.map(({ name }) => name);
  expect(new Set(names).size).toBe(names.length);
  expect(names).toEqual(expect.arrayContaining(["demcent._time", "demcxit._time", "crvinfomc._time"]));
  const [eventIds] = await readColumns(table, { numbers: ["evtinfo.eventid"] });
  expect(eventIds.slice(0, 4)).toEqual([2, 4, 5, 8]);
});

test("a tree is read without streamer info for its leaves", async () => {
  const rows = [0, 1, 2, 3, 4];
  expect(await readTable(join(FORMATS, "root/uproot-issue413.root"))).toMatchObject({
    "ArrF64[0]": rows,
    I32: rows,
    F64: rows,
    N: rows,
    Str: rows.map((row) => `evt-${row}`),
  });
});
