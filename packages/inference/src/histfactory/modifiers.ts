// The parameters that each type of modifier needs, with pyhf's names, order and defaults.
import { InputError, type KeyPath, quote } from "@mixfit/core";
import { createVector, type Vector } from "@mixfit/numeric";
import type { Modifier, Workspace, WorkspaceSample } from "./schema.ts";

/** The parameters that share a modifier's name. The lists have pyhf's keys, so that a measurement can replace them. */
export interface ParameterSet {
  readonly name: string;
  readonly type: Modifier["type"];
  /** Of the first modifier that uses it. */
  readonly path: KeyPath;
  /** The offset of each channel's first bin within the set. A scalar has none. */
  readonly channelOffsets?: ReadonlyMap<number, number>;
  readonly inits: Vector;
  readonly bounds: readonly Vector[];
  readonly fixed: readonly boolean[];
  readonly auxdata?: Vector;
  /** Of a normal constraint, where the width is not 1. */
  readonly sigmas?: Vector;
  /** Of a Poisson constraint, whose mean is the parameter times this. */
  readonly factors?: Vector;
}

interface ModifierUse {
  readonly modifier: Modifier;
  readonly sample: WorkspaceSample;
  readonly channelIndex: number;
  readonly sampleIndex: number;
}

const TYPE_ORDER = ["histosys", "lumi", "normfactor", "normsys", "shapefactor", "shapesys", "staterror"] as const;
const FACTOR_BOUNDS = [0, 10];
export const MIN_GAMMA = 1e-10;
const GAMMA_BOUNDS = [MIN_GAMMA, 10];
const ALPHA_BOUNDS = [-5, 5];

const compareNames = ({ name: left }: { name: string }, { name: right }: { name: string }): number =>
  left < right ? -1 : Number(left > right);

const listSortedIndices = (items: readonly { name: string }[]): number[] =>
  [...items.keys()].toSorted((left, right) => compareNames(items[left], items[right]));

const getPath = ({ modifier, sample, channelIndex, sampleIndex }: ModifierUse): KeyPath => [
  "channels",
  channelIndex,
  "samples",
  sampleIndex,
  "modifiers",
  sample.modifiers.indexOf(modifier),
];

/** A sample's modifiers, by name, without repetitions. */
export function listModifiers({ modifiers }: WorkspaceSample): Modifier[] {
  return modifiers
    .toSorted(
      (left, right) => compareNames(left, right) || Number(left.type > right.type) - Number(left.type < right.type),
    )
    .filter(
      ({ name, type }, index, sorted) =>
        index === 0 || name !== sorted[index - 1].name || type !== sorted[index - 1].type,
    );
}

/** The uses of each name, by type. Names come in the order in which sorted channels and samples first use them. */
function groupUses({ channels }: Workspace): Map<string, ModifierUse[]>[] {
  const groups = TYPE_ORDER.map(() => new Map<string, ModifierUse[]>());
  for (const channelIndex of listSortedIndices(channels)) {
    const { samples } = channels[channelIndex];
    for (const sampleIndex of listSortedIndices(samples)) {
      const sample = samples[sampleIndex];
      for (const modifier of listModifiers(sample))
        groups[TYPE_ORDER.indexOf(modifier.type)]
          .getOrInsert(modifier.name, [])
          .push({ modifier, sample, channelIndex, sampleIndex });
    }
  }
  // pyhf registers staterror sets in a later pass, by name.
  return groups.with(
    -1,
    new Map([...groups.at(-1)!].toSorted(([, [left]], [, [right]]) => compareNames(left.modifier, right.modifier))),
  );
}

type Defaults = Omit<ParameterSet, "name" | "type" | "path">;

const createDefaults = (count: number, initial: number, bounds: Vector): Defaults => ({
  inits: createVector(count, initial),
  bounds: Array.from({ length: count }, () => bounds),
  fixed: Array.from({ length: count }, () => false),
});

