import { gzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readColumns, readTable, openTable, writeTemporaryFile } from "./helpers.ts";

const CLEAN = "x,y,kind\n1.5,-2,p\n0.25,300,Fe\n4.5,5,p\n";
const BODY = CLEAN.slice(CLEAN.indexOf("\n") + 1);
const EVENTS = { x: [1.5, 0.25, 4.5], y: [-2, 300, 5], kind: ["p", "Fe", "p"] };
const alignWithSpaces = (text) => text.replaceAll(",", "   ");

test.each(
  Object.entries({
    clean: CLEAN,
    "no last line end": CLEAN.trim(),
    "Windows line ends": CLEAN.replaceAll("\n", "\r\n"),
    "old Mac line ends": CLEAN.replaceAll("\n", "\r"),
    "mixed line ends": "x,y,kind\r\n1.5,-2,p\n0.25,300,Fe\r4.5,5,p\r\n",
    "a byte-order mark": `\ufeff${CLEAN}`,
    "UTF-16": Buffer.from(`\ufeff${CLEAN}`, "utf16le"),
    "big-endian UTF-16": Buffer.from(`\ufeff${CLEAN}`, "utf16le").swap16(),
    gzip: gzipSync(CLEAN),
    tabs: CLEAN.replaceAll(",", "\t"),
    "runs of tabs": `x\ty\tkind\n${BODY.replaceAll(",", "\t\t")}`,
    bars: CLEAN.replaceAll(",", " | "),
    "aligned spaces": alignWithSpaces(CLEAN).replaceAll("\n", " \n  "),
    "remarks after aligned rows": alignWithSpaces(CLEAN).replace("Fe", "Fe # heavy"),
    "decimal commas": CLEAN.replaceAll(",", ";").replaceAll(".", ","),
    "aligned decimal commas": alignWithSpaces(CLEAN).replaceAll(".", ","),
    "quoted decimal commas": CLEAN.replaceAll(/(\d)\.(\d+)/g, '"$1,$2"'),
    "quotes and padding": CLEAN.replaceAll(/[^,\n]+/g, ' "$&" '),
    "Fortran exponents": CLEAN.replace("300", "0.3D+03").replace("0.25", "+25d-2"),
    "a typeset minus": CLEAN.replace("-", "−"),
    titles: `Run 7\nExported,2024\n\n${CLEAN}`,
    "padded titles": `Run 7,,\n,,\n${CLEAN}`,
    "titles over aligned rows": `A fine title\n12 runs\n${alignWithSpaces(CLEAN)}`,
    "a separator line": `sep=;\n${CLEAN.replaceAll(",", ";")}`,
    "a row of units": `x,y,kind\ncm,GeV,\n${BODY}`,
    comments: `# it's "made up\n${CLEAN.replace("0.25", "# 7,8,p\n0.25")}# end\n`,
    "names in a comment": `# Version 2 data\n# x y kind\n# [m] [s] [1]\n${alignWithSpaces(BODY)}`,
    "blank rows": CLEAN.replaceAll("\n", "\n\n  \n,,\n"),
    "a delimiter ending each line": CLEAN.replaceAll("\n", ",\n"),
    "a delimiter ending each row": `x,y,kind\n${BODY.replaceAll("\n", ",\n")}`,
  }),
)("a table with %s reads as the clean one", async (_, content) => {
  expect(await readTable(writeTemporaryFile(content))).toEqual(EVENTS);
});

