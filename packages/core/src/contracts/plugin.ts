import type { ZodType } from "zod";
import type { Awaitable } from "./context.ts";
import type {
  Choice,
  Estimator,
  Fitter,
  HoldOutProjector,
  Minimiser,
  ObjectiveFitter,
  Projector,
  TrainContext,
} from "./method.ts";
import type { Measure, Protocol } from "./study.ts";
import type { Generator, Language, Source } from "./table.ts";

export type Options = Readonly<Record<string, unknown>>;

/** The definition of a component. Its code is loaded only when a pipeline uses it. */
export interface Part<Settings, Implementation> {
  /** Unique among the components of its kind. */
  readonly name: string;
  readonly description: string;
  /** A `z.object`. Core refuses keys that it does not list. */
  readonly options: ZodType<Settings>;
  load(): Awaitable<Implementation>;
}

/** How a component reads the states that its earlier releases stored in model files. */
export interface StateVersioning {
  /** A positive integer, by default 1. Increase it when the structure or the meaning of the trained state changes. */
  readonly stateVersion?: number;
  /**
   * Converts a state of the lower version `storedVersion` to `stateVersion`, without changing `state` itself. It covers
   * the component's own state only: core migrates the projections and fitter states that an estimator's state holds.
   */
  migrateState?(state: unknown, storedVersion: number): Awaitable<unknown>;
}

export interface ProjectorPart<Settings = Options, Model = unknown>
  extends StateVersioning, Part<Settings, Projector<Settings, Model> | HoldOutProjector<Settings, Model>> {
  /** The columns that it reads in place of the pipeline's features. */
  columns?(options: Settings): readonly string[];
  /** Refuses options that do not suit the classes, before any training. An `InputError`'s path starts at its options. */
  checkClasses?(options: Settings, classes: readonly string[]): void;
}

export type FitterPart<Settings = Options, State = unknown> = Part<
  Settings,
  Fitter<Settings, State> | ObjectiveFitter<Settings, State>
> &
  StateVersioning;

/** The options of an estimator that name another component. */
export type Slot = "projector" | "fitter";

export interface EstimatorPart<Settings = Options, Model = unknown, Slots extends Slot = never>
  extends StateVersioning, Part<Settings, Estimator<Settings & Record<Slots, Choice>, Model>> {
  /** The components that it uses, each with its default. It receives them among its options. */
  readonly uses?: Readonly<Record<Slots, string>>;
  /** Refuses components that it cannot work with, before any input is read. An `InputError`'s path starts at its options. */
  checkParts?(options: Settings & Record<Slots, Choice>, context: Pick<TrainContext, "fitter">): Awaitable<void>;
}

export interface SourcePart<Settings = Options> extends Part<Settings, Source<Settings>> {
  /** File extensions such as `.parquet`. */
  readonly extensions: readonly string[];
}

export type GeneratorPart<Settings = Options> = Part<Settings, Generator<Settings>>;

export interface ProtocolPart<Settings = Options> extends Part<Settings, Protocol<Settings>> {
  /** The default of the key `mixtures`, if not 200. */
  readonly defaultMixtures?: number;
}

export interface MeasurePart<Settings = Options> extends Part<Settings, Measure<Settings>> {
  readonly isHigherBetter?: boolean;
  /** Whether it reads `errors` or `intervals`. Otherwise a selection by it saves the time to resample them. */
  readonly usesErrors?: boolean;
}

export interface PartKinds {
  readonly estimator: EstimatorPart;
  readonly projector: ProjectorPart;
  readonly fitter: FitterPart;
  readonly source: SourcePart;
  readonly generator: GeneratorPart;
  readonly language: Part<Options, Language>;
  readonly protocol: ProtocolPart;
  readonly measure: MeasurePart;
}

export type PartKind = keyof PartKinds;

export type PartLists = { readonly [Kind in PartKind as `${Kind}s`]?: readonly PartKinds[Kind][] };

/** The names of the components that are used where a pipeline names none. */
export interface Defaults {
  /** For an entry of `estimators` with no `use`. */
  readonly estimator: string;
  readonly histogramFitter: string;
  /** For a file whose extension no source claims. */
  readonly source: string;
  readonly language: string;
}

export interface Plugin extends PartLists {
  readonly name: string;
  /** The first plugin of a registry that gives a default decides it. */
  readonly defaults?: Partial<Defaults>;
  /** For fitters that have no `fit`. As with a default, the first plugin that gives one decides it. */
  readonly loadMinimiser?: () => Awaitable<Minimiser>;
  /**
   * The URL of a module whose default export is this plugin, so that threads can load it. Core sets
   * it for a plugin that a pipeline names. A plugin without it runs on the calling thread.
   */
  readonly module?: string;
}

// These return their argument, and only infer types: a component's options from its schema, and its model from `train`.

/** Defines a plugin: the default export of its module. */
export const definePlugin = (plugin: Plugin): Plugin => plugin;

/** Defines a projector, which maps events to class posteriors. */
export const defineProjector = <Settings, Model>(
  definition: ProjectorPart<Settings, Model>,
): ProjectorPart<Settings, Model> => definition;

/** Defines a fitter, which turns posteriors into fractions. */
export const defineFitter = <Settings, State>(definition: FitterPart<Settings, State>): FitterPart<Settings, State> =>
  definition;

/** Defines an estimator, which a pipeline runs. */
export const defineEstimator = <Settings, Model, Slots extends Slot = never>(
  definition: EstimatorPart<Settings, Model, Slots>,
): EstimatorPart<Settings, Model, Slots> => definition;

/** Defines a source, which reads one file format. */
export const defineSource = <Settings>(definition: SourcePart<Settings>): SourcePart<Settings> => definition;

/** Defines a generator, which simulates a table of events. */
export const defineGenerator = <Settings>(definition: GeneratorPart<Settings>): GeneratorPart<Settings> => definition;

/** Defines a protocol, which chooses the class fractions of test mixtures. */
export const defineProtocol = <Settings>(definition: ProtocolPart<Settings>): ProtocolPart<Settings> => definition;

/** Defines a measure, which scores an estimate against the true fractions. */
export const defineMeasure = <Settings>(definition: MeasurePart<Settings>): MeasurePart<Settings> => definition;
