/** `text` as a CSV cell: quoted if necessary, and escaped if a spreadsheet would evaluate it as a formula. */
export function formatCsvCell(text: string): string {
  const escaped = /^\s*[=+\-@]|^[\t\r]/.test(text) && Number.isNaN(Number(text)) ? `'${text}` : text;
  return /[",\r\n]/.test(escaped) ? `"${escaped.replaceAll('"', '""')}"` : escaped;
}
