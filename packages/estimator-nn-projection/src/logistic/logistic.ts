import { groupRowsByCode, type Projector } from "@mixfit/core";
import { Network, Trainer } from "@mixfit/kernels";
import { minimiseLbfgs, type ValueAndGradient, type Vector } from "@mixfit/numeric";
import { getFoldCount } from "../balance.ts";
import { selectInputs } from "../preprocessing/select-inputs.ts";
import { projectPerFold, type Ensemble } from "../network/ensemble.ts";
import { encodeTrainingSet, createLossOptions } from "../network/training-set.ts";
import type { LogisticOptions } from "../options.ts";

/** Single-precision sums resolve little less than this. */
const GRADIENT_TOLERANCE = 1e-6;

/**
 * Multinomial logistic regression, p(k | x) ∝ exp(wₖ · x + bₖ), with balanced classes. L-BFGS minimises −Σ weight ln
 * p(label | x) + penalty Σ |wₖ|² / 2, evaluated as a network with no hidden layer.
 */
export const logistic: Projector<LogisticOptions, Ensemble> = {
  acceptsCategories: true,
  folds: getFoldCount,

  async train(sample, options, context) {
    const classRows = groupRowsByCode(sample.labels, sample.classes.length);
    const inputs = selectInputs(sample, classRows, "standard");
    const trainingSet = await encodeTrainingSet(sample, classRows, { inputs }, 1, context.span(0, 0.1));
    const parameters = new Float32Array((inputs.length + 1) * trainingSet.classCount);
    const network = new Network(trainingSet.set.workspace, {
      sizes: [inputs.length, trainingSet.classCount],
      parameters,
    });
    const trainer = new Trainer(network, trainingSet.set, createLossOptions(trainingSet, options.penalty));
    const evaluatePoint = (point: Vector): ValueAndGradient => {
      network.parameters.set(point);
      const { loss, gradient } = trainer.computeLossAndGradient();
      return { value: loss, gradient: Array.from(gradient) };
    };
    const progressContext = context.span(0.1, 1);
    parameters.set(
      await minimiseLbfgs(parameters.length, evaluatePoint, GRADIENT_TOLERANCE, (done) =>
        progressContext.progress(done),
      ),
    );
    return { inputs, copies: [[{ sizes: network.sizes, parameters }]] };
  },

  project: async (model, events, context) => (await projectPerFold(model, events, context))[0],
};
