import type { ColumnInfo, SourceFile, Table } from "@mixfit/core";
import { checkColumnCount, createFileError } from "../errors.ts";
import type { EncodingOptions } from "../options.ts";
import { ArffTokenizer, isLineEnd, OPENING_BRACE, unescapeArff } from "./arff-tokenizer.ts";
import { BLOCK_CAPACITY, BlockReader } from "./blocks.ts";
import type { TextFile } from "./decode.ts";
import type { Grammar, TextPosition } from "./dialect.ts";
import { readHead } from "./head.ts";
import { readRows } from "./read.ts";

const ATTRIBUTE = /^@attribute\s+(?:(['"])((?:\\.|(?!\1)[^\\])*)\1|([^\s{]+))\s*(\{|numeric|real|integer|string|date)/i;
const WEIGHT_COLUMN = "instance_weight";

async function readAttributes(file: TextFile): Promise<{ attributes: ColumnInfo[]; dataStart: TextPosition }> {
  const { bytes, end } = await readHead(file);
  const tokenizer = new ArffTokenizer(bytes, 0);
  const attributes: ColumnInfo[] = [];
  for (let line = 1; tokenizer.position < end; line++) {
    const { position } = tokenizer;
    tokenizer.skipLine();
    const text = bytes.toString("utf8", position, tokenizer.position).trim();
    if (/^(?:%|@relation|,*$)/i.test(text)) continue;
    if (/^@data\s*(?:%|$)/i.test(text) && attributes.length > 0)
      return { attributes, dataStart: { offset: tokenizer.position, line: line + 1 } };
    const [, , quotedName, name, type] = ATTRIBUTE.exec(text) ?? [];
    if (!type) {
      const cause =
        'this is not a flat ARFF attribute. Write "@attribute NAME TYPE", where TYPE is numeric, string, date or {a,b}.';
      throw createFileError(file, cause, `line ${line}`);
    }
    const isNumber = /numeric|real|integer/i.test(type);
    attributes.push({ name: name ?? unescapeArff(quotedName), type: isNumber ? "number" : "text" });
  }
  throw createFileError(file, 'there is no "@data" line in its first 1 MB. Check that it is a complete ARFF file.');
}

/** Whether any row has a braced group. The header does not declare weights, so all rows are searched. */
async function hasInstanceWeights(file: TextFile, dataOffset: number): Promise<boolean> {
  await using blocks = new BlockReader(file);
  const buffer = Buffer.allocUnsafe(BLOCK_CAPACITY);
  for (let start = dataOffset; ; start = 0) {
    const { bytes, end, isLast } = await blocks.readBlock(buffer);
    const tokenizer = new ArffTokenizer(bytes.subarray(0, end), start);
    for (let offset; (offset = tokenizer.bytes.indexOf(OPENING_BRACE, tokenizer.position)) >= 0;) {
      while (offset > 0 && !isLineEnd(bytes[offset - 1])) offset--;
      tokenizer.position = offset;
      let type = tokenizer.readToken();
      // A row that opens with a brace is sparse, which reading it reports.
      if (type === "braced") return false;
      while (type === "value") type = tokenizer.readToken();
      if (type !== "line-end") return type === "braced";
    }
    if (isLast) return false;
  }
}

export async function open(source: SourceFile, { encoding }: EncodingOptions): Promise<Table> {
  const file = { ...source, encoding };
  const { attributes, dataStart } = await readAttributes(file);
  checkColumnCount(file, attributes.length);
  const isWeighted = await hasInstanceWeights(file, dataStart.offset);
  // The type keeps the weights out of the default features.
  const columns: ColumnInfo[] = isWeighted ? [...attributes, { name: WEIGHT_COLUMN, type: "other" }] : attributes;
  const grammar: Grammar = {
    delimiter: ",",
    comment: "%",
    decimal: ".",
    columns,
    arffAttributeCount: attributes.length,
  };
  return {
    columns,
    weight: isWeighted ? WEIGHT_COLUMN : undefined,
    read: (selection, context) => readRows(file, grammar, dataStart, selection, context),
  };
}
