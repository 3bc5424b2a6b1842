import type { Options } from "@mixfit/core";
import { formatSweepValue } from "./labels.ts";

/** Keys with their values, as "fitter = em, projector.penalty = 1". */
export const formatOptions = (options: Options): string =>
  Object.entries(options)
    .map(([key, value]) => `${key} = ${formatSweepValue(value)}`)
    .join(", ") || "no changes";
