import { createRequire } from "node:module";
import yargs, { type Options } from "yargs";
import { hideBin } from "yargs/helpers";
import { createCompleter } from "./completion.ts";

const { version } = createRequire(import.meta.url)("../package.json") as { version: string };

// Imported on use, so that `--help` loads nothing but yargs.
const loadCommands = (): Promise<typeof import("./commands.ts")> => import("./commands.ts");
const loadKitCommands = (): Promise<typeof import("./kit-commands.ts")> => import("./kit-commands.ts");

// Repeating a flag overrides it, as it does in a shell alias.
const takeLast = <Value>(value: Value | Value[]): Value => (Array.isArray(value) ? value.at(-1)! : value);

type Flag<Type, In, Out = In> = { type: Type; requiresArg: true; describe: string; coerce: (value: In) => Out };

function defineTextFlag(describe: string): Flag<"string", string> {
  return { type: "string", requiresArg: true, describe, coerce: takeLast };
}

function defineNumberFlag(describe: string): Flag<"number", number> {
  return { type: "number", requiresArg: true, describe, coerce: takeLast };
}

function defineListFlag(describe: string): Flag<"string", string, string[]> {
  return { ...defineTextFlag(describe), coerce: (value) => [value].flat().flatMap((list) => list.split(",")) };
}

function defineRepeatedFlag(describe: string): { type: "string"; array: true; nargs: 1; describe: string } {
  return { type: "string", array: true, nargs: 1, describe };
}

const LIST_FLAGS = { json: { type: "boolean", describe: "Print JSON alone on stdout" } } as const;

const CHECK_FLAGS = {
  ...LIST_FLAGS,
  set: defineRepeatedFlag("Override a key: a.b=c"),
  threads: defineNumberFlag("Threads to use [default: all cores]"),
  quiet: { type: "boolean", describe: "Show no progress" },
} as const satisfies Record<string, Options>;

const RUN_FLAGS = {
  ...CHECK_FLAGS,
  out: defineTextFlag("Also write result.json, report.html and its figures in this directory"),
};

const EXPORT_FLAG = {
  "export-workspace": defineTextFlag("Write the binned likelihood to this file, as a HistFactory JSON workspace"),
};

const EVENT_FLAGS = {
  ...RUN_FLAGS,
  ...EXPORT_FLAG,
  "per-event": defineTextFlag("Write each mixture event's posteriors and sWeights to this CSV file"),
};

const PLUGIN_FLAG = {
  plugin: defineRepeatedFlag("Load a plugin, by path or package name"),
} as const;

const FILE = { type: "string", demandOption: true } as const;

