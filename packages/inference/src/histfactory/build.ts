import { InputError, quote } from "@mixfit/core";
import { NORMSYS_STRIDE, writeHistosysCoefficients, writeNormsysCoefficients } from "./interpolation.ts";
import { applyMeasurement } from "./measurement.ts";
import type { ConstraintTerms, ModelChannel, ModelParameter, ModelSample, WorkspaceModel } from "./model.ts";
import { listModifiers, listParameterSets, type ParameterSet } from "./modifiers.ts";
import { buildHessianEnvelope } from "./ordering.ts";
import { RateCalculator } from "./rates.ts";
import { type Workspace, WORKSPACE_LIMITS, type WorkspaceSample } from "./schema.ts";
import { checkLimit, validateWorkspace } from "./validation.ts";

export interface WorkspaceOptions {
  /** Default: the first. */
  readonly measurement?: string;
  /** Ignore the observations, which may then be absent. */
  readonly blind?: boolean;
}

function listParameters({
  name,
  type,
  channelOffsets,
  inits,
  bounds,
  fixed,
  auxdata,
  sigmas,
  factors,
}: ParameterSet): ModelParameter[] {
  return inits.map((initial, index) => ({
    name: channelOffsets ? `${name}[${index}]` : name,
    type,
    initial,
    bounds: [bounds[index][0], bounds[index][1]],
    isFixed: fixed[index] || bounds[index][0] === bounds[index][1],
    constraint: auxdata && {
      centre: auxdata[index] / (factors?.[index] ?? 1),
      width: factors ? 1 / Math.sqrt(factors[index]) : (sigmas?.[index] ?? 1),
    },
  }));
}

/** A fixed parameter's term is a constant, and is left out. */
function buildConstraints(
  sets: readonly ParameterSet[],
  parameters: readonly ModelParameter[],
  isPoisson: boolean,
): { terms: ConstraintTerms; auxdata: Float64Array } {
  const entries = sets
    .flatMap(({ inits, auxdata, sigmas, factors }) =>
      inits.map((_, i) => ({ value: auxdata?.[i], scale: (factors ?? sigmas)?.[i] ?? 1, hasFactor: Boolean(factors) })),
    )
    .map((entry, index) => ({ ...entry, index }))
    .filter(
      ({ value, hasFactor, index }) => value !== undefined && hasFactor === isPoisson && !parameters[index].isFixed,
    );
  return {
    terms: {
      indices: Int32Array.from(entries, ({ index }) => index),
      scales: Float64Array.from(entries, ({ scale }) => scale),
    },
    auxdata: Float64Array.from(entries, ({ value }) => value!),
  };
}

function buildSample(sample: WorkspaceSample, getIndex: (name: string) => number): ModelSample {
  const { name, data: nominal } = sample;
  const modifiers = listModifiers(sample);
  const listIndices = (selected: readonly { name: string }[]): Int32Array =>
    new Int32Array(selected.map((modifier) => getIndex(modifier.name)));
  // Published workspaces have many modifiers that change nothing.
  const histosys = modifiers
    .filter((modifier) => modifier.type === "histosys")
    .filter(({ data }) => nominal.some((value, bin) => data.hi_data[bin] !== value || data.lo_data[bin] !== value));
  const normsys = modifiers
    .filter((modifier) => modifier.type === "normsys")
    .filter(({ data }) => data.hi !== 1 || data.lo !== 1);
  const histosysCoefficients = new Float64Array(2 * nominal.length * histosys.length);
  histosys.forEach(({ data }, i) =>
    writeHistosysCoefficients(nominal, data.hi_data, data.lo_data, histosysCoefficients, 2 * nominal.length * i),
  );
  const normsysCoefficients = new Float64Array(NORMSYS_STRIDE * normsys.length);
  normsys.forEach(({ data }, i) => writeNormsysCoefficients(data.hi, data.lo, normsysCoefficients, NORMSYS_STRIDE * i));
  return {
    name,
    nominal: new Float64Array(nominal),
    histosysIndices: listIndices(histosys),
    histosysCoefficients,
    normsysIndices: listIndices(normsys),
    normsysCoefficients,
    factorIndices: listIndices(modifiers.filter(({ type }) => type === "normfactor" || type === "lumi")),
    perBinIndices: listIndices(
      modifiers.filter(({ type }) => type === "shapefactor" || type === "shapesys" || type === "staterror"),
    ),
  };
}

function mergeIndices(lists: readonly Int32Array[]): Int32Array {
  const union = new Set<number>();
  for (const list of lists) for (let i = 0; i < list.length; i++) union.add(list[i]);
  return Int32Array.from(union).sort();
}