/** One free factor for each bin, shared by bin index among the channels. */
function createShapefactorDefaults(uses: readonly ModifierUse[]): Defaults {
  const binCount = uses[0].sample.data.length;
  const other = uses.find(({ sample }) => sample.data.length !== binCount);
  if (other) {
    throw new InputError(
      `The shapefactor ${quote(other.modifier.name)} has ${other.sample.data.length} bins here and ${binCount} in another channel. Rename it in one of them.`,
      getPath(other),
    );
  }
  return {
    ...createDefaults(binCount, 1, FACTOR_BOUNDS),
    channelOffsets: new Map(uses.map(({ channelIndex }) => [channelIndex, 0])),
  };
}

/** Poisson(τ | γ τ) with τ = (yield / uncertainty)². A bin without a positive yield and uncertainty is fixed. */
function createShapesysDefaults([{ modifier, sample, channelIndex }, other]: readonly ModifierUse[]): Defaults {
  if (other) {
    throw new InputError(
      `The shapesys ${quote(modifier.name)} is also on another sample, and cannot be shared. Give each a name of its own, or use staterror.`,
      getPath(other),
    );
  }
  const uncertainties = modifier.data as Vector;
  const fixed = sample.data.map((nominal, bin) => !(nominal > 0 && uncertainties[bin] > 0));
  const factors = sample.data.map((nominal, bin) => (fixed[bin] ? 1 : (nominal / uncertainties[bin]) ** 2));
  return {
    ...createDefaults(fixed.length, 1, GAMMA_BOUNDS),
    channelOffsets: new Map([[channelIndex, 0]]),
    fixed,
    factors,
    auxdata: factors,
  };
}

/** Normal(1 | γ, σ) with σ = √Σ uncertainty² / Σ yield over a channel's samples. A bin without a positive σ is fixed. */
function createStaterrorDefaults(uses: readonly ModifierUse[]): Defaults {
  const [widths, channelOffsets] = [createVector(0), new Map<number, number>()];
  for (const [channelIndex, channelUses] of Map.groupBy(uses, (use) => use.channelIndex)) {
    channelOffsets.set(channelIndex, widths.length);
    for (const bin of channelUses[0].sample.data.keys()) {
      let [total, variance] = [0, 0];
      for (const { sample, modifier } of channelUses) {
        total += sample.data[bin];
        variance += (modifier.data as Vector)[bin] ** 2;
      }
      widths.push(total > 0 ? Math.sqrt(variance) / total : 0);
    }
  }
  return {
    ...createDefaults(widths.length, 1, GAMMA_BOUNDS),
    channelOffsets,
    fixed: widths.map((width) => width === 0),
    sigmas: widths.map((width) => width || 1),
    auxdata: createVector(widths.length, 1),
  };
}

const createAlphaDefaults = (): Defaults => ({ ...createDefaults(1, 0, ALPHA_BOUNDS), auxdata: [0] });

const DEFAULT_FACTORIES: Record<Modifier["type"], (uses: readonly ModifierUse[]) => Defaults> = {
  histosys: createAlphaDefaults,
  // Placeholders: the measurement must give all four lists.
  lumi: () => ({ ...createDefaults(1, 1, FACTOR_BOUNDS), auxdata: [1], sigmas: [1] }),
  normfactor: () => createDefaults(1, 1, FACTOR_BOUNDS),
  normsys: createAlphaDefaults,
  shapefactor: createShapefactorDefaults,
  shapesys: createShapesysDefaults,
  staterror: createStaterrorDefaults,
};

/** The workspace's parameter sets before a measurement changes them. */
export function listParameterSets(workspace: Workspace): ParameterSet[] {
  const sets = new Map<string, ParameterSet>();
  for (const [name, uses] of groupUses(workspace).flatMap((group) => [...group])) {
    const [{ type }, earlier] = [uses[0].modifier, sets.get(name)];
    if (!earlier) sets.set(name, { name, type, path: getPath(uses[0]), ...DEFAULT_FACTORIES[type](uses) });
    else if (earlier.type !== "histosys" || type !== "normsys") {
      throw new InputError(
        `The name ${quote(name)} is a ${type} here and a ${earlier.type} at ${earlier.path.join(".")}. Only histosys and normsys can share a parameter: rename one of them.`,
        getPath(uses[0]),
      );
    }
  }
  return [...sets.values()];
}
