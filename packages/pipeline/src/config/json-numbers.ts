import { type JsonNumber, z } from "@mixfit/core";

const NON_FINITE_NAMES = new Set(["-Infinity", "Infinity", "NaN"]);

/** `JSON.stringify` writes a non-finite number as null, so the result document holds it as a string. */
export const encodeJsonNumber = (value: number): JsonNumber =>
  Number.isFinite(value) ? value : (String(value) as JsonNumber);

/** Any number, NaN included, or the output of `encodeJsonNumber`, so that a recorded pipeline can be run again. */
export const jsonNumberSchema = z
  .custom<JsonNumber>(
    (value) => typeof value === "number" || (typeof value === "string" && NON_FINITE_NAMES.has(value)),
    "Expected a number.",
  )
  .meta({ type: "number" })
  .transform(Number);
