import type { Matrix, Vector } from "@mixfit/numeric";
import type { Histogram } from "./histograms.ts";

/** The noise of a shift. */
export interface ShiftNoise {
  /** Its variance before smoothing, over that of the nominal template. */
  readonly ratio: number;
  /** The proportion of the noise in single bins that the smoothing leaves. */
  readonly residualProportion: number;
  /** The noise of its smooth part: independent changes of one standard deviation, in the units of `changes`. */
  readonly modes: Matrix;
}

/** One class at one standard deviation of a parameter. */
export interface ClassShift {
  /** The change in each bin's proportion of the class: of its logarithm or of itself, by the interpolation. */
  readonly changes: Vector;
  /** The class's sum of weights over its nominal value. It acts only on a yield that is not free. */
  readonly yieldRatio: number;
  /** Where `changes` come from an independent sample. */
  readonly noise?: ShiftNoise;
}

/** How one parameter changes one class. A missing side is the mirror image of the other. */
export interface Systematic {
  readonly name: string;
  readonly prior: "normal" | "flat";
  readonly interpolation: "exponential" | "linear";
  /** Whether the class's yield in all channels together is unchanged, as under a variation, whose size is arbitrary. */
  readonly keepsTotal: boolean;
  readonly classIndex: number;
  readonly down?: ClassShift;
  readonly up?: ClassShift;
}

/** The histograms of one slice, or of all events. */
export interface Channel {
  /** The slice's heading. */
  readonly slice?: string;
  /** For each class. */
  readonly templates: readonly Histogram[];
  /** This channel's proportion of each class's training weight. */
  readonly proportions: Vector;
  readonly systematics: readonly Systematic[];
  /** A blind analysis has none. */
  readonly data?: Histogram;
}