test.each([
  ["1,2,g\n3,4,h\n5,7,g\n", {}, { c1: [1, 3, 5], c2: [2, 4, 7], c3: ["g", "h", "g"] }],
  ["1.5\n2\n", {}, { c1: [1.5, 2] }],
  ["x\n1.5\nNA\n\n2\n", {}, { x: [1.5, NaN, NaN, 2] }],
  [",2,g\n3,,h\n5,7,\n", {}, { c1: [NaN, 3, 5], c2: [2, NaN, 7], c3: ["g", "h", ""] }],
  ["x,y\n,2\nNaN,NA\n#N/A,3\n4,-inf\n", {}, { x: [NaN, NaN, NaN, 4], y: [2, NaN, 3, -Infinity] }],
  ['x,kind\n1,NA\n2,"NA"\n3,Na\n4,e\u0301\n', {}, { x: [1, 2, 3, 4], kind: ["", "NA", "Na", "é"] }],
  [",x\n0,1.5\n1,2.5\n", {}, { "": [0, 1], x: [1.5, 2.5] }],
  [",0,1\n0,1.5,2\n1,2.5,3\n", {}, { "": [0, 1], 0: [1.5, 2.5], 1: [2, 3] }],
  ['"x" "y"\n"1" 5 6\n"2" 7 8\n"3" 9 1\n', {}, { "": [1, 2, 3], x: [5, 7, 9], y: [6, 8, 1] }],
  ["E [GeV] n\n1.5 2\n2.5 3\n", {}, { "E [GeV]": [1.5, 2.5], n: [2, 3] }],
  ["x;ok\n1.234,5;True\n2,5;False\n", {}, { x: [1234.5, 2.5], ok: [1, 0] }],
  ["x;y\n1,234;1\n", { decimal: "," }, { x: [1.234], y: [1] }],
  ["x;y\n1,234;1\n", { decimal: "." }, { x: [1234], y: [1] }],
  ["0,1\n0.5,0.25\n", { header: true }, { 0: [0.5], 1: [0.25] }],
  ["0,1\n0.5,0.25\n", { header: false }, { c1: [0, 0.5], c2: [1, 0.25] }],
  ["a,b\nc,d\n", { header: false }, { c1: ["a", "c"], c2: ["b", "d"] }],
  ["2\n1:2\n3:4\n", { skip: 1, delimiter: ":" }, { c1: [1, 3], c2: [2, 4] }],
  ["id,x\n#1,5\nb,6\n", { comments: false }, { id: ["#1", "b"], x: [5, 6] }],
  [",,g\n1,2,h\n", {}, { c1: [NaN, 1], c2: [NaN, 2], c3: ["g", "h"] }],
  ["x,y\n,\n1,\n,2\n\n", {}, { x: [NaN, 1, NaN], y: [NaN, NaN, 2] }],
  ["x,y\n1,2\n,\n", { emptyRows: "keep" }, { x: [1, NaN], y: [2, NaN] }],
  ['x,n\n"1,234.5","8,281"\n', {}, { x: [1234.5], n: [8281] }],
  ["xmax\n712,5\n698\n", { delimiter: ";" }, { xmax: [712.5, 698] }],
  ["x, kind\n33, p\n8, p\n", {}, { x: [33, 8], kind: ["p", "p"] }],
  ["Run 7\n1 2 3\n4 5 7\n", {}, { c1: [1, 4], c2: [2, 5], c3: [3, 7] }],
  ["Some title\n\n# x y\n1 5\n4 5\n", {}, { x: [1, 4], y: [5, 5] }],
  ["x,y\n", {}, { x: [], y: [] }],
  ["712,5\n698,25\n", { delimiter: ";" }, { c1: [712.5, 698.25] }],
  ["712,0\n698,1\n", {}, { c1: [712, 698], c2: [0, 1] }],
  ["712,30\n698,7\n", {}, { c1: [712, 698], c2: [30, 7] }],
  [`Run 7\nkind x\n${"p 1.5\n".repeat(4)}`, {}, { kind: Array(4).fill("p"), x: Array(4).fill(1.5) }],
  ["Run 7\np 1\np 2\np 3\n", { skip: 1 }, { c1: ["p", "p", "p"], c2: [1, 2, 3] }],
  ["Fe 7\np 1\np 2\np 3\n", { header: false }, { c1: ["Fe", "p", "p", "p"], c2: [7, 1, 2, 3] }],
  [`x,y\n1,2\n,\n3,4\n${",\n".repeat(9)}`, {}, { x: [1, 3], y: [2, 4] }],
  [`x,y\n1,2\n${",\n".repeat(9)}3,4\n`, { emptyRows: "skip" }, { x: [1, 3], y: [2, 4] }],
  [`x,kind\n1,p\n${",\n".repeat(9)}3,p\n`, {}, { x: [1, 3], kind: ["p", "p"] }],
])("%j with %j", async (content, options, expected) => {
  expect(await readTable(writeTemporaryFile(content), options)).toEqual(expected);
});

