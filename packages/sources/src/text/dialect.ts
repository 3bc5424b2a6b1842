import type { ColumnInfo } from "@mixfit/core";

export type DecimalMark = "." | ",";

/** How a file delimits its cells and comments. */
export interface Dialect {
  /** One character. A space stands for any run of spaces and tabs. */
  readonly delimiter: string;
  /** The character that opens a comment line, or none. */
  readonly comment: string;
  /** A row of nothing but delimiters is an event with every value missing, and not a blank row. */
  readonly keepsEmptyRows?: boolean;
  /** In a one-column table, an empty line is an event whose value is missing. See `countTrailingPadding`. */
  readonly emptyLines?: "keep" | "keep-unless-padding";
}

export interface NumberFormat {
  readonly decimal: DecimalMark;
  /** The user gave the mark, or a number holds both, so the other mark can only group digits. */
  readonly isUnambiguous?: boolean;
}

/** All that is needed to read a file's rows. */
export interface Grammar extends Dialect, NumberFormat {
  readonly columns: readonly ColumnInfo[];
  /** Set for ARFF, whose rows have their own scanner. A column after the attributes holds the instance weights. */
  readonly arffAttributeCount?: number;
  /** Whether a row's first cell could open with the comment mark. */
  readonly hasAmbiguousComments?: boolean;
  /** Whether the empty rows that are skipped could be events. */
  readonly hasAmbiguousEmptyRows?: boolean;
}

/** A position in the file's text, as UTF-8. */
export interface TextPosition {
  readonly offset: number;
  readonly line: number;
}

/** A row, or a comment without its mark, from the top of a file. */
export interface Row {
  readonly line: number;
  readonly cells: readonly string[];
  readonly isComment?: boolean;
}

export const LINE_FEED = 10;
export const RETURN = 13;
export const SPACE = 32;
export const QUOTE = 34;
export const MAX_ROW_BYTES = 1 << 20;
