import type { Choice } from "../contracts/method.ts";
import type { Options, Slot } from "../contracts/plugin.ts";
import type { Fit } from "../contracts/result.ts";
import type { Mixture } from "../contracts/sample.ts";
import { resolveChoice } from "../registry/choice.ts";
import type { Registry } from "../registry/registry.ts";
import { Estimation, type TrainedState, Training } from "../estimation/estimators.ts";
import { createContext } from "../runtime/context.ts";
import type { Pool } from "../runtime/pool.ts";
import { createRandom } from "../runtime/random.ts";
import { COMPOSITE_ESTIMATOR, MOMENT_FITTER, TRUE_PROJECTOR } from "./reference.ts";
import { toMixture, drawToy, type Toy } from "./toys.ts";

export type CheckedKind = Slot | "estimator";

/** The settings of the checks of one component. */
export interface PartSettings {
  /** The component's options, or a function that derives them from the feature that separates each class. */
  readonly options?: Options | ((markers: Toy["markers"]) => Options);
  /** For a method that is unbiased only where the classes hardly overlap. It is checked on such classes. */
  readonly biased?: boolean;
  /** Of the toy events and of the component's own random streams. Default: 1. */
  readonly seed?: number;
}

export interface TrainedComponent {
  readonly choice: Choice;
  readonly state: TrainedState;
  readonly classes: readonly string[];
}

/** What the checks read of a fit. */
export interface Estimate extends Pick<Fit, "fractions" | "intervals" | "objective"> {
  readonly errors?: readonly number[];
  readonly errorParts?: { readonly mixture: readonly number[] };
}

const ONE_SIGMA_LEVEL = 0.6827;
export const EVENT_COUNT = 3000;

/** Unequal, and unlike any mixture, so that a dependence on the training fractions shows. */
const TRAINING_FRACTIONS = [0.25, 0.45, 0.3];
export const MIXTURE_FRACTIONS: readonly number[] = [0.5, 0.2, 0.3];

/** One component, run as a pipeline would run it, on toy events. */
export class ComponentUnderTest {
  readonly kind: CheckedKind;
  readonly name: string;
  readonly registry: Registry;
  readonly seed: number;
  /** How far each class's mean lies along its own feature. */
  readonly shift: number;
  readonly #options: PartSettings["options"];
  #defaultTrained: Promise<TrainedComponent> | undefined;

  constructor(kind: CheckedKind, name: string, registry: Registry, { options, biased, seed = 1 }: PartSettings) {
    this.kind = kind;
    this.name = name;
    this.registry = registry;
    this.seed = seed;
    this.shift = biased ? 5 : 1.8;
    this.#options = options;
  }

  /** Fresh arrays on every call, so that a component that changes them fails only one check. */
  drawSample(fractions: readonly number[] = TRAINING_FRACTIONS, size: number = EVENT_COUNT): Toy {
    return drawToy(fractions, size, this.shift, createRandom(this.seed, "toy training"));
  }

  drawMixture(fractions: readonly number[] = MIXTURE_FRACTIONS, size: number = EVENT_COUNT, draw: number = 0): Toy {
    return drawToy(fractions, size, this.shift, createRandom(this.seed, "toy mixture", draw, ...fractions));
  }

  /** The component itself if it is an estimator, or else the estimator that joins it to a reference component. */
  resolveEstimator({ classes, markers }: Toy): Choice {
    const options = typeof this.#options === "function" ? this.#options(markers) : this.#options;
    const keys = { ...options, use: this.name };
    const truth = { use: TRUE_PROJECTOR.name, features: classes.map((name) => markers[name]), shift: this.shift };
    const keysByKind = {
      estimator: keys,
      projector: { projector: keys, fitter: MOMENT_FITTER.name },
      fitter: { projector: truth, fitter: keys },
    };
    return resolveChoice(this.registry, "estimator", keysByKind[this.kind], [], COMPOSITE_ESTIMATOR.name);
  }

  createTraining(sample: Toy, pool?: Pool): Training {
    const { markers: _markers, ...events } = sample;
    return new Training(events, sample.features, this.registry, createContext({ seed: this.seed, pool }));
  }

  createEstimation(classes: readonly string[], events: Mixture, pool?: Pool): Estimation {
    const [{ features }] = events;
    return new Estimation(events, features, this.registry, {
      ...createContext({ seed: this.seed, pool }),
      classes,
      level: ONE_SIGMA_LEVEL,
    });
  }

  async train(sample: Toy, pool?: Pool): Promise<TrainedComponent> {
    const choice = this.resolveEstimator(sample);
    return { choice, state: await this.createTraining(sample, pool).trainEstimator(choice), classes: sample.classes };
  }

  /** Trained on the default sample, once for all checks. */
  getTrained(): Promise<TrainedComponent> {
    return (this.#defaultTrained ??= this.train(this.drawSample()));
  }

  /** Throws a `FitError` if the fit has no solution. */
  async estimate(
    trained: TrainedComponent,
    mixture: Toy | Mixture = this.drawMixture(),
    pool?: Pool,
  ): Promise<Estimate> {
    const events = "columns" in mixture ? toMixture(mixture) : mixture;
    using estimation = this.createEstimation(trained.classes, events, pool);
    const { fractions, intervals, covariance, objective } = await estimation.estimate(trained.choice, trained.state);
    if (!covariance) return { fractions, intervals, objective };

    return {
      fractions,
      intervals,
      objective,
      errors: fractions.map((_, k) => Math.sqrt(Math.max(0, covariance.mixture[k][k] + covariance.training[k][k]))),
      errorParts: { mixture: fractions.map((_, k) => Math.sqrt(Math.max(0, covariance.mixture[k][k]))) },
    };
  }
}