const parser = yargs(hideBin(process.argv))
  .scriptName("mixfit")
  .locale("en")
  .usage("$0 <command>\n\nEstimates the fractions of classes in a mixture, from labelled events.")
  .command(
    "run <pipeline>",
    "Run a YAML pipeline",
    (command) => command.positional("pipeline", FILE).options(EVENT_FLAGS),
    async (flags) => (await loadCommands()).handleRun(flags.pipeline, flags),
  )
  .command(
    "estimate <training> <mixture>",
    "Estimate with the defaults and no YAML",
    (command) =>
      command
        .positional("training", FILE)
        .positional("mixture", FILE)
        // Otherwise yargs turns "-", for standard input, into an empty string.
        .nargs({ training: 1, mixture: 1 })
        .options({
          label: { ...defineTextFlag("The training column that holds the class"), demandOption: true },
          weight: defineTextFlag("The training column of weights"),
          group: defineTextFlag("The training column that identifies related events"),
          by: defineTextFlag("Give one result for each value of this mixture column"),
          features: defineListFlag("The columns to use, with commas between"),
          exclude: defineListFlag("Columns not to use, with commas between"),
          ...PLUGIN_FLAG,
          ...EVENT_FLAGS,
        }),
    async ({ training, mixture, label, weight, group, by, features, exclude, ...flags }) =>
      (await loadCommands()).handleEstimate(training, mixture, { label, weight, group, by, features, exclude }, flags),
  )
  .command(
    "fit <histograms>",
    "Fit histograms (JSON, a table with a row for each bin, or ROOT), or a HistFactory JSON workspace",
    (command) =>
      command.positional("histograms", FILE).options({
        fitter: defineTextFlag("The fitter's name"),
        data: defineTextFlag("The mixture's column or histogram [default: data]"),
        templates: defineListFlag("The classes' columns or histograms [default: the others]"),
        exact: {
          ...defineListFlag("The templates that have no statistical uncertainty; all of them if none is named"),
          requiresArg: false,
        },
        asimov: { type: "boolean", describe: "The data are expected counts, which need not be integers" },
        by: defineTextFlag("Give one independent result for each value of this column"),
        "slice-by": defineTextFlag("The same for a numeric column, with the nuisance parameters shared"),
        nuisance: defineRepeatedFlag("Profile a parameter, from tables at +1 and -1: NAME=UP,DOWN"),
        variation: defineRepeatedFlag("Also fit this table's templates, for a systematic error: NAME=FILE"),
        alternative: defineRepeatedFlag("Also fit this table's templates, as another model: NAME=FILE"),
        patch: defineRepeatedFlag("Apply a JSON patch or a patchset to the workspace"),
        "patch-name": defineTextFlag("The patch to take from a patchset"),
        measurement: defineTextFlag("The workspace's measurement [default: the first]"),
        blind: { type: "boolean", describe: "Ignore the workspace's observations, and give expected limits" },
        ...PLUGIN_FLAG,
        ...RUN_FLAGS,
        ...EXPORT_FLAG,
      }),
    async (flags) => (await loadCommands()).handleFit(flags.histograms, flags),
  )
  .command(
    "train <pipeline>",
    "Train once, and save a model",
    (command) =>
      command
        .positional("pipeline", FILE)
        .options({ model: { ...defineTextFlag("The file to write"), demandOption: true }, ...CHECK_FLAGS }),
    async (flags) => (await loadCommands()).handleTrain(flags.pipeline, flags.model, flags),
  )
  .command(
    "apply <model> <mixture>",
    "Estimate a mixture with a saved model",
    (command) =>
      command
        .positional("model", FILE)
        .nargs("mixture", 1)
        .positional("mixture", FILE)
        .options({ ...PLUGIN_FLAG, ...EVENT_FLAGS }),
    async (flags) => (await loadCommands()).handleApply(flags.model, flags.mixture, flags),
  )
  .command(
    "features <pipeline>",
    "Rank the features, and forecast the errors",
    (command) =>
      command.positional("pipeline", FILE).options({
        events: defineNumberFlag("The mixture's size [default: 10000]"),
        fractions: defineListFlag("Its fractions, as proton=0.7,iron=0.3 [default: equal]"),
        ...RUN_FLAGS,
        out: defineTextFlag("Also write features.json in this directory"),
      }),
    async ({ pipeline, events, fractions, ...flags }) => {
      const pairs = fractions
        ?.map((pair) => pair.split("="))
        .map(([name, fraction]) => [name.trim(), Number(fraction)] as const);
      const forecast = { events, fractions: pairs && Object.fromEntries(pairs) };
      await (await loadCommands()).handleFeatures(pipeline, forecast, flags);
    },
  )
  .command(
    "study <study>",
    "Compare estimators on mixtures with known fractions",
    (command) =>
      command.positional("study", FILE).options({
        out: { ...defineTextFlag("The directory for the results, from which a study resumes"), demandOption: true },
        queue: defineTextFlag("Send the jobs to workers, through redis://host:port"),
        ...CHECK_FLAGS,
      }),
    async (flags) => (await loadCommands()).handleStudy(flags.study, flags.out, flags.queue, flags),
  )
  .command(
    "worker",
    "Run a study's jobs from a queue",
    (command) =>
      command.options({
        queue: { ...defineTextFlag("The server, as redis://host:port"), demandOption: true },
        ...PLUGIN_FLAG,
        threads: CHECK_FLAGS.threads,
        quiet: CHECK_FLAGS.quiet,
      }),
    async (flags) => (await loadCommands()).handleWorker(flags.queue, flags),
  )
  .command(
    "check <pipeline>",
    "Check a pipeline and its input, without training",
    (command) => command.positional("pipeline", FILE).options(CHECK_FLAGS),
    async (flags) => (await loadCommands()).handleCheck(flags.pipeline, flags),
  )
  .command(
    "list [name]",
    "List the components and their options",
    (command) =>
      command
        .positional("name", { type: "string", describe: "One component or kind" })
        .options({ ...PLUGIN_FLAG, ...LIST_FLAGS }),
    async (flags) => (await loadCommands()).handleList(flags.name, flags),
  )
  .command(
    "init [training] [mixture]",
    "Write a starter pipeline for your files, or a plugin",
    (command) =>
      command
        .positional("training", { type: "string", describe: "Labelled events [default: toys]" })
        .positional("mixture", { type: "string", describe: "The events to estimate [default: a closure test]" })
        .options({
          label: defineTextFlag("The training column that holds the class [default: detected from the files]"),
          plugin: defineTextFlag("Write a plugin's package with this name"),
          out: defineTextFlag("The directory to write in"),
          threads: CHECK_FLAGS.threads,
          quiet: CHECK_FLAGS.quiet,
        }),
    async ({ training, mixture, label, plugin, ...flags }) =>
      (await loadKitCommands()).handleInit({ training, mixture, label }, plugin, flags),
  )
  .command(
    "schema [subject]",
    "Print the JSON Schema of a pipeline or a study",
    (command) =>
      command
        .positional("subject", {
          type: "string",
          default: "pipeline",
          describe: '"pipeline", "study", or a YAML file, whose plugins are then included',
        })
        .options({ ...PLUGIN_FLAG, json: { ...LIST_FLAGS.json, hidden: true } }),
    async (flags) => (await loadKitCommands()).handleSchema(flags.subject, flags),
  )
  .completion(
    "completion",
    "Print a script that completes commands in bash or zsh",
    await createCompleter(hideBin(process.argv)),
  )
  .demandCommand(1, "Name a command")
  .recommendCommands()
  .strict()
  .parserConfiguration({ "dot-notation": false, "camel-case-expansion": false })
  .alias("help", "h")
  .version(version)
  .fail((message: string | null, error: Error | undefined) => {
    if (message === null) throw error;
    // The message may repeat a queue's address, password and all.
    const safe = message.replaceAll(/\/\/\S*@/g, "//…@").replace(/\.$/, "");
    throw Object.assign(new Error(`${safe} (see mixfit --help)`), { name: "InputError" });
  });

// A reader such as `head` may close the pipe early, which is not an error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") return;
  process.stderr.write(`error: Cannot write the result: ${error.message}\n`);
  process.exitCode = 1;
});

try {
  await parser.parseAsync();
} catch (error) {
  (await loadCommands()).printError(error);
}