test.each([
  ["", /data.csv: the file has no rows/],
  [Buffer.from([1, 0, 2, 0, 200]), /binary file/],
  [gzipSync(CLEAN.repeat(50)).subarray(0, 40), /not a complete, valid gzip file/],
  [`${CLEAN}\n# note\n1,abc,p\n`, /data.csv, line 7, column "y": "abc" is not a number/],
  [`x,y,kind\nabc,1,p\n${BODY}`, /line 2, column "x"/],
  [`${CLEAN}1,0x10,p\n`, /"0x10" is not a number/],
  [`${CLEAN}1,2,"a\r\nb"\n1,2\n`, /line 7: this row has 2 cells between ",", but the table has 3 columns/],
  [`${CLEAN}1,2,p,4\n`, /line 5: this row has 4 cells/],
  [`x,y,kind\n1,2\n${BODY}`, /line 2: this row has 2 cells/],
  [`1,g\n${BODY}`, /line 1: this row has 2 cells/],
  [`x,kind\n${BODY}`, /line 2: this row has 3 cells/],
  [`${alignWithSpaces(CLEAN)}1 2 \n3 4 p\n`, /line 5: this row has 2 cells between spaces/],
  [`${CLEAN}1,2,"p\n${BODY}`, /line 5, column "kind": a quote opens here/],
  [`${CLEAN}1,2,"p\n3,4,"Fe"\n`, /line 5, column "kind": a quote opens here/],
  [Buffer.from(`${CLEAN}1,2,é\n`, "latin1"), /line 5: the text is not valid UTF-8/],
  ["x;y\n1,234;1\n", /decimal mark of "1,234" is ambiguous/],
  ["xmax\n712,5\n698,25\n", /commas may be decimal marks/],
  ["712,5\n698,25\n", /commas may be decimal marks/],
  ["712,50\n698,05\n", /commas may be decimal marks/],
  ["Run 7\np 1\np 2\np 3\n", /line 1: "Run 7" may be a title. Set skip: 1/],
  [`x,y\n${"1,2\n,\n".repeat(5)}`, /line 10: there are 4 empty rows .* emptyRows: keep/],
  [`x,y\n${`${"1,2\n".repeat(300_000)},\n`.repeat(5)}`, /4 empty rows/],
  ["0,1\n0.5,0.25\n", /header: true or false/],
  [`abc,2,p\n${BODY}`, /line 1: .*"abc".*header: true or false/],
  ["id,x\n#1,5\nb,6\n", /line 2: .* comments: true or false/],
  [`${CLEAN}${"1".repeat(3 << 20)}\n`, /line 5: this line is longer than the limit/],
  [`${"1,".repeat(30_000)}1\n`, /30,001 columns/],
])("a bad file is refused (%#)", async (content, message) => {
  await expect(readTable(writeTemporaryFile(content))).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringMatching(message),
  });
});

test("ARFF", async () => {
  const head = "% note\n@RELATION r\n@attribute 'a b' REAL\n@attribute kind{p,'it\\'s, too'}\n@data\n";
  const table = await readTable(writeTemporaryFile(`${head}1.5,p\n% more\n?, 'it\\'s, too'\n`, "a.arff"));
  expect(table).toEqual({ "a b": [1.5, NaN], kind: ["p", "it's, too"] });
  await expect(readTable(writeTemporaryFile(`${head}{0 1}\n`, "a.arff"))).rejects.toThrow("line 6: sparse");
});

test("any text is read as csv-parse reads it, or refused where csv-parse refuses it", async () => {
  const cell = fc.oneof(
    fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
    fc.string({ unit: fc.constantFrom("a", "é", ",", '""', "\n", "\r\n"), maxLength: 4 }).map((text) => `"${text}"`),
    fc.constantFrom("b", "a b", "", "c", "7", "-", '"', ",", "\n"),
  );
  const row = fc.tuple(fc.double({ noNaN: true }), cell, cell, fc.constantFrom("\n", "\r\n", "\r"));
  const agrees = async (rows) => {
    const text = `n,s,t\n1,a,a\n${rows.map(([number, left, right, end]) => `${number},${left},${right}${end}`).join("")}`;
    const oracle = await Promise.try(() =>
      parse(text, { record_delimiter: ["\r\n", "\n", "\r"], skip_empty_lines: true, from: 2 }),
    ).catch(() => undefined);
    const table = await openTable(writeTemporaryFile(text), { delimiter: "," });
    const ours = await readColumns(table, { numbers: [0], texts: [1, 2] }).catch((error) => error.name);
    const columns =
      oracle && [0, 1, 2].map((at) => oracle.map((cells) => (at === 0 ? Number(cells[0] || NaN) : cells[at].trim())));
    expect(ours).toEqual(columns ?? "InputError");
  };
  await fc.assert(fc.asyncProperty(fc.array(row, { maxLength: 3 }), agrees), { seed: 1, numRuns: 500 });
});
