import { LuDecomposition, Matrix } from "ml-matrix";
import { z } from "zod";
import type { HeldOut } from "../contracts/method.ts";
import { defineEstimator, defineFitter, definePlugin, defineProjector } from "../contracts/plugin.ts";
import type { Posteriors, Sample } from "../contracts/sample.ts";
import { FitError } from "../errors.ts";
import { normalised } from "../data/arrays.ts";
import { projectAndFit } from "../projection/project-and-fit.ts";

// A projector or a fitter is checked beside one of these, so that a failure can only be its own.

type ToyModel = {
  readonly features: readonly string[];
  readonly shift: number;
};

function computeTruePosteriors({ features, shift }: ToyModel, events: Sample): Posteriors {
  const columns = features.map((name) => events.columns[events.features.indexOf(name)]);
  const posteriors = new Float64Array(events.size * features.length);
  for (let event = 0; event < events.size; event++) {
    const logits = columns.map((column) => shift * (column[event] || 0));
    const maxLogit = Math.max(...logits);
    posteriors.set(normalised(logits.map((logit) => Math.exp(logit - maxLogit))), event * features.length);
  }
  return posteriors;
}

export const TRUE_PROJECTOR = defineProjector({
  name: "true posteriors",
  description: "The exact posteriors of the toy classes",
  options: z.object({ features: z.array(z.string()), shift: z.number() }),
  load: () => ({
    holdOut: (sample: Sample, model: ToyModel): HeldOut<ToyModel> => ({
      model,
      posteriors: computeTruePosteriors(model, sample),
    }),
    project: (model: ToyModel, events: Sample): Posteriors[] => [computeTruePosteriors(model, events)],
  }),
});

function addPosteriors(totals: number[], posteriors: Posteriors, event: number, weight: number = 1): void {
  for (let k = 0; k < totals.length; k++) totals[k] += weight * posteriors[event * totals.length + k];
}

/** Solves Σ_k α_k E_k[p] = E[p] for the fractions α, where E_k is the mean over class k and E that over the mixture. */
export const MOMENT_FITTER = defineFitter({
  name: "mean posteriors",
  description: "Matches the mixture's mean posteriors with those of the classes",
  options: z.object({}),
  load: () => ({
    prepare({ classes, labels, weights, posteriors }): number[][] {
      const totals = classes.map(() => classes.map(() => 0));
      labels.forEach((label, event) => addPosteriors(totals[label], posteriors, event, weights?.[event]));
      return totals.map((row) => normalised(row));
    },
    fit(means, mixture): { fractions: number[] } {
      const totals = means.map(() => 0);
      for (const { size, weights, copies } of mixture) {
        for (const copy of copies)
          for (let event = 0; event < size; event++) addPosteriors(totals, copy, event, weights?.[event]);
      }
      const system = new LuDecomposition(new Matrix(means).transpose());
      if (system.isSingular()) throw new FitError("singular", "The posteriors do not identify the classes.");
      const solution = system.solve(Matrix.columnVector(totals)).to1DArray();
      return { fractions: normalised(solution.map((value) => Math.max(0, value))) };
    },
  }),
});

export const COMPOSITE_ESTIMATOR = defineEstimator({
  name: "projector and fitter",
  description: "Joins the component under test to its counterpart",
  options: z.object({}),
  uses: { projector: TRUE_PROJECTOR.name, fitter: MOMENT_FITTER.name },
  load: () => projectAndFit,
});

export const REFERENCE_PLUGIN = definePlugin({
  name: "@mixfit/core/testing",
  estimators: [COMPOSITE_ESTIMATOR],
  projectors: [TRUE_PROJECTOR],
  fitters: [MOMENT_FITTER],
});
