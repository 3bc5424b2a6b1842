import { truncateSync } from "node:fs";
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { context, getFixturePath, readTable, openTable, writeTemporaryFile } from "./helpers.ts";

describe("encoding", () => {
  const WINDOWS_1252 = Buffer.from("\xe9nergie,co\xfbt \x80\n1.5,2\n", "latin1");

  test("a header that is not UTF-8 is refused with the option's name", async () => {
    await expect(openTable(writeTemporaryFile(WINDOWS_1252))).rejects.toThrow(/line 1: .*not valid UTF-8.*"encoding"/);
  });

  test("the option decodes plain, gzipped and ARFF files", async () => {
    const options = { encoding: "windows-1252" };
    for (const content of [WINDOWS_1252, gzipSync(WINDOWS_1252)])
      expect(await readTable(writeTemporaryFile(content), options)).toEqual({ énergie: [1.5], "coût €": [2] });
    const arff = Buffer.from("@attribute \xe9 real\n@data\n1\n", "latin1");
    expect(await readTable(writeTemporaryFile(arff, "a.arff"), options)).toEqual({ é: [1] });
  });

  test("a byte-order mark overrides the option", async () => {
    expect(await readTable(writeTemporaryFile("\ufeffé\n1\n"), { encoding: "latin1" })).toEqual({ é: [1] });
  });

  test("an invalid byte after the first block is reported with its line", async () => {
    const content = Buffer.from(`x,kind\r\n${"1,abc\r\n".repeat(300_000)}2,\xe9\r\n`, "latin1");
    await expect(readTable(writeTemporaryFile(content))).rejects.toThrow(/line 300002: .*"encoding"/);
  });

  test("an unknown label is refused", async () => {
    await expect(openTable(writeTemporaryFile("x\n1\n"), { encoding: "ansi" })).rejects.toThrow("encoding label");
  });
});

describe("gzip", () => {
  test("members after zero padding are read", async () => {
    expect(await readTable(getFixturePath("padded-members.csv.gz"))).toEqual({ x: [1, 3], y: [2, 4] });
  });

  test("any padding between and after members changes nothing", async () => {
    const paddingLengths = fc.array(fc.constantFrom(0, 1, 2, 511, 70_000, 2 ** 20 - 24, 2 ** 21), { maxLength: 5 });
    const property = fc.asyncProperty(paddingLengths, async (lengths) => {
      const members = lengths.flatMap((length, index) => [gzipSync(`${index},7\n`), Buffer.alloc(length)]);
      const { x } = await readTable(writeTemporaryFile(Buffer.concat([gzipSync("x,y\n"), ...members])));
      expect(x).toEqual([...lengths.keys()]);
    });
    await fc.assert(property, { seed: 1, numRuns: 12 });
  });

  test.each([-1, 0, 1])("a member that ends %d bytes from a read boundary loses no row", async (shift) => {
    const compress = (length) => gzipSync(`x,y\n${"1,2\n".repeat(250_000)}#${"a".repeat(length)}\n`, { level: 0 });
    const first = compress(48_000 + 2 ** 20 + shift - compress(48_000).length);
    const { x } = await readTable(writeTemporaryFile(Buffer.concat([first, Buffer.alloc(9), gzipSync("3,4\n")])));
    expect([first.length, x.length, x.at(-1)]).toEqual([2 ** 20 + shift, 250_001, 3]);
  });

  test.each(["3,4\n", "3", "\0\0\x003,4\n", "\0\x1f"])("%j after the last member is refused", async (suffix) => {
    const content = Buffer.concat([gzipSync("x,y\n1,2\n"), Buffer.from(suffix)]);
    await expect(readTable(writeTemporaryFile(content))).rejects.toThrow("valid gzip file");
  });

  test("a plain file that shrinks during the read is reported as truncated", async () => {
    const path = writeTemporaryFile(`x,y\n${"1,2\n".repeat(600_000)}`);
    const table = await openTable(path);
    const chunks = table.read({ numbers: [0], texts: [] }, context);
    await expect(Array.fromAsync(chunks, () => truncateSync(path, 100))).rejects.toThrow(
      /^data.csv: the file was truncated while/,
    );
  });
});

describe("a table of one column", () => {
  test.each([
    ["x\n\n1\n\n\n2\n\n", {}, [NaN, 1, NaN, NaN, 2, NaN]],
    ["x\r\n1\r\n\r\n2\r\n", {}, [1, NaN, 2]],
    ["x\r1\r\r2\r", {}, [1, NaN, 2]],
    ["\n1.5\n\n2\n", {}, [NaN, 1.5, NaN, 2]],
    ['x\n1\n""\n2', {}, [1, NaN, 2]],
    ["x\n1\n2\n\n\n", {}, [1, 2]],
    ["x\n1\n\n\n\n\n", {}, [1, NaN, NaN, NaN, NaN]],
    ["x\n1\n2\n\n", { emptyRows: "keep" }, [1, 2, NaN]],
    ["x\n1\n\n2\n", { emptyRows: "skip" }, [1, 2]],
    ["# made by a script\n\n1.5\n2\n", {}, [1.5, 2]],
    ["Run 7\n\nx\n1.5\n2\n", {}, [1.5, 2]],
    ["x\r\r\n1\r\r\n2\r\r\n3\r\r\n4\r\r\n", {}, [1, 2, 3, 4]],
  ])("%j with %j", async (content, options, expected) => {
    expect(Object.values(await readTable(writeTemporaryFile(content), options))).toEqual([expected]);
  });

  test("double spacing is ambiguous", async () => {
    await expect(openTable(writeTemporaryFile("x\n\n1\n\n2\n\n3\n\n4\n"))).rejects.toThrow(
      /every second line .* emptyRows/,
    );
  });

  test("nulls keep their rows across blocks", async () => {
    const values = Array.from({ length: 1_500_000 }, (_, row) => (row % 7 === 3 ? row % 10 : NaN));
    const { x } = await readTable(
      writeTemporaryFile(`x\n${values.map((value) => `${Number.isNaN(value) ? "" : value}\n`).join("")}`),
    );
    expect(x.length).toBe(values.length);
    expect(x.every((value, row) => Object.is(value, values[row]))).toBe(true);
  });
});

describe("thousands points", () => {
  const SEMICOLONS = "data;A\n5.200;6.000\n3.000;3.000\n2.900;1.000\n";

  test.each([SEMICOLONS, "data;A\n12.345;7\n950;8\n", "data\tA\n5.200\t7\n950\t8\n"])(
    "%j is ambiguous",
    async (text) => {
      await expect(readTable(writeTemporaryFile(text))).rejects.toThrow(/line 2, column "data": the decimal mark/);
    },
  );

  test.each([
    [SEMICOLONS, { decimal: "," }, [5200, 3000, 2900]],
    [SEMICOLONS, { decimal: "." }, [5.2, 3, 2.9]],
    ["data;A\n5.200;0.125\n3.000;1.000\n", {}, [5.2, 3]],
    ["data A\n5.200 6.125\n3.000 1.000\n", {}, [5.2, 3]],
    ["data,A\n5.200,6.125\n3,1.000\n", {}, [5.2, 3]],
  ])("%j with %j is read", async (text, options, expected) => {
    expect((await readTable(writeTemporaryFile(text), options)).data).toEqual(expected);
  });
});
