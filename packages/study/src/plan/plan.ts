import { hash } from "node:crypto";
import { formatCount, InputError, type PartKind, type Registry } from "@mixfit/core";
import { getSlotChoice, SLOTS, VERSION } from "@mixfit/core/host";
import { type EstimatorConfig, listCandidates, loadProtocol, type ProtocolConfig } from "@mixfit/pipeline";
import type { CodeHashes } from "./code.ts";
import type { DataSet } from "./data.ts";
import { BLOCK_SIZE, type SampleSet } from "./samples.ts";
import type { Study } from "./schema.ts";
import { validateMixtureSizes, validateTrainingSize } from "./sizes.ts";
import type { Split } from "./split.ts";
import type { SweepPoint } from "./sweep.ts";

const MAX_TRIALS = 10_000_000;

/** The SHA-256 of the JSON of `settings`, which is used as a blob key or a job id. */
export const hashJson = (settings: unknown): string => hash("sha256", JSON.stringify(settings));

/** What the training job and the trials jobs of one repeat have in common. */
export interface RepeatConfig extends Split {
  readonly version: string;
  readonly code: CodeHashes;
  /** A hash of the files that the plugins may read. It only distinguishes jobs and their outputs. */
  readonly resources?: string;
  /** The blob key of the data set. */
  readonly data: string;
  readonly level: number;
  readonly resampledErrors: boolean;
}

/** The mixtures [`start`, `end`) of one repeat: drawn by `protocol`, or stored in the blob `samples`. */
export type MixtureRange = { readonly start: number; readonly end: number } & (
  | { readonly protocol: ProtocolConfig; readonly samples?: undefined }
  | { readonly protocol?: undefined; readonly samples: string }
);

/** Some mixtures of one repeat, with the cache key of each estimator's trials on them. */
export interface Block {
  readonly config: Omit<RepeatConfig, keyof Dependencies>;
  readonly range: MixtureRange;
  readonly keys: readonly string[];
}

/** One data set at one point of the sweep. */
export interface Cell {
  readonly data: DataSet;
  readonly point: SweepPoint;
  /** With `events` as a number. */
  readonly protocol: ProtocolConfig & { readonly events: number };
  /** For each estimator, whether its trials run a plugin's code. */
  readonly hasPlugin: readonly boolean[];
  /** In order of repeat, then of mixture. */
  readonly blocks: readonly Block[];
}

/** What trials depend on besides their settings and events. */
export type Dependencies = Pick<RepeatConfig, "code" | "resources">;

type ComponentName = readonly [kind: PartKind, name: string];

function listComponents(estimator: EstimatorConfig, registry: Registry): ComponentName[] {
  const components = listCandidates(estimator).flatMap((choice): ComponentName[] => [
    ["estimator", choice.use],
    ...SLOTS.flatMap((slot): ComponentName[] => {
      const slotChoice = getSlotChoice(registry, choice, slot);
      return slotChoice ? [[slot, slotChoice.use]] : [];
    }),
  ]);
  const { select } = estimator;
  return select ? [...components, ["protocol", select.protocol.use], ["measure", select.measure.use]] : components;
}

const isFromPlugin = ([kind, name]: ComponentName, registry: Registry, hashes: CodeHashes): boolean =>
  Object.hasOwn(hashes, registry.find(kind, name).plugin.name);

/** Whether an estimator has a component from outside mixfit. It may then reach any plugin. */
export const usesPlugin = (estimator: EstimatorConfig, registry: Registry, hashes: CodeHashes): boolean =>
  listComponents(estimator, registry).some((component) => isFromPlugin(component, registry, hashes));

const describeSamples = ({ ids, meanEventCount }: SampleSet): Cell["protocol"] => ({
  use: "pre-drawn",
  mixtures: ids.length,
  events: Math.round(meanEventCount),
  replacement: false,
  counts: "exact",
});

/** One cell per data set and sweep point, with its blocks. Throws an `InputError` if a sample is too small. */
export async function planCells(
  study: Study,
  dataSets: readonly DataSet[],
  points: readonly SweepPoint[],
  registry: Registry,
  dependencies: Dependencies,
): Promise<Cell[]> {
  const { seed, level, repeats, resampledErrors } = study;
  let trialCount = 0;

  async function planCell(data: DataSet, point: SweepPoint): Promise<Cell> {
    const { trainingEvents, estimators } = point;
    const { name, events, samples } = data;
    // Only events that were read as the training sample can be varied.
    const drawNuisances = events.nuisances && !events.test && (point.protocol.drawNuisances ?? true);
    const protocol = { ...point.protocol, drawNuisances };
    const populations = samples
      ? undefined
      : await loadProtocol(
          protocol,
          { classes: events.sample.classes, naturalFractions: events.naturalFractions },
          registry,
          ["protocol"],
        );
    const mixtureCount = populations?.mixtureCount ?? samples!.ids.length;
    trialCount += repeats * mixtureCount * estimators.length;
    if (trialCount > MAX_TRIALS)
      throw new InputError(`The limit is ${formatCount(MAX_TRIALS, "trial")}. Split the study.`, ["protocol"]);

    const hasPluginProtocol = !samples && isFromPlugin(["protocol", protocol.use], registry, dependencies.code);
    const hasPlugin = estimators.map(
      ([, choice]) => hasPluginProtocol || usesPlugin(choice, registry, dependencies.code),
    );
    const holdout = samples || events.test ? 0 : point.holdout;
    const blocks: Block[] = [];
    let sizeSum = 0;
    for (let repeat = 0; repeat < repeats; repeat++) {
      const config = {
        version: VERSION,
        data: data.key,
        seed,
        level,
        resampledErrors,
        repeat,
        holdout,
        trainingEvents,
      };
      validateTrainingSize(name, events.sample, config);
      if (populations) sizeSum += validateMixtureSizes(name, events, config, populations, protocol);
      for (let start = 0; start < mixtureCount; start += BLOCK_SIZE) {
        const end = Math.min(mixtureCount, start + BLOCK_SIZE);
        const range = samples ? { start, end, samples: samples.keys[start / BLOCK_SIZE] } : { start, end, protocol };
        // A mixture does not depend on how many follow it, so a longer study reuses a shorter one.
        const source = range.samples ?? { ...protocol, mixtures: 0 };
        const keys = estimators.map(([, choice], index) =>
          hashJson([config, hasPlugin[index] ? dependencies : {}, source, start, end, choice]),
        );
        blocks.push({ config, range, keys });
      }
    }
    const described = samples ? describeSamples(samples) : { ...protocol, events: Math.round(sizeSum / repeats) };
    return { data, point, protocol: described, hasPlugin, blocks };
  }

  const pairs = dataSets.flatMap((data) => points.map((point) => ({ data, point })));
  return Array.fromAsync(pairs, ({ data, point }) => planCell(data, point));
}
