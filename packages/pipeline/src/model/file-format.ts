// A model file is one line with the format and a checksum, and then a body. docs/model-format.md is the specification.
import { createHash } from "node:crypto";
import { InputError, sum } from "@mixfit/core";
import { findNonPlainValue, formatKeyPath } from "@mixfit/core/host";
import { migrateNuisanceModel, NUISANCE_MODEL_VERSION } from "../nuisance/context.ts";
import { ModelFormatError, decodeContainer, encodeContainer } from "./container.ts";
import { migrateFormat1 } from "./format-1.ts";
import type { Model } from "./model.ts";
import { createModelSchema } from "./schema.ts";

const FORMAT = 2;
const SIGNATURE = /^mixfit model (\d+) ([0-9a-f]{64})\n/;
const MAX_SIGNATURE_BYTES = 100;
/** Node.js reads a whole file only below 2 GiB. */
export const MAX_MODEL_MEGABYTES = 2047;

/** For each released format, the function that reads its body as a model of the current one. */
const DECODERS: Readonly<Record<string, (body: Buffer, fileName: string) => unknown>> = {
  1: migrateFormat1,
  [FORMAT]: decodeContainer,
};

const computeChecksum = (pieces: readonly Uint8Array[]): string =>
  pieces.reduce((hash, piece) => hash.update(piece), createHash("sha256")).digest("hex");

/** The bytes of a model file, in the current format. Throws if `model` is not plain data, or exceeds a limit. */
export function encodeModel(model: Model): Buffer {
  const path = findNonPlainValue(model, "model");
  if (path !== undefined) {
    throw new Error(
      `The model cannot be saved: ${path} is not plain data. A component's state may hold no function or class instance.`,
    );
  }
  try {
    const pieces = encodeContainer(model);
    if (MAX_SIGNATURE_BYTES + sum(pieces.map(({ length }) => length)) > MAX_MODEL_MEGABYTES * 2 ** 20)
      throw new ModelFormatError(`it is larger than the limit of ${MAX_MODEL_MEGABYTES} MB`);
    return Buffer.concat([Buffer.from(`mixfit model ${FORMAT} ${computeChecksum(pieces)}\n`), ...pieces]);
  } catch (error) {
    if (!(error instanceof ModelFormatError)) throw error;
    throw new InputError(`The model cannot be saved: ${error.message}. Train on fewer events.`);
  }
}

/** The validated model in a file of any released format. Throws an `InputError` that names `fileName` and the cause. */
export function decodeModel(bytes: Buffer, fileName: string): Model {
  const [signature, format, checksum] = SIGNATURE.exec(bytes.toString("latin1", 0, MAX_SIGNATURE_BYTES)) ?? [];
  if (!signature)
    throw new InputError(`${fileName} is not a mixfit model, or is damaged. Make one with "mixfit train".`);
  if (!Object.hasOwn(DECODERS, format)) {
    throw new InputError(
      `${fileName} has the model format ${format}, and this mixfit reads formats 1 to ${FORMAT}. Upgrade mixfit.`,
    );
  }
  const body = bytes.subarray(signature.length);
  if (computeChecksum([body]) !== checksum)
    throw new InputError(
      `${fileName} is damaged or truncated: its checksum does not match. Copy it again, or train again.`,
    );
  try {
    const model = DECODERS[format](body, fileName);
    const issue = createModelSchema().safeParse(model).error?.issues[0];
    if (issue) throw new ModelFormatError(`${formatKeyPath(["model", ...issue.path])}: ${issue.message}`);
    const { nuisances } = model as Model;
    if ((nuisances?.version ?? 1) > NUISANCE_MODEL_VERSION)
      throw new InputError(`${fileName} has nuisance parameters of a later release. Upgrade mixfit.`);
    return { ...(model as Model), ...(nuisances && { nuisances: migrateNuisanceModel(nuisances) }) };
  } catch (error) {
    if (!(error instanceof ModelFormatError)) throw error;
    throw new InputError(`${fileName} does not hold a valid model (${error.message}). Train again.`);
  }
}
