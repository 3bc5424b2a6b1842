import { extname } from "node:path";
import type { FileTransaction, RunSettings } from "@mixfit/pipeline";
import { prepareOutput } from "./output.ts";

type WorkspaceSink = NonNullable<RunSettings["onWorkspace"]>;

/** Keeps users' text from acting as a path, and distinct names distinct. */
const encodeName = (name: string): string =>
  encodeURIComponent(name.toWellFormed()).replaceAll(/[.*]/g, (character) => (character === "." ? "%2E" : "%2A"));

/** Collects the workspaces of `--export-workspace`. */
export class WorkspaceExport {
  readonly #file: string;
  readonly #received: Parameters<WorkspaceSink>[] = [];

  constructor(file: string) {
    prepareOutput(file);
    this.#file = file;
  }

  readonly onWorkspace: WorkspaceSink = (...parameters) => void this.#received.push(parameters);

  /** With several, each name gains `.ESTIMATOR` and any `.GROUP` before its extension. False if there is none. */
  async stage(outputs: FileTransaction): Promise<boolean> {
    const extension = extname(this.#file);
    const stem = this.#file.slice(0, this.#file.length - extension.length);
    for (const [workspace, { estimator, group }] of this.#received) {
      const names = this.#received.length > 1 ? [estimator, ...(group === undefined ? [] : [group])] : [];
      await outputs.write([stem, ...names.map(encodeName)].join(".") + extension, `${JSON.stringify(workspace)}\n`);
    }
    return this.#received.length > 0;
  }
}
