// A workspace and one of its measurements as plain data, in the form that the likelihood reads.
import type { Interval, KeyPath, Notice } from "@mixfit/core";
import type { Envelope } from "@mixfit/numeric";
import type { Modifier } from "./schema.ts";

export interface ModelParameter {
  /** A per-bin modifier's parameters are `name[0]`, `name[1]` and so on. */
  readonly name: string;
  readonly type: Modifier["type"];
  readonly initial: number;
  readonly bounds: Interval;
  readonly isFixed: boolean;
  /** The centre and width of its constraint term, in the parameter's units. */
  readonly constraint?: { readonly centre: number; readonly width: number };
}

/** Its expected count in bin b is (nominal_b + Σ histosys shifts) × Π scalar factors × Π per-bin factors. */
export interface ModelSample {
  readonly name: string;
  readonly nominal: Float64Array;
  /** Each modifier's parameter index, and its coefficients as `interpolation.ts` lays them out. */
  readonly histosysIndices: Int32Array;
  readonly histosysCoefficients: Float64Array;
  readonly normsysIndices: Int32Array;
  readonly normsysCoefficients: Float64Array;
  /** normfactor and lumi. */
  readonly factorIndices: Int32Array;
  /** shapefactor, shapesys and staterror: the index of the parameter of bin 0. Those of the other bins follow it. */
  readonly perBinIndices: Int32Array;
}

export interface ModelChannel {
  readonly name: string;
  /** The index of its first bin among all bins. */
  readonly binOffset: number;
  readonly binCount: number;
  readonly samples: readonly ModelSample[];
  /** The union of its samples' scalar parameters, and of their `perBinIndices`. */
  readonly scalarIndices: Int32Array;
  readonly perBinIndices: Int32Array;
}

/** The constraint terms of one kind, for the parameters that are not fixed. */
export interface ConstraintTerms {
  readonly indices: Int32Array;
  /** σ of a normal term, or the factor τ of a Poisson term. */
  readonly scales: Float64Array;
}

/** The main and the auxiliary measurements. */
export interface ModelData {
  readonly counts: Float64Array;
  readonly normal: Float64Array;
  readonly poisson: Float64Array;
}

export interface WorkspaceModel {
  readonly measurement: string;
  /** The JSON path of the measurement's `config`. */
  readonly configPath: KeyPath;
  /** In pyhf's order. */
  readonly parameters: readonly ModelParameter[];
  readonly poiIndex?: number;
  /** In the workspace's order. */
  readonly channels: readonly ModelChannel[];
  readonly normalTerms: ConstraintTerms;
  readonly poissonTerms: ConstraintTerms;
  /** The pattern of the Hessian. */
  readonly envelope: Envelope;
  /** In a blind model the counts are those expected at the initial values. */
  readonly data: ModelData;
  readonly isBlind: boolean;
  readonly warnings: readonly Notice[];
}