function buildChannels(
  { channels }: Workspace,
  getIndex: (name: string, channelIndex: number) => number,
): ModelChannel[] {
  let totalBinCount = 0;
  return channels.map(({ name, samples: given }, channelIndex) => {
    const samples = given.map((sample) => buildSample(sample, (modifier) => getIndex(modifier, channelIndex)));
    const [binOffset, binCount] = [totalBinCount, samples[0].nominal.length];
    totalBinCount += binCount;
    const scalarIndices = mergeIndices(
      samples.flatMap((sample) => [sample.histosysIndices, sample.normsysIndices, sample.factorIndices]),
    );
    const jacobianSize = scalarIndices.length * (binCount + 2 * samples.length);
    checkLimit(
      jacobianSize,
      WORKSPACE_LIMITS.matrixElements,
      `derivatives in the channel ${quote(name)}`,
      "Merge bins or prune modifiers.",
    );
    return {
      name,
      binOffset,
      binCount,
      samples,
      scalarIndices,
      perBinIndices: mergeIndices(samples.map((sample) => sample.perBinIndices)),
    };
  });
}

/** The observed counts of all bins. Each must have a probability above 0 under the `expected` counts. */
function collectCounts(
  { observations }: Workspace,
  channels: readonly ModelChannel[],
  expected: Float64Array,
): Float64Array {
  const counts = new Float64Array(expected.length);
  const indices = new Map(observations.map(({ name }, index) => [name, index]));
  for (const { name, binOffset } of channels) {
    const index = indices.get(name);
    if (index === undefined)
      throw new InputError(
        `The channel ${quote(name)} has no observation. Add one with that name and a count for each bin.`,
        ["observations"],
      );
    const { data } = observations[index];
    const bin = data.findIndex((count, i) => count > 0 && expected[binOffset + i] === 0);
    if (bin >= 0) {
      throw new InputError(
        `The count is ${data[bin]}, but the samples of ${quote(name)} expect 0 events in this bin at the initial parameter values, so the likelihood is 0. Merge the bin, give a sample a yield in it, or change inits.`,
        ["observations", index, "data", bin],
      );
    }
    counts.set(data, binOffset);
  }
  return counts;
}

/** One sample may be negative, as with interference or negative weights, but a bin's total may not. */
function checkExpectedCounts(channels: readonly ModelChannel[], expected: Float64Array): void {
  for (const [channelIndex, { binOffset, binCount, samples }] of channels.entries()) {
    const bin = expected
      .subarray(binOffset, binOffset + binCount)
      .findIndex((count) => !(count >= 0 && count < Infinity));
    if (bin < 0) continue;
    const sampleIndex = samples.findIndex(({ nominal }) => nominal[bin] < 0);
    throw new InputError(
      `The channel expects ${expected[binOffset + bin]} events in bin ${bin} at the initial parameter values. Correct the yields or inits, so that the total is finite and not negative.`,
      ["channels", channelIndex, "samples", ...(sampleIndex < 0 ? [] : [sampleIndex, "data", bin])],
    );
  }
}

/** Validates parsed JSON as a HistFactory workspace, and builds the model of one of its measurements. */
export function buildWorkspaceModel(
  json: unknown,
  { measurement, blind = false }: WorkspaceOptions = {},
): WorkspaceModel {
  const workspace = validateWorkspace(json);
  const { name, path, sets, poi, warnings } = applyMeasurement(workspace, listParameterSets(workspace), measurement);
  let parameterCount = 0;
  const layout = new Map(
    sets.map((set) => [set.name, { set, start: (parameterCount += set.inits.length) - set.inits.length }]),
  );
  const scalarCount = sets.filter(({ channelOffsets }) => !channelOffsets).length;
  checkLimit(scalarCount, WORKSPACE_LIMITS.scalarParameters, "scalar parameters", "Prune or merge modifiers.");
  checkLimit(
    parameterCount,
    WORKSPACE_LIMITS.parameters,
    "parameters",
    "Merge bins, or replace shapesys by a shared staterror.",
  );

  const parameters = sets.flatMap(listParameters);
  const channels = buildChannels(workspace, (modifier, channelIndex) => {
    const { set, start } = layout.get(modifier)!;
    return start + (set.channelOffsets?.get(channelIndex) ?? 0);
  });
  const envelope = buildHessianEnvelope(channels, parameterCount);
  checkLimit(
    envelope.elementCount,
    WORKSPACE_LIMITS.matrixElements,
    "second derivatives",
    "Merge bins or prune modifiers.",
  );
  const expected = new RateCalculator(channels, parameterCount).computeRates(parameters.map(({ initial }) => initial));
  checkExpectedCounts(channels, expected);
  const [normal, poisson] = [false, true].map((isPoisson) => buildConstraints(sets, parameters, isPoisson));
  return {
    measurement: name,
    configPath: path,
    parameters,
    poiIndex: poi === "" ? undefined : layout.get(poi)!.start,
    channels,
    normalTerms: normal.terms,
    poissonTerms: poisson.terms,
    envelope,
    data: {
      counts: blind ? expected : collectCounts(workspace, channels, expected),
      normal: normal.auxdata,
      poisson: poisson.auxdata,
    },
    isBlind: blind,
    warnings,
  };
}
