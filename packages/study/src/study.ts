import { hash } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { InputError, quote, sum, type Choice, type Context, type Registry } from "@mixfit/core";
import {
  loadMeasure,
  validateThreadCount,
  recordChoice,
  recordPlugins,
  watchOrphanedFiles,
  type RunSettings,
} from "@mixfit/pipeline";
import { BlobStore } from "./jobs/blob-store.ts";
import type { Executor } from "./jobs/job.ts";
import { createLocalExecutor, type JobEnvironment } from "./jobs/local.ts";
import { runJobGroups, planJobGroups } from "./jobs/schedule.ts";
import { summariseCell, type CellResult, type StudyMeasure, type TrialSink } from "./measures/cell.ts";
import { rankAcrossDataSets } from "./measures/ranking.ts";
import { getCodeHashes, inspectPlugins } from "./plan/code.ts";
import { loadDataSets, type DataSet } from "./plan/data.ts";
import { planCells, usesPlugin, type Block, type Cell, type Dependencies } from "./plan/plan.ts";
import { hashResources } from "./plan/resources.ts";
import { studySchema, type Study, type StudyInput } from "./plan/schema.ts";
import { expandSweep, type SweepPoint } from "./plan/sweep.ts";
import type { StudySummary } from "./measures/summary.ts";
import {
  getPluginModules,
  createContext,
  Pool,
  resolveChoice,
  validate,
  VERSION,
  loadPlugins,
} from "@mixfit/core/host";

export interface StudySettings extends RunSettings {
  /** The directory that keeps finished trials, from which a study resumes. */
  readonly cache: string;
  /** The file that the study was read from. An edit to it does not count as a change beside a plugin. */
  readonly studyFile?: string;
  /** A `redis://` address. Without it, jobs run on this machine's threads. */
  readonly queue?: string;
  /** Takes every trial, in a fixed order, once all are done. */
  readonly onTrials?: TrialSink;
}

export interface StudyCheckReport extends Pick<StudySummary["provenance"], "study"> {
  readonly data: readonly (StudySummary["provenance"]["data"][number] & { readonly classes: readonly string[] })[];
  readonly trials: number;
}

interface ResolvedStudy {
  readonly spec: Study;
  readonly registry: Registry;
  readonly points: readonly SweepPoint[];
  readonly measures: readonly (StudyMeasure & { readonly choice: Choice })[];
}

async function resolveStudy(input: StudyInput, settings: RunSettings): Promise<ResolvedStudy> {
  const spec = validate(studySchema, input, []);
  const registry = await loadPlugins(settings.registry, spec.plugins, resolve(settings.folder ?? "."));
  return { spec, registry, points: expandSweep(spec, registry), measures: await loadMeasures(spec, registry) };
}

function loadMeasures({ measures }: Study, registry: Registry): Promise<ResolvedStudy["measures"]> {
  const choices = [measures]
    .flat()
    .map((input, index) => resolveChoice(registry, "measure", input, ["measures", index]));
  if (choices.length === 0) throw new InputError("Name at least one measure, or remove this key.", ["measures"]);
  return Array.fromAsync(choices, async (choice, index) => {
    if (choices.findIndex(({ use }) => use === choice.use) < index)
      throw new InputError(`The measure ${quote(choice.use)} is listed twice. Keep one.`, ["measures", index]);
    return { name: choice.use, choice, ...(await loadMeasure(choice, registry, ["measures", index])) };
  });
}

async function hashDependencies(
  { registry, points }: ResolvedStudy,
  { folder, studyFile }: StudySettings,
): Promise<Dependencies> {
  const plugins = await inspectPlugins(registry.plugins);
  const code = getCodeHashes(plugins);
  const choices = points.flatMap(({ estimators }) => estimators.map(([, choice]) => choice));
  const resources = hashResources(plugins, {
    options: [
      ...choices.filter((choice) => usesPlugin(choice, registry, code)).map(recordChoice),
      ...points
        .map(({ protocol }) => protocol)
        .filter(({ use }) => Object.hasOwn(code, registry.find("protocol", use).plugin.name)),
    ],
    baseDirectories: [resolve(folder ?? "."), process.cwd()],
    ignoredPaths: studyFile === undefined ? [] : [resolve(studyFile)],
  });
  return { code, resources };
}

function countTrials(cells: readonly Cell[], isCounted: (key: string) => boolean = () => true): number {
  const countInBlock = ({ range, keys }: Block): number => (range.end - range.start) * keys.filter(isCounted).length;
  return sum(cells.map(({ blocks }) => sum(blocks.map(countInBlock))));
}

