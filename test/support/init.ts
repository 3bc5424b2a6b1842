import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createTemporaryDirectory, runCli, generateTwoClassRows } from "./cli.ts";

export const ROWS = generateTwoClassRows(2000, 0.5, 1);
export const readText = (...path) => readFileSync(join(...path), "utf8");

export function runInit(files, ...parameters) {
  const directory = createTemporaryDirectory(files);
  const { status, stdout, stderr } = runCli(directory, "init", ...parameters);
  if (status !== 0) throw new Error(stderr);
  return { directory, stdout };
}
