import { type Content, markup, type Markup } from "../drawing/markup.ts";
import { estimateTextWidth } from "../drawing/text.ts";
import { typesetMinusSigns } from "../formatting/numbers.ts";
import { type Column, omitEmptyColumns, splitRows, type Table, transposeColumns } from "../tables/columns.ts";

// These follow the style sheet, in pixels.
const PAGE_WIDTH = 920;
const CELL_PADDING = 13;
const MIN_NAME_WIDTH = 88;
const MAX_NAME_WIDTH = 320;
const MAX_HEADING_WIDTH = 160;
/** The tables' font is 13px, and `estimateTextWidth` assumes 12px. */
const FONT_SCALE = 13 / 12;

/** The least width of each column, given that headings and row names wrap and other cells do not. */
function estimateColumnWidths([headings, ...rows]: readonly (readonly string[])[]): number[] {
  const measure = (texts: readonly string[]): number =>
    FONT_SCALE * texts.reduce((most, text) => Math.max(most, estimateTextWidth(text)), 0);
  return headings.map((heading, column) => {
    const cellWidth = measure(rows.map((row) => row[column]));
    const width = Math.max(Math.min(MAX_HEADING_WIDTH, measure(heading.split(" "))), cellWidth);
    return CELL_PADDING + (column === 0 ? Math.max(MIN_NAME_WIDTH, Math.min(MAX_NAME_WIDTH, width)) : width);
  });
}

/** A section, or nothing if `content` is empty. */
export const renderSection = (heading: string, content: Content): Content =>
  markup`${content}`.source !== "" && markup`<section><h2>${heading}</h2>${content}</section>\n`;

/** A `p` element. */
export const renderParagraph = (text: Content): Markup => markup`<p>${text}</p>`;

/** A bulleted list, or nothing if there are no `items`. */
export const renderList = (items: readonly Content[]): Content =>
  items.length > 0 && markup`<ul>${items.map((item) => markup`<li>${item}</li>`)}</ul>`;

/** A highlighted list, or nothing if there are no `items`. */
export const renderWarningBox = (items: readonly Content[]): Content =>
  items.length > 0 && markup`<aside class="warnings"><h2>Read this first</h2>${renderList(items)}</aside>`;

function renderTablePart([headings, ...rows]: readonly (readonly string[])[]): Markup {
  const body = rows.map(
    ([name, ...cells]) =>
      markup`<tr><th scope="row">${name}</th>${cells.map((cell) => markup`<td>${typesetMinusSigns(cell)}</td>`)}</tr>\n`,
  );
  const head = headings.map((heading) => markup`<th scope="col">${heading}</th>`);
  return markup`<div class="wide" tabindex="0"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

/** The headings come first, and each row's first cell names it. Columns that do not fit the page continue below. */
export const renderTable = (caption: string, rows: readonly (readonly string[])[]): Markup =>
  markup`<h3>${caption}</h3>${splitRows(rows, estimateColumnWidths(rows), PAGE_WIDTH).map(renderTablePart)}`;

/** A table of the `columns` that have a non-empty cell. */
export const renderColumns = (caption: string, columns: readonly Column[]): Markup =>
  renderTable(caption, transposeColumns(omitEmptyColumns(columns)));

/** Each of `tables`, with `prefix` before its caption. */
export const renderTables = (tables: readonly Table[], prefix: string = ""): Content =>
  tables.map(({ caption, columns, notes = [] }) => [
    renderColumns(prefix + caption, columns),
    notes.map((note) => markup`<p class="note">${note}</p>`),
  ]);

/** Content that is closed until its `summary` is clicked, or nothing if it is empty. */
export const renderDisclosure = (summary: string, content: Content): Content =>
  markup`${content}`.source !== "" && markup`<details><summary>${summary}</summary>${content}</details>\n`;
