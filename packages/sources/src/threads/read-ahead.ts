/**
 * Yields the output of each job, in order. Taking a job from `jobs` starts it, and `depth` of them are taken before
 * they are needed. An error in taking one is thrown after the outputs that precede it.
 */
export async function* readAhead<Output>(
  jobs: Iterable<() => Promise<Output>>,
  depth: number,
): AsyncGenerator<Output, void> {
  const queue: (() => Promise<Output>)[] = [];
  for (const job of deferErrors(jobs)) if (queue.push(job) > depth) yield await queue.shift()!();
  for (const job of queue) yield await job();
}

function* deferErrors<Output>(jobs: Iterable<() => Promise<Output>>): Generator<() => Promise<Output>> {
  try {
    yield* jobs;
  } catch (error) {
    yield (): Promise<Output> => Promise.reject(error);
  }
}
