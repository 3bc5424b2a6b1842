import type { Objective, ParameterBlock, Random } from "@mixfit/core";
import { createVector, EnvelopeMatrix, type SparseEvaluation, type Matrix, type Vector } from "@mixfit/numeric";
import {
  computeDeviance,
  computeDevianceCurvature,
  computeDevianceSlope,
  computePositiveCurvature,
} from "./deviance.ts";
import { HessianCalculator } from "./hessian.ts";
import type { ModelData, WorkspaceModel } from "./model.ts";
import { RateCalculator } from "./rates.ts";

/** The work arrays of a model, which its objectives on all data sets share. */
class Likelihood {
  readonly #model: WorkspaceModel;
  readonly #rates: RateCalculator;
  readonly #hessians: HessianCalculator;
  readonly #slopes: Float64Array;
  readonly #curvatures: Float64Array;

  constructor(model: WorkspaceModel) {
    this.#model = model;
    this.#rates = new RateCalculator(model.channels, model.parameters.length);
    this.#hessians = new HessianCalculator(this.#rates, model.envelope);
    this.#slopes = new Float64Array(model.data.counts.length);
    this.#curvatures = new Float64Array(model.data.counts.length);
  }

  evaluate(data: ModelData, point: Vector, order: 0 | 1 | 2): SparseEvaluation {
    const { counts } = data;
    const rates = this.#rates.computeRates(point);
    const gradient = createVector(point.length);
    let value = this.#addConstraints(data, point, gradient);
    for (let bin = 0; bin < counts.length; bin++) value += computeDeviance(counts[bin], rates[bin]);
    if (!Number.isFinite(value)) return { value: Infinity };
    if (order === 0) return { value };
    for (let bin = 0; bin < counts.length; bin++) this.#slopes[bin] = computeDevianceSlope(counts[bin], rates[bin]);
    this.#rates.addGradient(this.#slopes, gradient);
    if (order === 1) return { value, gradient };
    return new SecondOrderEvaluation(
      value,
      gradient,
      this.#computeHessian(data, point, rates, computeDevianceCurvature),
      () => {
        this.#slopes.fill(0);
        return this.#computeHessian(data, point, this.#rates.computeRates(point), computePositiveCurvature);
      },
    );
  }

  /** Asimov data, or with `random` a toy. A negative expectation gives a count of 0. */
  simulate(point: Vector, random?: Random): ModelData {
    const { normalTerms, poissonTerms } = this.#model;
    const drawCount = (mean: number): number => (mean > 0 ? (random?.poisson(mean) ?? mean) : 0);
    return {
      counts: this.#rates.computeRates(point).map(drawCount),
      normal: normalTerms.scales.map((sigma, i) => point[normalTerms.indices[i]] + sigma * (random?.normal() ?? 0)),
      poisson: poissonTerms.scales.map((factor, i) => drawCount(factor * point[poissonTerms.indices[i]])),
    };
  }

  /** Returns the constraint terms' sum, and adds their derivatives to `gradient`. */
  #addConstraints({ normal, poisson }: ModelData, point: Vector, gradient: number[]): number {
    const { normalTerms, poissonTerms } = this.#model;
    let value = 0;
    for (let i = 0; i < normal.length; i++) {
      const pull = (point[normalTerms.indices[i]] - normal[i]) / normalTerms.scales[i];
      value += pull * pull;
      gradient[normalTerms.indices[i]] += (2 * pull) / normalTerms.scales[i];
    }
    for (let i = 0; i < poisson.length; i++) {
      const rate = poissonTerms.scales[i] * point[poissonTerms.indices[i]];
      value += computeDeviance(poisson[i], rate);
      gradient[poissonTerms.indices[i]] += poissonTerms.scales[i] * computeDevianceSlope(poisson[i], rate);
    }
    return value;
  }

  #computeHessian(
    { counts, poisson }: ModelData,
    point: Vector,
    rates: Float64Array,
    computeCurvature: typeof computeDevianceCurvature,
  ): EnvelopeMatrix {
    const { envelope, normalTerms, poissonTerms } = this.#model;
    const hessian = new EnvelopeMatrix(envelope);
    for (let bin = 0; bin < counts.length; bin++) this.#curvatures[bin] = computeCurvature(counts[bin], rates[bin]);
    this.#hessians.addHessian(this.#slopes, this.#curvatures, hessian);
    normalTerms.indices.forEach((index, i) => hessian.add(index, index, 2 / normalTerms.scales[i] ** 2));
    poissonTerms.indices.forEach((index, i) =>
      hessian.add(
        index,
        index,
        poissonTerms.scales[i] ** 2 * computeDevianceCurvature(poisson[i], poissonTerms.scales[i] * point[index]),
      ),
    );
    return hessian;
  }
}

/** The dense Hessian of the `Objective` contract is built only if it is read. */
class SecondOrderEvaluation implements SparseEvaluation {
  readonly value: number;
  readonly gradient: Vector;
  readonly sparseHessian: EnvelopeMatrix;
  readonly computeInformation: () => EnvelopeMatrix;
  #denseHessian?: Matrix;

  constructor(
    value: number,
    gradient: Vector,
    sparseHessian: EnvelopeMatrix,
    computeInformation: () => EnvelopeMatrix,
  ) {
    this.value = value;
    this.gradient = gradient;
    this.sparseHessian = sparseHessian;
    this.computeInformation = computeInformation;
  }

  get hessian(): Matrix {
    return (this.#denseHessian ??= this.sparseHessian.toDense());
  }
}

/**
 * −2 ln(L / L_saturated) of a HistFactory model (Cranmer et al., CERN-OPEN-2012-016): the Poisson deviance of each bin,
 * plus a χ² or a deviance for each constraint. The derivatives are exact.
 */
export function createWorkspaceObjective(model: WorkspaceModel): Objective {
  const likelihood = new Likelihood(model);
  const parameters = model.parameters.map(({ name, initial, bounds, isFixed }): ParameterBlock => ({
    kind: "real",
    name,
    initial,
    bounds: isFixed ? [initial, initial] : bounds,
  }));
  const bindData = (data: ModelData): Objective => ({
    parameters,
    evaluate: (point, order) => likelihood.evaluate(data, point, order),
    simulate: (point, random) => bindData(likelihood.simulate(point, random)),
  });
  return bindData(model.data);
}
