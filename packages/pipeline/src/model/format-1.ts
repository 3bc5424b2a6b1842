// The migration from format 1, which release 0.1.0 wrote: a V8 structured clone of a model with other key names.
import { getErrorMessage, InputError } from "@mixfit/core";
import { deserialise, isRecord, serialise } from "@mixfit/core/host";
import { ModelFormatError } from "./container.ts";

function deserialiseBody(body: Buffer, fileName: string): unknown {
  try {
    return deserialise(body);
  } catch (cause) {
    // A structured clone starts with a tag and the version of V8's wire format.
    const [tag, supportedVersion] = serialise(null);
    if (!(body[0] === tag && body[1] > supportedVersion)) throw new ModelFormatError(getErrorMessage(cause), { cause });
    throw new InputError(
      `${fileName} was written by a newer Node.js: its V8 serialisation format is ${body[1]}, and Node.js ${process.versions.node} reads up to ${supportedVersion}. Upgrade Node.js, or train again.`,
    );
  }
}

/** Leaves a malformed value as it is, for validation to report. */
function mapItems(list: unknown, transform: (item: unknown) => unknown): unknown {
  return Array.isArray(list) ? list.map(transform) : list;
}

function migrateEstimator(estimator: unknown): unknown {
  if (!isRecord(estimator)) return estimator;
  const { learned, ...rest } = estimator;
  return { ...rest, trainedStates: learned };
}

/** The body of a file of format 1 as a model of format 2, not yet validated. Every state in it has version 1. */
export function migrateFormat1(body: Buffer, fileName: string): unknown {
  const model = deserialiseBody(body, fileName);
  if (!isRecord(model)) return model;
  const { question, recipe, missing, available, slices, ...rest } = model;
  return {
    ...rest,
    inferenceOptions: question,
    preprocessing: recipe,
    missingProportions: missing,
    availableColumns: available,
    slices: mapItems(slices, (estimators) => mapItems(estimators, migrateEstimator)),
  };
}