/** Checks a study and reads all its data, as `study` does, but trains nothing and writes nothing. */
export async function checkStudy(input: StudyInput, settings: RunSettings): Promise<StudyCheckReport> {
  const resolved = await resolveStudy(input, settings);
  const { spec, registry, points } = resolved;
  const dataSets = await loadDataSets(spec, points, { ...settings, registry }, async () => "");
  return {
    study: recordStudy(resolved, dataSets),
    data: dataSets.map(({ name, inputs, features, events }) => ({
      name,
      classes: events.sample.classes,
      inputs,
      features,
    })),
    trials: countTrials(await planCells(spec, dataSets, points, registry, { code: {} })),
  };
}

/** Compares the estimators of `input` on mixtures with known fractions, and resumes from `settings.cache`. */
export async function study(input: StudyInput, settings: StudySettings): Promise<StudySummary> {
  const { threads, signal, onProgress } = settings;
  const resolved = await resolveStudy(input, settings);
  const { spec, registry, points, measures } = resolved;
  const context = createContext({ seed: spec.seed, signal, onProgress });

  const [trials, work] = ["trials", "work"].map((name) => new BlobStore(resolve(settings.cache, name)));
  for (const { directory } of [trials, work]) mkdirSync(directory, { recursive: true });
  const dependencies = await hashDependencies(resolved, settings);
  const dataSets = await loadDataSets(spec, points, { ...settings, registry }, async (bytes) => {
    const key = hash("sha256", bytes);
    await work.write(key, bytes);
    return key;
  });
  const cells = await planCells(spec, dataSets, points, registry, dependencies);
  const trialCounts = { total: countTrials(cells), reused: countTrials(cells, (key) => trials.has(key)) };
  {
    // A thread that is terminated in mid-write cannot remove its temporary file.
    using _orphans = watchOrphanedFiles([trials.directory, work.directory]);
    await using pool = new Pool(getPluginModules(registry) ? validateThreadCount(threads) : 1);
    await using executor = await createExecutor(settings.queue, { work, trials, registry, pool, signal }, context);
    await runJobGroups(planJobGroups(cells, trials, registry, dependencies), executor, context.stage("Running trials"));
  }
  rmSync(work.directory, { recursive: true, force: true });

  const results: CellResult[] = [];
  const failedKeys = new Set<string>();
  const summaryStage = context.stage("Summing up");
  for (const [index, cell] of cells.entries()) {
    const writeTrials: TrialSink = async (rows) => {
      await settings.onTrials?.(rows);
      await summaryStage.progress((index + rows.repeat / spec.repeats) / cells.length);
    };
    results.push(await summariseCell(cell, measures, trials, writeTrials, failedKeys));
  }
  // The cause may lie outside the cache key, as a missing program does, so the next run retries them.
  for (const key of failedKeys) trials.remove(key);
  const { seed, level, repeats } = spec;
  const data = dataSets.map(({ name, inputs, features }) => ({ name, inputs, features }));
  const rankings = (dataSets.length > 1 ? points : []).flatMap((point) => {
    const own = results.filter((_, index) => cells[index].point === point);
    return measures.map((measure) => rankAcrossDataSets(own, measure));
  });
  return {
    format: 1,
    level,
    repeats,
    measures: measures.map(({ name, isHigherBetter }) => ({ name, isHigherBetter })),
    cells: results.map(({ summary }) => summary),
    ...(rankings.length > 0 && { rankings }),
    trials: trialCounts,
    provenance: {
      version: VERSION,
      seed,
      study: recordStudy(resolved, dataSets),
      data,
      plugins: dependencies.code,
    },
  };
}

async function createExecutor(
  queue: string | undefined,
  environment: JobEnvironment,
  context: Context,
): Promise<Executor> {
  if (queue === undefined) return createLocalExecutor(environment);
  if (!getPluginModules(environment.registry))
    throw new InputError("With a queue, name each plugin by its path or package, so that workers can match its code.", [
      "plugins",
    ]);
  const { QueueExecutor } = await import("./queue/coordinator.ts");
  return QueueExecutor.connect(queue, environment, context);
}

/** The study with its defaults filled in. Swept keys have their first values. */
function recordStudy(
  { spec: { plugins, derive, nuisances, sweep, ...rest }, points: [first], measures }: ResolvedStudy,
  dataSets: readonly DataSet[],
): Record<string, unknown> {
  return {
    ...rest,
    plugins: recordPlugins(plugins),
    derive: Object.fromEntries(derive),
    ...(nuisances.length > 0 && { nuisances: Object.fromEntries(nuisances) }),
    data:
      dataSets.length === 1 && dataSets[0].name === "data"
        ? dataSets[0].record
        : Object.fromEntries(dataSets.map(({ name, record }) => [name, record])),
    protocol: first.protocol,
    measures: measures.map(({ choice }) => recordChoice(choice)),
    estimators: Object.fromEntries(first.estimators.map(([name, choice]) => [name, recordChoice(choice)])),
    sweep: Object.fromEntries(sweep),
  };
}
