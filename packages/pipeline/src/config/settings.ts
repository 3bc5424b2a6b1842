import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { type Awaitable, type Context, InputError, LIMITS, type Registry, type ResultHeading } from "@mixfit/core";
import { type ContextSettings, createContext, Pool } from "@mixfit/core/host";
import type { Workspace } from "@mixfit/inference/histfactory";

/** Takes the binned likelihood of one estimator and one value of `by`, as a HistFactory workspace. */
export type WorkspaceSink = (
  workspace: Workspace,
  source: Pick<ResultHeading, "estimator" | "group">,
) => Awaitable<void>;

/** How to run. None of it changes the numbers. */
export interface RunSettings extends Pick<ContextSettings, "signal" | "onProgress"> {
  readonly registry: Registry;
  /** Where relative paths start. Default: the working directory. */
  readonly folder?: string;
  /** Default: one for each core. With 1, all work stays on the calling thread. */
  readonly threads?: number;
  /** Files that the caller is going to write. An input among them is refused. */
  readonly outputs?: readonly string[];
  /** Adds to the results' `details` what a report's general plots need. */
  readonly plots?: boolean;
  readonly onWorkspace?: WorkspaceSink;
}

/** The resources of one library call. Disposing of it stops its threads. */
export interface Environment extends AsyncDisposable {
  readonly registry: Registry;
  readonly baseDirectory: string;
  readonly outputs?: readonly string[];
  readonly plots?: boolean;
  readonly onWorkspace?: WorkspaceSink;
  readonly context: Context;
}

/** The absolute directory that relative paths start from. */
export const resolveBaseDirectory = (settings: RunSettings): string => resolve(settings.folder ?? ".");

let coreCount: number | undefined;

/** Returns `threads`, by default the number of cores. Throws unless it is an integer within the limit. */
export function validateThreadCount(threads: number = (coreCount ??= availableParallelism())): number {
  if (Number.isInteger(threads) && threads >= 1 && threads <= LIMITS.threads) return threads;
  throw new InputError(`The number of threads must be a whole number from 1 to ${LIMITS.threads}.`);
}

/** Creates the thread pool and the root context of one library call. The caller must dispose of it. */
export function createEnvironment(settings: RunSettings, seed: number, registry: Registry): Environment {
  const { threads, signal, onProgress } = settings;
  const pool = new Pool(validateThreadCount(threads));

  return {
    registry,
    baseDirectory: resolveBaseDirectory(settings),
    outputs: settings.outputs,
    plots: settings.plots,
    onWorkspace: settings.onWorkspace,
    context: createContext({ seed, pool, signal, onProgress }),
    [Symbol.asyncDispose]: () => pool[Symbol.asyncDispose](),
  };
}
