import type { ResultDocument } from "@mixfit/core";
import type { StudySummary } from "@mixfit/study";
import type { Report } from "./page.ts";

/** The report of `run`, `estimate`, `fit` or `apply`. Most figures need results made with the setting `plots`. */
export async function runReport(document: ResultDocument): Promise<Report> {
  return (await import("./run.ts")).renderRunReport(document);
}

/** The report of `study`. */
export async function studyReport(summary: StudySummary): Promise<Report> {
  return (await import("./study.ts")).renderStudyReport(summary);
}

/** The files of the figures that a report's page shows. */
export const listFigureFiles = (html: string): string[] =>
  Array.from(html.matchAll(/<figure data-file="([a-z0-9-]+\.svg)"/g), ([, file]) => file);
