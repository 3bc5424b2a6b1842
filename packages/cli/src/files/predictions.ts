import { join } from "node:path";
import type { FileTransaction } from "@mixfit/pipeline";
import { formatPredictionsCsv, formatPredictionsHeader } from "@mixfit/report";
import type { TrialRows } from "@mixfit/study";
import { prepareOutput } from "./output.ts";

/** Two names of 3-byte characters then fit the 255 bytes of a file name. */
const MAX_NAME_LENGTH = 32;

/** Collects a study's estimates of pre-drawn samples: a file for each data set, sweep point, estimator and repeat. */
export class PredictionFiles {
  readonly #texts = new Map<string, string>();
  readonly #sweepPoints = new Map<string, number>();
  /** The file name part of each data set's and estimator's name. */
  readonly #parts = { data: new Map<string, string>(), estimator: new Map<string, string>() };

  add(rows: TrialRows): void {
    const { data, sweep, repeat, sampleIds, estimators } = rows;
    const point = this.#sweepPoints.getOrInsert(JSON.stringify(sweep), this.#sweepPoints.size + 1);
    if (!sampleIds) return;
    for (const [index, { name }] of estimators.entries()) {
      const parts = [
        this.#getPart("data", data),
        ...(Object.keys(sweep).length > 0 ? [point] : []),
        this.#getPart("estimator", name),
        repeat + 1,
      ];
      const file = `${parts.join(".")}.txt`;
      this.#texts.set(
        file,
        (this.#texts.get(file) ?? formatPredictionsHeader(rows)) + formatPredictionsCsv(rows, index),
      );
    }
  }

  /** `name` as part of a file name that is valid everywhere, and distinct from the others even if case is ignored. */
  #getPart(kind: "data" | "estimator", name: string): string {
    const parts = this.#parts[kind];
    return parts.getOrInsertComputed(name, () => {
      const part = name.replaceAll(/[^\p{L}\p{N}_-]/gu, "_").slice(0, MAX_NAME_LENGTH) || "_";
      return parts.values().some((other) => other.toLowerCase() === part.toLowerCase())
        ? `${part}~${parts.size + 1}`
        : part;
    });
  }

  async stage(outputDirectory: string, transaction: FileTransaction): Promise<void> {
    for (const [name, text] of this.#texts) {
      const file = join(outputDirectory, "predictions", name);
      prepareOutput(file);
      await transaction.write(file, text);
    }
  }
}
