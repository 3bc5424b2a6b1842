import type { Random } from "./context.ts";

/** Some coordinates of an objective's point. Terms that use one name share the block. */
export type ParameterBlock =
  | {
      /** One coordinate for each class, from 0 up, with a sum of 1. */
      readonly kind: "simplex";
      readonly name: string;
      readonly classes: readonly string[];
      /** Where the search starts. Default: equal fractions. */
      readonly initial?: readonly number[];
      /** Each class's fraction, where it is fixed. */
      readonly fixed?: readonly (number | undefined)[];
    }
  | {
      readonly kind: "real";
      readonly name: string;
      readonly initial: number;
      /** Equal bounds fix the parameter. Default: none. */
      readonly bounds?: readonly [low: number, high: number];
    };

export interface ObjectiveValue {
  /** Infinite where the point is not allowed. */
  readonly value: number;
  /** Required from order 1, where the value is finite. */
  readonly gradient?: readonly number[];
  /** Required at order 2, likewise. */
  readonly hessian?: number[][];
}

/** How the test of one combination of the fractions departs from a threshold on the objective's profile. */
export interface ProfileCorrection {
  /** The estimate's variance if the combination is truly `value`, over the variance that the objective implies. */
  readonly getVarianceRatio: (value: number) => number;
  /** Added to the interval's end: half of the step between possible estimates, where events are counted exactly. */
  readonly continuity: number;
}

/** −2 ln L up to a constant, or a χ². Its point holds the coordinates of `parameters`, block after block. */
export interface Objective {
  readonly parameters: readonly ParameterBlock[];
  /** Conditions `coefficients · point = value` beyond those of the blocks. The initial point must meet them. */
  readonly equalities?: readonly { readonly coefficients: readonly number[]; readonly value: number }[];
  readonly evaluate: (point: readonly number[], order: 0 | 1 | 2) => ObjectiveValue;
  /** The same model on Asimov data for `point` or, with `random`, on a toy. */
  readonly simulate?: (point: readonly number[], random?: Random) => Objective;
  /** For the upper (`side` 1) or lower (−1) end of an interval at `sigmas`. `coefficients` has one for each class. */
  readonly getCorrection?: (coefficients: readonly number[], side: 1 | -1, sigmas: number) => ProfileCorrection;
}
