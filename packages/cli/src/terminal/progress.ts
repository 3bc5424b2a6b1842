import { createRequire } from "node:module";
import type { Progress } from "@mixfit/core";
import { escapeControlCharacters } from "@mixfit/report";
import type { SingleBar } from "cli-progress";

const INITIAL_DELAY_MS = 1000;
const LOG_INTERVAL_MS = 5000;

/** Shows long work on stderr: a bar on a terminal, and otherwise a line every `LOG_INTERVAL_MS`. */
export class ProgressDisplay implements Disposable {
  #bar: SingleBar | undefined;
  #nextUpdateTime = performance.now() + INITIAL_DELAY_MS;

  readonly showProgress = ({ stage, done }: Progress): void => {
    if (performance.now() < this.#nextUpdateTime) return;
    if (process.stderr.isTTY) {
      this.#bar ??= startBar();
      this.#bar.update(done, { stage: escapeControlCharacters(stage) });
      return;
    }
    process.stderr.write(`${escapeControlCharacters(stage)}: ${Math.floor(100 * done)}%\n`);
    this.#nextUpdateTime = performance.now() + LOG_INTERVAL_MS;
  };

  [Symbol.dispose](): void {
    this.#bar?.stop();
  }
}

function startBar(): SingleBar {
  // Loaded late, since most runs end before a bar would show.
  const library = createRequire(import.meta.url)("cli-progress") as typeof import("cli-progress");
  // With wrapping left alone, the terminal is as it was however the process ends.
  const bar = new library.SingleBar(
    { format: "{bar} {percentage}% {stage}", barsize: 30, clearOnComplete: true, linewrap: true },
    library.Presets.shades_classic,
  );
  bar.start(1, 0, { stage: "" });
  return bar;
}
