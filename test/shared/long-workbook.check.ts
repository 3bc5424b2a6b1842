import { createZipArchiveSync, ZipEntry } from "node:zlib";
import { expect, test } from "vitest";
import { readTable, writeTemporaryFile } from "../../packages/sources/test/helpers.ts";

const ROW_COUNT = 1_000_000;
const WORKSHEET = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet";

test("a sheet of a million rows is read", async () => {
  const rows = Array.from({ length: ROW_COUNT }, (_, index) => {
    const row = index + 1;
    return `<row r="${row}"><c r="A${row}"><v>${index}.5</v></c><c r="B${row}"><v>7</v></c></row>`;
  });
  const entries = Object.entries({
    "xl/workbook.xml": '<workbook><sheets><sheet name="Events" sheetId="1" r:id="a"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Type="${WORKSHEET}" Target="a.xml"/></Relationships>`,
    "xl/a.xml": `<worksheet><sheetData>${rows.join("")}</sheetData></worksheet>`,
  }).map(([name, xml]) => ZipEntry.createSync(name, Buffer.from(xml)));
  const { c1 } = await readTable(writeTemporaryFile(Buffer.concat([...createZipArchiveSync(entries)]), "long.xlsx"));
  expect(c1).toHaveLength(ROW_COUNT);
  expect(c1.every((value, index) => value === index + 0.5)).toBe(true);
}, 300_000);
