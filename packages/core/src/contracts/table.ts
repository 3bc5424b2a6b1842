import type { Awaitable, Context } from "./context.ts";

export interface ColumnInfo {
  /** Empty for an unnamed index column. */
  readonly name: string;
  /** A column that is mostly numbers is `number`, so that stray text in it is an error. */
  readonly type: "number" | "text" | "other";
  /** Set on a column of type `other` that holds a list of numbers for each event, which `Selection.lists` reads. */
  readonly isList?: boolean;
  /** Set by core on the columns that a pipeline computes. */
  readonly derived?: boolean;
}

/** Row `r` holds `values[codes[r]]`. A missing value is the empty string. */
export interface TextColumn {
  readonly codes: Uint32Array;
  readonly values: readonly string[];
}

/** A list of numbers for each row. */
export interface ListColumn {
  /** NaN where the list itself is missing. */
  readonly lengths: Float64Array;
  /** The elements of all rows, concatenated. A missing element is NaN. */
  readonly values: Float64Array;
}

/** The columns to read, by index. Any column can be read as text, and one may be in both lists. */
export interface Selection {
  readonly numbers: readonly number[];
  readonly texts: readonly number[];
  /** Only columns with `isList`. */
  readonly lists?: readonly number[];
}

/** Some rows of the selected columns, in their order. It is valid until the next chunk is taken. */
export interface TableChunk {
  readonly size: number;
  /** A missing value is NaN. */
  readonly numbers: readonly Float64Array[];
  readonly texts: readonly TextColumn[];
  readonly lists?: readonly ListColumn[];
  /** The location of a row of this chunk, for a message: "line 17". */
  readonly locate: (row: number) => string;
}

export interface Table {
  readonly columns: readonly ColumnInfo[];
  /** True where the file names no columns, so that they are `c1`, `c2` and so on. */
  readonly headerless?: boolean;
  /** The column that holds the class, where the source knows it. */
  readonly label?: string;
  /** The column that holds the event weights, where the source knows it. The key `weight` overrides it. */
  readonly weight?: string;
  /** The class fractions of the population, where the source knows them. */
  readonly truth?: Readonly<Record<string, number>>;
  /** An estimate of the number of rows. One that is not too low saves a copy. */
  readonly rows?: number;
  /** Yields every row or throws an `InputError` that names the file and the line. */
  readonly read: (selection: Selection, context: Context) => AsyncIterable<TableChunk>;
}

export interface SourceFile {
  readonly path: string;
  /** The path as the user wrote it, for messages. */
  readonly name: string;
}

export interface SourceContext extends Context {
  /**
   * Set when histograms are to be fitted. A source whose file holds any passes it their paths, and gives a column for
   * each path that it returns. If it returns none, the source opens the file as it would for events.
   */
  readonly selectHistograms?: (fileName: string, paths: readonly string[]) => readonly string[];
}

/** Reads one file format. Core has checked that the file exists. */
export interface Source<Options> {
  open(file: SourceFile, options: Options, context: SourceContext): Awaitable<Table>;
}

/** A source that simulates its events. Core gives each use in a pipeline a seed of its own. */
export interface Generator<Options> {
  generate(options: Options, context: Context): Awaitable<Table>;
}

/** An expression that is ready to evaluate. */
export interface Formula {
  /** The columns that it reads, as numbers and as text. */
  readonly numbers: readonly string[];
  readonly texts: readonly string[];
  /** The columns that it reads inside a reduction such as `max(x)`. Each may hold lists or numbers. */
  readonly reduced?: readonly string[];
  /** A condition gives 1, 0, or NaN where a missing value leaves it undecided. */
  readonly isCondition: boolean;
  readonly evaluate: (
    columns: Pick<TableChunk, "size" | "numbers" | "texts"> & {
      readonly reduced?: readonly (ListColumn | Float64Array)[];
    },
  ) => Float64Array;
}

/** What `derive` and `cuts` are written in. It throws an `InputError` for an invalid expression. */
export interface Language {
  compile(text: string): Formula;
}
