// Builds the binned likelihood as a HistFactory workspace. docs/hypothesis-tests.md has the model.
import { getYieldName } from "@mixfit/inference";
import type { Workspace } from "@mixfit/inference/histfactory";
import {
  addScaled,
  combineRows,
  createVector,
  multiplyElementwise,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import type { Channel, Systematic } from "./channel.ts";
import { countEffectiveEvents, estimateEventWeights, type Histogram } from "./histograms.ts";
import { modelShiftNoise, type NormalisedTemplate } from "./independent-shifts.ts";
import { computeChanges, type YieldScope } from "./shifts.ts";
import { type KnownValues, resolveYieldPriors, type YieldPrior } from "./yields.ts";

type Sample = Workspace["channels"][number]["samples"][number];
type Modifier = Sample["modifiers"][number];
type ParameterConfig = Workspace["measurements"][number]["config"]["parameters"][number];

export interface WorkspaceDesign extends KnownValues {
  readonly classes: readonly string[];
  /** The class that the bins resolve. */
  readonly signalIndex: number;
  /** Whether its yield is free, whatever the pipeline says of it. */
  readonly isTested: boolean;
  /** Whether its yield is one parameter for all channels, in the proportions of the training sample. */
  readonly combineSlices: boolean;
}

/** A parameter's changes to the bins of a sample at +1 and −1: of their contents, or of the logarithms of those. */
interface Effect extends Pick<Systematic, "name" | "interpolation"> {
  readonly up: Vector;
  readonly down: Vector;
  /** The parameter's nominal value. */
  readonly centre: number;
  readonly isNoise?: boolean;
}

type EffectSource = Pick<Systematic, "name" | "prior" | "interpolation">;

/** One class in all bins of a channel, in counts. */
interface ClassModel {
  readonly name: string;
  readonly contents: Vector;
  readonly errors: Vector;
  /** Of a free yield. */
  readonly factor?: { readonly name: string; readonly initial: number };
  readonly effects: readonly Effect[];
}

/** Stands for a background bin without a training event, which HistFactory would take to be exactly 0. */
const EMPTY_BIN_EVENTS = 0.01;
/** A content this many standard errors below 0 is real, as from interference, and is kept. */
const REAL_NEGATIVE_SIGNIFICANCE = 5;
/** A fit that ends on a bound would overstate the significance, so the bounds are far wider than pyhf's defaults. */
const MAX_PULL = 20;
const MAX_YIELD_PULL = 100;
const FACTOR_BOUNDS = [1e-10, 10] as const;
/** HistFactory has no flat prior. It is a normal one of this width, up to half of that on each side. */
const FLAT_WIDTH = 10;
/** The centre of such a parameter of a normsys, whose interpolation is exactly exponential only beyond 1. */
const FLAT_CENTRE = 1.5;

const qualifyName = (name: string, slice?: string): string => (slice === undefined ? name : `${name}, ${slice}`);

/** The name of a channel's parameter of interest, and of its measurement. */
export const getSignalName = ({ classes, signalIndex, combineSlices }: WorkspaceDesign, { slice }: Channel): string =>
  qualifyName(getYieldName(classes[signalIndex]), combineSlices ? undefined : slice);

/** A class's proportion in each bin with its standard error, and with no background bin exactly empty. */
function normaliseTemplate(template: Histogram, isSignal: boolean): NormalisedTemplate {
  const weights = estimateEventWeights(template);
  const contents = template.sumw.map((value, bin) => {
    if (value > 0 || value < -REAL_NEGATIVE_SIGNIFICANCE * Math.sqrt(template.sumw2[bin])) return value;
    return isSignal ? 0 : EMPTY_BIN_EVENTS * weights[bin];
  });
  const total = sum(contents);
  return {
    shape: scaleVector(contents, 1 / total),
    errors: contents.map((value, bin) => Math.sqrt(Math.max(0, value) * weights[bin]) / total),
  };
}

class WorkspaceBuilder {
  readonly #design: WorkspaceDesign;
  readonly #channels: readonly Channel[];
  readonly #parameters = new Map<string, ParameterConfig>();

  constructor(design: WorkspaceDesign, channels: readonly Channel[]) {
    this.#design = design;
    this.#channels = channels;
  }

  build(): Workspace {
    const built = this.#channels.flatMap((channel) => this.#buildChannels(channel));
    const parameters = [...this.#parameters.values()];
    const isFactor = (name: string): boolean =>
      built.some(({ samples }) =>
        samples.some(({ modifiers }) => modifiers.some((own) => own.name === name && own.type === "normfactor")),
      );
    const names = new Set(this.#channels.map((channel) => getSignalName(this.#design, channel)));
    return {
      channels: built.map(({ name, samples }) => ({ name, samples })),
      observations: built.map(({ name, data }) => ({ name, data })),
      measurements: Array.from(names, (name) => ({ name, config: { poi: isFactor(name) ? name : "", parameters } })),
      version: "1.0.0",
    };
  }

  #buildChannels(channel: Channel): { name: string; samples: Sample[]; data: Vector }[] {
    const { data, templates, slice } = channel;
    const { signalIndex, isTested } = this.#design;
    // Weighted data count in units of each bin's event weight.
    const weights = data && sum(data.sumw) > 0 ? estimateEventWeights(data) : createVector(templates[0].sumw.length, 1);
    const priors = resolveYieldPriors(channel, this.#design, isTested ? signalIndex : undefined);
    const maxYield = 10 * Math.max(sum(priors.map(({ value }) => value)), (100 * sum(weights)) / weights.length);
    const models = priors.flatMap((prior, k) =>
      prior.value === 0 && prior.relativeError !== undefined
        ? []
        : this.#modelClass(channel, k, prior, weights, maxYield),
    );
    const counts =
      data?.sumw.map((value, bin) => Math.max(0, value) / weights[bin]) ??
      combineRows(
        models.map(({ contents }) => contents),
        models.map(({ factor }) => factor?.initial ?? 1),
      );

    // A normsys has one factor for a whole sample, so an exponential interpolation needs a channel for each bin.
    const isSplit = models.some(({ effects }) => effects.some(({ interpolation }) => interpolation === "exponential"));
    const filledBins = [...weights.keys()].filter((bin) => models.some(({ contents }) => contents[bin] !== 0));
    return (isSplit ? filledBins.map((bin) => [bin]) : [filledBins]).map((bins) => {
      const name = isSplit ? qualifyName(`bin ${bins[0]}`, slice) : (slice ?? "mixture");
      const samples = models.map((model) => this.#buildSample(model, name, bins, counts));
      return { name, samples, data: bins.map((bin) => counts[bin]) };
    });
  }

  #modelClass(channel: Channel, classIndex: number, prior: YieldPrior, weights: Vector, maxYield: number): ClassModel {
    const { classes, signalIndex, combineSlices } = this.#design;
    const isSignal = classIndex === signalIndex;
    const isFree = prior.relativeError === undefined;
    const isShared = isSignal && combineSlices;
    const { shape, errors } = normaliseTemplate(channel.templates[classIndex], isSignal);
    const { systematics, varianceFactor, modes } = modelShiftNoise(
      channel.systematics.filter((systematic) => systematic.classIndex === classIndex),
      { shape, errors },
    );
    const scale = isFree ? (isShared ? channel.proportions[classIndex] : 1) : prior.value;
    const scales = weights.map((weight) => scale / weight);
    const contents = multiplyElementwise(shape, scales);
    const scope: YieldScope = isShared ? "total" : prior.isAbsolute ? "nominal" : "channel";
    const addEffect = (source: EffectSource, changes: readonly Vector[]): Effect =>
      this.#addEffect(
        source,
        source.interpolation === "linear" ? changes.map((own) => multiplyElementwise(own, scales)) : changes,
      );
    const effects = [
      ...systematics.map((systematic) =>
        addEffect(systematic, computeChanges(systematic, shape, scope, this.#channels)),
      ),
      ...modes.map(({ interpolation, changes }, index) => {
        const name = qualifyName(`shift noise ${index} of ${classes[classIndex]}`, channel.slice);
        const effect = addEffect({ name, prior: "normal", interpolation }, [changes, scaleVector(changes, -1)]);
        return { ...effect, isNoise: true };
      }),
    ];
    const model = {
      name: classes[classIndex],
      contents,
      errors: scaleVector(multiplyElementwise(errors, scales), Math.sqrt(varianceFactor)),
      effects,
    };
    if (!isFree) return { ...model, effects: [...effects, ...this.#addYieldError(classIndex, prior, contents)] };

    const name = qualifyName(getYieldName(classes[classIndex]), isShared ? undefined : channel.slice);
    // A yield that the channels share is the sum of theirs.
    const { inits: [initial] = [0], bounds: [[, high]] = [[0, 0]] } = this.#parameters.get(name) ?? {};
    this.#parameters.set(name, { name, inits: [initial + prior.value], bounds: [[0, high + maxYield]] });
    return { ...model, factor: { name, initial: prior.value / scale } };
  }

  #addEffect({ name, prior, interpolation }: EffectSource, [up, down]: readonly Vector[]): Effect {
    if (prior === "normal") {
      this.#parameters.set(name, { name, bounds: [[-MAX_PULL, MAX_PULL]] });
      return { name, interpolation, up, down, centre: 0 };
    }
    const centre = interpolation === "exponential" ? FLAT_CENTRE : 0;
    this.#parameters.set(name, { name, inits: [centre], auxdata: [centre], bounds: [[centre - 0.5, centre + 0.5]] });
    const slopes = scaleVector(addScaled(up, down, -1), FLAT_WIDTH / 2);
    return { name, interpolation, up: slopes, down: scaleVector(slopes, -1), centre };
  }

  /** The bins' factors already let a class's total vary by 1 / √n for its n training events, so that is taken off. */
  #addYieldError(classIndex: number, { relativeError }: YieldPrior, contents: Vector): Effect[] {
    const [total, variance] = (["sumw", "sumw2"] as const).map((key) =>
      sum(this.#channels.map(({ templates }) => sum(templates[classIndex][key]))),
    );
    const error = Math.sqrt(relativeError! ** 2 - 1 / countEffectiveEvents(total, variance));
    if (!(error > 0)) return [];
    const name = getYieldName(this.#design.classes[classIndex]);
    this.#parameters.set(name, { name, bounds: [[Math.max(-MAX_YIELD_PULL, -1 / error), MAX_YIELD_PULL]] });
    return [
      {
        name,
        interpolation: "linear",
        up: scaleVector(contents, error),
        down: scaleVector(contents, -error),
        centre: 0,
      },
    ];
  }

  #buildSample(
    { name, contents, errors, factor, effects }: ClassModel,
    channel: string,
    bins: Vector,
    counts: Vector,
  ): Sample {
    const scale = Math.exp(-sum(effects.map(({ up, centre }) => centre * up[bins[0]])));
    const select = (values: Vector): number[] => bins.map((bin) => scale * values[bin]);
    // A mode of the noise acts on one region's bins alone.
    const acting = effects.filter(({ isNoise, up }) => !isNoise || bins.some((bin) => up[bin] !== 0));
    const modifiers = acting.map(({ name: parameter, interpolation, up, down }): Modifier =>
      interpolation === "exponential"
        ? { name: parameter, type: "normsys", data: { hi: Math.exp(up[bins[0]]), lo: Math.exp(down[bins[0]]) } }
        : {
            name: parameter,
            type: "histosys",
            data: { hi_data: select(addScaled(contents, up, 1)), lo_data: select(addScaled(contents, down, 1)) },
          },
    );
    if (factor) modifiers.push({ name: factor.name, type: "normfactor", data: null });
    if (bins.some((bin) => errors[bin] > 0)) {
      const parameter = `training of ${name}, ${channel}`;
      // For m training events and a count n, the factor is at most 1 + n / m. Toys have other counts.
      const bounds = bins.map((bin) => [
        FACTOR_BOUNDS[0],
        Math.ceil(FACTOR_BOUNDS[1] + (2 * counts[bin] + 50) * ((errors[bin] / contents[bin]) ** 2 || 0)),
      ]);
      this.#parameters.set(parameter, { name: parameter, bounds });
      modifiers.push({ name: parameter, type: "shapesys", data: select(errors) });
    }
    return { name, data: select(contents), modifiers };
  }
}

/** The binned likelihood of `channels`, with one measurement for each yield of the signal. */
export const buildWorkspace = (design: WorkspaceDesign, channels: readonly Channel[]): Workspace =>
  new WorkspaceBuilder(design, channels).build();
