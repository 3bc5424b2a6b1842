import type { Notice } from "./notice.ts";

/** A blind test has no `observed`. `expected` is without signal, from −2 to +2 standard deviations. */
export interface Band {
  readonly observed?: number;
  readonly expected: readonly number[];
}

/** CLs at one value of the parameter of interest. */
export interface ScanPoint extends Band {
  readonly value: number;
}

export interface Discovery {
  /** One-sided. It is infinite if the data are impossible without signal. */
  readonly significance: number;
  readonly pValue: number;
}

export interface HypothesisTestResult extends Partial<Discovery> {
  /** The class whose yield is tested. A workspace's test is of its parameter of interest, and has none. */
  readonly class?: string;
  /** The yield is that of all slices together. */
  readonly combineSlices?: true;
  /** The best value in the likelihood that is tested. */
  readonly estimate?: number;
  /** `wald`: the asymptotic formulae with the width from the Hessian, for an objective that has no `simulate`. */
  readonly method: "asymptotic" | "wald" | "toys";
  readonly level: number;
  readonly value?: number;
  /** At `value`. */
  readonly cls?: Band;
  /** The asymptotic median significance if the parameter is `value`. */
  readonly expectedSignificance?: number;
  /** A limit is infinite if CLs never falls to 1 − level. */
  readonly upperLimit: Band;
  /** By increasing value, over the range of the limits. */
  readonly scan: readonly ScanPoint[];
  /** With `method: auto`: the background count that decided the method. */
  readonly effectiveCount?: number;
  readonly toys?: number;
  readonly warnings: readonly Notice[];
}
