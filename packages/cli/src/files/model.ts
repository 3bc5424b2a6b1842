import { readFileSync } from "node:fs";
import { decodeModel, encodeModel, FileTransaction, MAX_MODEL_MEGABYTES, type Model } from "@mixfit/pipeline";
import { findFile } from "./text.ts";

/** Writes `model` to `file` atomically, in the current model format. */
export async function saveModel(model: Model, file: string): Promise<void> {
  using outputs = new FileTransaction();
  await stageModel(model, file, outputs);
  outputs.commit();
}

export async function stageModel(model: Model, file: string, outputs: FileTransaction): Promise<void> {
  await outputs.write(file, encodeModel(model));
}

/** Reads a model file of any released format. Throws an `InputError` if it is missing, damaged or from a later release. */
export function loadModel(file: string): Model {
  return decodeModel(readFileSync(findFile(file, MAX_MODEL_MEGABYTES + 1)), file);
}
