import type { StudySummary } from "@mixfit/study";
import { escapeControlCharacters } from "../formatting/escape.ts";
import { createRankingTables, createStudyTables, formatTrialReuse, type StudyTable } from "../tables/study.ts";
import { alignColumns, indentLines, joinParagraphs } from "./layout.ts";

const listTables = (summary: StudySummary): StudyTable[] => [
  ...createStudyTables(summary),
  ...createRankingTables(summary),
];

/** The study's tables for a terminal. */
export function formatStudyText(summary: StudySummary): string {
  const tables = listTables(summary).map(({ title, rows, notes }) => [
    escapeControlCharacters(title),
    ...indentLines([...alignColumns(rows), ...notes.map(escapeControlCharacters)]),
  ]);
  const reuse = formatTrialReuse(summary);
  return joinParagraphs(reuse ? [...tables, [reuse]] : tables);
}

const escapeMarkdown = (text: string): string =>
  escapeControlCharacters(text).replaceAll(/[\\`*_[\]<>|#~&$!]/g, "\\$&");

/** The study's tables as Markdown. */
export function formatStudyMarkdown(summary: StudySummary): string {
  const formatRow = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  return joinParagraphs(
    listTables(summary).flatMap(({ title, rows: [headings, ...rows], notes }) => [
      [`### ${escapeMarkdown(title)}`],
      [
        formatRow(headings.map(escapeMarkdown)),
        formatRow(headings.map((_, column) => (column === 0 ? ":--" : "--:"))),
        ...rows.map((row) => formatRow(row.map(escapeMarkdown))),
      ],
      notes.map((note) => `- ${escapeMarkdown(note)}`),
    ]),
  );
}

const LATEX_ESCAPES: Readonly<Record<string, string>> = {
  "\\": "\\textbackslash{}",
  "~": "\\textasciitilde{}",
  "^": "\\textasciicircum{}",
  "<": "\\textless{}",
  ">": "\\textgreater{}",
  "|": "\\textbar{}",
  '"': "''",
  "±": "$\\pm$",
  "`": "\\textasciigrave{}",
  // At the start of a row, these two would be arguments of the line break before it.
  "[": "{[}",
  "*": "{*}",
  // Two hyphens would become a dash.
  "-": "-{}",
};

const escapeLatex = (text: string): string =>
  escapeControlCharacters(text).replaceAll(
    /[\\~^<>|"±&%$#_{}`[*]|-(?=-)/g,
    (character) => LATEX_ESCAPES[character] ?? `\\${character}`,
  );

/** Tables that need no LaTeX package. */
export function formatStudyLatex(summary: StudySummary): string {
  const formatRow = (cells: readonly string[]): string => `${cells.map(escapeLatex).join(" & ")} \\\\`;
  return joinParagraphs(
    listTables(summary).map(({ title, rows: [headings, ...rows], notes }) => [
      "\\begin{table}",
      `\\caption{${escapeLatex([`${title}.`, ...notes].join(" "))}}`,
      "\\scriptsize\\setlength{\\tabcolsep}{2pt}",
      `\\begin{tabular}{l${"r".repeat(headings.length - 1)}}`,
      ...indentLines(["\\hline", formatRow(headings), "\\hline", ...rows.map(formatRow), "\\hline"]),
      "\\end{tabular}",
      "\\end{table}",
    ]),
  );
}
