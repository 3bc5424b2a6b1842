import { debuglog } from "node:util";
import type { Context } from "./contracts/context.ts";
import type { Notice } from "./contracts/notice.ts";
import type { Result } from "./contracts/result.ts";
import { isFitError, isInputError, isResourceError, getErrorMessage } from "./errors.ts";

const logDebug = debuglog("mixfit");

/** The `error` of an estimator's result. Rethrows an `InputError`, a `ResourceError` or a cancellation, which end the run. */
export async function describeFailure(error: unknown, context: Context): Promise<Notice> {
  await context.progress(1);
  if (isInputError(error) || isResourceError(error)) throw error;
  logDebug("%O", error);
  return { code: isFitError(error) ? error.code : "part-failed", message: getErrorMessage(error) };
}

/** A slice without mixture events has an `error` in place of fractions, but is a property of the data, not a failure. */
export const isEmptySlice = ({ error, slice }: Result): boolean => slice !== undefined && error?.code === "no-events";

/** Whether a result makes the run fail. */
export const isFailure = (result: Result): boolean => result.error !== undefined && !isEmptySlice(result);
