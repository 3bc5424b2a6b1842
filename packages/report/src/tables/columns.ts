export type Column = readonly [heading: string, cells: readonly string[] | undefined];

/** The rows of a table, headings first. A column whose cells are undefined is omitted. */
export function transposeColumns(columns: readonly Column[]): string[][] {
  const shown = columns.flatMap(([heading, cells]) => (cells ? [[heading, ...cells]] : []));
  return (shown[0] ?? [""]).map((_, row) => shown.map((cells) => cells[row]));
}

/** Its first column names the rows. */
export interface Table {
  readonly caption: string;
  readonly columns: readonly Column[];
  /** Lines under the table. */
  readonly notes?: readonly string[];
}

/** The first column, and those of the others that have a non-empty cell. */
export const omitEmptyColumns = (columns: readonly Column[]): Column[] =>
  columns.filter(([, cells], index) => index === 0 || cells?.some(Boolean));

/** Divides the columns of `rows` evenly among the fewest tables that fit `maxWidth`. Each repeats the first column. */
export function splitRows(
  rows: readonly (readonly string[])[],
  widths: readonly number[],
  maxWidth: number,
): string[][][] {
  const findStarts = (limit: number): number[] => {
    let width = Infinity;
    return [...widths.keys()].slice(1).filter((index) => {
      const isStart = width + widths[index] > limit;
      width = (isStart ? widths[0] : width) + widths[index];
      return isStart;
    });
  };
  let starts = findStarts(maxWidth);
  for (let limit = maxWidth; starts.length > 1 && limit > maxWidth / 2; limit *= 0.95) {
    const narrower = findStarts(limit);
    if (narrower.length === starts.length) starts = narrower;
  }
  return (starts.length > 0 ? starts : [1]).map((start, part) =>
    rows.map((row) => [row[0], ...row.slice(start, starts[part + 1])]),
  );
}
