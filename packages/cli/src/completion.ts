import type { FallbackCompletionFunction } from "yargs";

/** The words that may follow a flag or a command, where yargs cannot know them. */
async function listCompletions(previous: string | undefined): Promise<string[] | undefined> {
  if (previous === "schema") return ["pipeline", "study"];
  if (previous !== "list" && previous !== "--fitter") return undefined;
  const components = await (await import("./library.ts")).list();
  if (previous === "--fitter") return components.filter(({ kind }) => kind === "fitter").map(({ name }) => name);
  return [...new Set(components.flatMap(({ kind, name }) => [`${kind}s`, name]))];
}

/** Offers flags only after a dash. Where it offers nothing, the shell completes file names. */
export async function createCompleter(words: readonly string[]): Promise<FallbackCompletionFunction> {
  // Computed in advance, since yargs validates the unfinished command unless the callback responds synchronously.
  const candidates = words[0] === "--get-yargs-completions" ? await listCompletions(words.at(-2)) : undefined;
  return (current, _flags, getDefaultCompletions, done): void => {
    getDefaultCompletions((_error, defaults = []): void => {
      done(current.startsWith("-") ? defaults : (candidates ?? defaults.filter((word) => !word.startsWith("-"))));
    });
  };
}
