import {
  type Choice,
  type Context,
  InputError,
  type KeyPath,
  type LabelledSample,
  type ModelSelection,
  normalised,
  quote,
  type Registry,
  sum,
  sumClassWeights,
} from "@mixfit/core";
import { Estimation, takeRows, Training } from "@mixfit/core/host";
import { buildResult } from "@mixfit/inference";
import { runUnderKey } from "../config/keys.ts";
import type { EstimatorConfig, ModelSelectionConfig } from "../config/model-selection.ts";
import { EventPool, removeLabels, splitRows } from "../input/closure.ts";
import { loadMeasure, loadProtocol } from "./components.ts";

export interface SelectionInput {
  /** All the training events, and no others. */
  readonly sample: LabelledSample;
  readonly features: readonly string[];
  readonly level: number;
  readonly registry: Registry;
}

export interface SelectedEstimator {
  readonly choice: Choice;
  readonly modelSelection?: ModelSelection;
}

/**
 * The candidate of `estimator` that does best on validation mixtures (Moreo and Sebastiani 2021, "Re-assessing the
 * 'classify and count' quantification method"): of those with the fewest failures, the first with the best mean. The
 * caller then trains it on the whole sample. `path` is the estimator's key.
 */
export async function selectEstimator(
  estimator: EstimatorConfig,
  input: SelectionInput,
  context: Context,
  path: KeyPath,
): Promise<SelectedEstimator> {
  const { select } = estimator;
  if (!select) return { choice: estimator };
  const { candidates, measure } = select;
  const sign = input.registry.find("measure", measure.use).part.isHigherBetter ? -1 : 1;
  const scores = await runUnderKey([...path, "select"], () => scoreCandidates(select, input, context.derive("select")));
  const [selectedIndex] = [...scores.keys()].toSorted(
    (a, b) => scores[a].failed - scores[b].failed || sign * ((scores[a].mean ?? 0) - (scores[b].mean ?? 0)),
  );
  return {
    choice: candidates[selectedIndex].choice,
    modelSelection: { measure: measure.use, selectedIndex, candidates: scores },
  };
}

/** Every candidate gets the same splits and mixtures, and those with one projector share its training. */
async function scoreCandidates(
  { candidates, protocol, holdout, repeats, ...select }: ModelSelectionConfig,
  { sample, features, level, registry }: SelectionInput,
  context: Context,
): Promise<ModelSelection["candidates"]> {
  const { classes } = sample;
  const data = { classes, naturalFractions: normalised(sumClassWeights(sample)) };
  const { mixtureCount, getFractions } = await loadProtocol(protocol, data, registry, ["protocol"]);
  const measure = await loadMeasure(select.measure, registry, ["measure"]);
  const values = candidates.map((): number[] => []);
  let firstFailure: string | undefined;

  for (let repeat = 0; repeat < repeats; repeat++) {
    const repeatContext = context.derive("repeat", repeat).span(repeat / repeats, (repeat + 1) / repeats);
    const { trainingRows, holdoutRows } = splitRows(sample, holdout, repeatContext.random("split"));
    const training = new Training(takeRows(sample, trainingRows), features, registry, repeatContext.stage(""));
    const states = await Array.fromAsync(candidates, async ({ choice }, index) => {
      await repeatContext.progress(index / candidates.length / 2);
      return training.trainEstimator(choice);
    });
    const pool = new EventPool(takeRows(sample, holdoutRows));
    const size = protocol.events === "test" ? holdoutRows.length : protocol.events;
    for (let index = 0; index < mixtureCount; index++) {
      await repeatContext.progress((1 + index / mixtureCount) / 2);
      const truth = getFractions({ seed: context.seed, repeat }, index);
      const mixture = pool.drawMixture(truth, size, repeatContext.random("mixture", index), protocol);
      const drawn = { events: mixture.size, truth, realised: normalised(sumClassWeights(mixture)), level };
      using estimation = new Estimation(removeLabels(mixture), features, registry, {
        ...repeatContext.derive("mixture", index).stage(""),
        classes,
        level,
        resampledErrors: measure.usesErrors,
      });
      for (const [candidate, { choice }] of candidates.entries()) {
        const heading = { estimator: choice.use, events: mixture.size };
        const result = await buildResult(heading, estimation.total, estimation.context, () =>
          estimation.estimate(choice, states[candidate]),
        );
        firstFailure ??= result.error?.message;
        const value = result.error ? Number.NaN : measure.compute({ ...result, ...drawn });
        if (!Number.isNaN(value)) values[candidate].push(value);
      }
    }
  }
  if (values.every(({ length }) => length === 0))
    throw new InputError(
      `No candidate has a value of ${quote(select.measure.use)} on any validation mixture. ${firstFailure ?? "Give another measure."}`,
    );
  return candidates.map(({ options }, index) => ({
    options,
    ...(values[index].length > 0 && { mean: sum(values[index]) / values[index].length }),
    failed: repeats * mixtureCount - values[index].length,
  }));
}
