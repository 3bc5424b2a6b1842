/** Keys and indices from the top of a pipeline down to one value. */
export type KeyPath = readonly PropertyKey[];

export const formatKeyPath = (path: KeyPath): string => path.map(String).join(".");

/** The input or the pipeline is invalid, and the run ends. The message gives the location, the cause and the remedy. */
export class InputError extends Error {
  override readonly name: string = "InputError";
  /** The pipeline key that is invalid, if any. */
  readonly path: KeyPath | undefined;
  /** The message without the key. */
  readonly reason: string;

  constructor(reason: string, path?: KeyPath) {
    super(path?.length ? `${formatKeyPath(path)}: ${reason}` : reason);
    this.reason = reason;
    this.path = path;
  }
}

/** One fit has no solution. `code` and the message become that result's `error`; other results are unaffected. */
export class FitError extends Error {
  override readonly name: string = "FitError";
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** The machine lacks disk space, memory or threads. No component is at fault, and the whole run ends. */
export class ResourceError extends Error {
  override readonly name: string = "ResourceError";
}

/** Tests by name and not with `instanceof`, since a plugin may have its own copy of this module. */
export const isInputError = (error: unknown): error is InputError =>
  Error.isError(error) && error.name === "InputError";

export const isFitError = (error: unknown): error is FitError => Error.isError(error) && error.name === "FitError";

export const isResourceError = (error: unknown): error is ResourceError =>
  Error.isError(error) && error.name === "ResourceError";

/** A `catch` handler that returns undefined for a `FitError`, and rethrows any other error. */
export function ignoreFitError(error: unknown): undefined {
  if (!isFitError(error)) throw error;
}

/** The message of any thrown value. */
export const getErrorMessage = (error: unknown): string => (Error.isError(error) ? error.message : String(error));
