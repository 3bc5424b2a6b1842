import {
  type Awaitable,
  createChunks,
  type ProjectedMixture,
  type ProjectedTraining,
  sumClassWeights,
} from "@mixfit/core";
import { addScaled, applyFixedFractions, type FixedFractions, shrinkTowardUniform, type Vector } from "@mixfit/numeric";

/** The training events, weighted to be a mixture with these fractions. */
function reweightToFractions(training: ProjectedTraining, fractions: Vector): ProjectedMixture {
  const { size, labels, weights, posteriors } = training;
  const totals = sumClassWeights(training);
  return createChunks({
    size,
    copies: [posteriors],
    weights: Float64Array.from(labels, (label, row) => (fractions[label] * (weights?.[row] ?? 1)) / totals[label]),
  });
}

/**
 * A method with no templates cannot see a variation. So its answer is corrected by how much more it finds among the
 * varied training events than among the nominal ones, both mixed near the `likely` fractions.
 */
export async function correctForVariation(
  estimateFractions: (mixture: ProjectedMixture) => Awaitable<Vector>,
  fractions: Vector,
  training: ProjectedTraining,
  pilot: Vector,
  fixed: FixedFractions,
): Promise<Vector> {
  if (!training.nominal) return fractions;
  // On the boundary, a change that points outwards would be hidden.
  const inside = applyFixedFractions(shrinkTowardUniform(pilot), fixed);
  const excess = addScaled(
    await estimateFractions(reweightToFractions(training, inside)),
    await estimateFractions(reweightToFractions(training.nominal, inside)),
    -1,
  );
  return applyFixedFractions(
    addScaled(fractions, excess, -1).map((fraction) => Math.max(0, fraction)),
    fixed,
  );
}
