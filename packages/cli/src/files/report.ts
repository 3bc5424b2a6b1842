import { existsSync, statSync } from "node:fs";
import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { InputError } from "@mixfit/core";
import { FileTransaction } from "@mixfit/pipeline";
import { listFigureFiles, type Report } from "@mixfit/report";
import { prepareOutput } from "./output.ts";

const PAGE = "report.html";
const FIGURES = "figures";

/** `prepareOutput` for a report's page and its directory of figures. */
export function prepareReport(directory: string): void {
  prepareOutput(join(directory, PAGE));
  const figures = join(directory, FIGURES);
  if (statSync(figures, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new InputError(`Cannot write figures in ${figures}, as it is not a directory. Give another path.`);
}

/** Stages `report.html` and `figures/*.svg`. Removes the figures of the report that it replaces, and no other file. */
export async function stageReport(
  { html, figures }: Report,
  directory: string,
  outputs: FileTransaction,
): Promise<void> {
  const page = join(directory, PAGE);
  const formerFigures = existsSync(page) ? listFigureFiles(await readFile(page, "utf8")) : [];
  await mkdir(join(directory, FIGURES), { recursive: true });
  for (const stale of new Set(formerFigures).difference(new Set(figures.map(({ file }) => file))))
    outputs.remove(join(directory, FIGURES, stale));
  const writes = figures.map(({ file, svg }) => outputs.write(join(directory, FIGURES, file), svg));
  writes.push(outputs.write(page, html));
  // A write that outlived a failure would create its file after the transaction is discarded.
  await Promise.allSettled(writes);
  await Promise.all(writes);
}

/** Writes `report.html` and `figures/*.svg`, all or none. */
export async function writeReport(report: Report, directory: string): Promise<void> {
  using outputs = new FileTransaction();
  await stageReport(report, directory, outputs);
  outputs.commit();
}
