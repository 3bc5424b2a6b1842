export type Awaitable<Value> = Value | Promise<Value>;

/** What a random stream is for, such as `"weights", fold`. Never an estimator's name or position. */
export type Purpose = readonly (string | number)[];

/** A seeded stream of random numbers. */
export interface Random {
  /** Uniform on [0, 1). It also serves as a source for d3-random. */
  readonly uniform: () => number;
  readonly normal: () => number;
  readonly poisson: (mean: number) => number;
  /** An integer from 0 to `count - 1`. */
  readonly integer: (count: number) => number;
  /** An index, drawn with the given probabilities. */
  readonly pick: (probabilities: readonly number[]) => number;
  /** Shuffles in place. */
  readonly shuffle: <Items extends { length: number; [index: number]: unknown }>(items: Items) => Items;
}

/** An exported function, with the URL of its module so that another thread can import it. */
export interface Task<Input, Output> {
  readonly module: string;
  readonly run: (input: Input, context: Context) => Awaitable<Output>;
}

export interface ParallelOptions {
  /** Stay on this thread, for work that is shorter than a thread's start or cannot leave it. */
  readonly inline?: boolean;
}

/** What core gives every component: randomness, threads, progress and cancellation. */
export interface Context {
  readonly seed: number;
  /** How many tasks run at once. Results must not depend on it. */
  readonly threads: number;
  /** The stream for one purpose: the same seed and purpose give the same numbers on any thread. */
  readonly random: (...purpose: Purpose) => Random;
  /** A context with a seed of its own, so that code run once for each fold, say, gets independent streams. */
  readonly derive: (...purpose: Purpose) => Context;
  /** Runs a task on each input. Inputs and outputs are plain data; shared buffers are not copied. */
  readonly parallel: <Input, Output>(
    task: Task<Input, Output>,
    inputs: readonly Input[],
    options?: ParallelOptions,
  ) => Promise<Output[]>;
  /** Reports progress from 0 to 1, and throws once the run is cancelled. Await it every 0.1 s or so. */
  readonly progress: (done: number) => Promise<void>;
  /** A context whose progress from 0 to 1 fills this range of the present one. */
  readonly span: (from: number, to: number) => Context;
  /** A context whose progress is shown under a new title, or not at all under an empty one. */
  readonly stage: (title: string) => Context;
}
