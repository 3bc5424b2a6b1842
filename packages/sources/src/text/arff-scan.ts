import { formatCount, quote } from "@mixfit/core";
import { ArffTokenizer, type TokenType } from "./arff-tokenizer.ts";
import { scanNumber } from "./parse-float.ts";
import { describeInvalidCell, type ParseError } from "./parse-errors.ts";
import { createSlotLookup, type ScanJob, type ScanResult } from "./scan-job.ts";
import { parseNumber } from "./number-format.ts";
import { TextCellEncoder } from "./text-cells.ts";

const DECIMAL_POINT = 46;

type RowError = Omit<ParseError, "line">;

/** Reads a block of an ARFF data section into the job's output, up to the first invalid row. */
export function scanArffBlock({ bytes, end, grammar, selection, output }: ScanJob): ScanResult {
  const { numbers, codes, lines, capacity } = output;
  const { columns } = grammar;
  const attributeCount = grammar.arffAttributeCount!;
  const tokenizer = new ArffTokenizer(bytes, 0);
  const texts = selection.texts.map(() => new TextCellEncoder((text) => text === "?"));
  const numberSlots = createSlotLookup(selection.numbers, columns.length);
  const textSlots = createSlotLookup(selection.texts, columns.length);
  const defaultWeight = new ArffTokenizer(Buffer.from("1\n"), 0);
  defaultWeight.readToken();
  let rowCount = 0;

  function storeToken(token: ArffTokenizer, column: number): boolean {
    if (textSlots[column] >= 0) {
      const code = texts[textSlots[column]].encodeCell(token);
      if (code < 0) return false;
      codes[textSlots[column] * capacity + rowCount] = code;
    }
    if (numberSlots[column] < 0) return true;
    const index = numberSlots[column] * capacity + rowCount;
    const { cellStart, cellEnd } = token;
    if (cellStart < cellEnd && scanNumber(token.bytes, cellStart, DECIMAL_POINT, numbers, index) === cellEnd)
      return true;
    const value = parseNumber(token.getCellText(), grammar);
    numbers[index] = value ?? NaN;
    return value !== undefined;
  }

  function scanRow(firstType: TokenType): RowError | undefined {
    if (firstType === "braced")
      return { cause: "sparse ARFF rows are not supported. Save the file with every value written out." };
    let type: TokenType = firstType;
    let valueCount = 0;
    for (; type === "value"; type = tokenizer.readToken(), valueCount++) {
      if (valueCount < attributeCount && !storeToken(tokenizer, valueCount))
        return { column: valueCount, cause: describeInvalidCell(tokenizer.getCellText()) };
    }
    if (type === "unclosed") return { cause: "a quote or a brace does not close on this line. Close it." };
    if (valueCount !== attributeCount) {
      const counts = `${formatCount(valueCount, "value")}, but the header declares ${formatCount(attributeCount, "attribute")}`;
      return { cause: `this row has ${counts}. Write ? for a missing value, and quote any that holds a space or %.` };
    }
    if (columns.length === attributeCount && type === "line-end") return undefined;
    const weight = type === "braced" ? tokenizer : defaultWeight;
    if (!storeToken(weight, attributeCount))
      return { cause: `the instance weight ${quote(weight.getCellText())} is not a number. Correct it.` };
    if (type === "line-end" || tokenizer.readToken() === "line-end") return undefined;
    return { cause: "an instance weight such as {5} must end its row. Remove what follows it." };
  }

  let line = 0;
  let lineStart = 0;
  let error: ParseError | undefined;
  for (; lineStart < end; line++, lineStart = tokenizer.position) {
    const type = tokenizer.readToken();
    if (type === "line-end") continue;
    const rowError = scanRow(type);
    if (rowError) {
      error = { ...rowError, line };
      break;
    }
    lines[rowCount++] = line;
  }
  const values = texts.map(({ dictionary }) => dictionary.values);
  return { rows: rowCount, bytes: lineStart, lines: line, emptyRows: { above: 0, all: 0 }, values, error };
}
