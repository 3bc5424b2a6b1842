import {
  type Context,
  createChunks,
  createSharedArray,
  FitError,
  gather,
  type LabelledSample,
  type ProjectedTraining,
  type Projection,
  quote,
  type Registry,
  type Reweighing,
  splitIntoChunks,
} from "@mixfit/core";
import {
  getProjectorColumns,
  loadProjection,
  projectLeavingOut,
  projectMixture,
  reweigh,
  selectColumns,
  Spool,
  takeRows,
} from "@mixfit/core/host";
import { UNMATCHED } from "../../input/matching/match-rows.ts";
import { isReweighted, splitChangedRows } from "./matching.ts";

interface Nominal {
  readonly sample: LabelledSample;
  readonly projection: Projection;
  readonly training: ProjectedTraining;
}

/**
 * The posteriors of a variation's `sample` under the nominal projection. `nominalRows` gives each event's nominal row,
 * and the event goes through the model that was trained without that row. Throws a `FitError` if the projector cannot
 * hold out changed nominal events.
 */
export async function projectVariation(
  sample: LabelledSample,
  nominalRows: Int32Array,
  nominal: Nominal,
  registry: Registry,
  context: Context,
): Promise<ProjectedTraining> {
  const { size, classes, labels, weights, groups } = sample;
  const { projection, training } = nominal;
  const classCount = classes.length;
  const [varied, original] = [sample, nominal.sample].map((events) => selectColumns(events, projection.features));
  const { unchangedRows, changedRows } = splitChangedRows(varied, nominalRows, original);
  const { columns, features } = changedRows.length === size ? varied : takeRows(varied, changedRows);
  const changed = { size: changedRows.length, features, columns };
  const leftOutRows = gather(nominalRows, changedRows, new Int32Array(changedRows.length));
  const leftOutPosteriors = training.folds
    ? undefined
    : await projectLeavingOut(projection, changed, leftOutRows, classCount, registry, context);
  const canHoldOut = leftOutPosteriors || training.folds || getProjectorColumns(registry, projection.projector);
  if (!canHoldOut && areShifted(varied, original, changedRows, nominalRows)) {
    throw new FitError(
      "shifted-events",
      `This variation holds the nominal events with changed values, which the projector ${quote(projection.projector.use)} ` +
        'cannot leave out. Use separate events, or a projector with folds, such as "mlp".',
    );
  }

  const posteriors = createSharedArray(Float64Array, size * classCount);
  const folds = createSharedArray(Uint8Array, size);
  const setPosteriors = (row: number, fold: number, source: Float64Array, sourceRow: number): void => {
    folds[row] = fold;
    for (let k = 0; k < classCount; k++) posteriors[row * classCount + k] = source[sourceRow * classCount + k];
  };
  const getNominalFold = (row: number): number | undefined => training.folds?.[nominalRows[row]];
  for (const row of unchangedRows) setPosteriors(row, getNominalFold(row) ?? 0, training.posteriors, nominalRows[row]);

  if (leftOutPosteriors) {
    for (const [index, row] of changedRows.entries())
      setPosteriors(row, getNominalFold(row) ?? 0, leftOutPosteriors, index);
  } else {
    using spool = new Spool();
    const mixture = createChunks(...splitIntoChunks(changed));
    const chunks = await projectMixture(projection, mixture, { classes, registry, spool }, context);
    const unmatchedCounts = new Uint32Array(classCount);
    let start = 0;
    for (const chunk of chunks) {
      for (let index = 0; index < chunk.size; index++) {
        const row = changedRows[start++];
        const fold = getNominalFold(row) ?? unmatchedCounts[labels[row]]++ % chunk.copies.length;
        setPosteriors(row, fold, chunk.copies[fold], index);
      }
    }
  }
  const events = { size, classes, labels, weights, groups, posteriors, folds: training.folds && folds };
  return { ...events, priors: training.priors, nominal: training, nominalRows };
}

/** Runs the nominal projector's `reweigh`, with the varied events in place of the training events. */
export async function reweighVariation(
  varied: LabelledSample,
  nominalRows: Int32Array,
  { sample, projection }: Omit<Nominal, "training">,
  request: Reweighing,
  registry: Registry,
  context: Context,
): Promise<boolean> {
  const { copies, count } = request.sets;
  if (copies.length !== count * sample.size) return false;
  if (request.events || isReweighted(varied, nominalRows, sample))
    return reweigh(projection, request, registry, context);
  const { projector } = await loadProjection(projection, registry);
  return (
    projector.projectLeavingOut !== undefined &&
    reweigh(projection, { ...request, events: varied, leftOutRows: nominalRows }, registry, context)
  );
}

/**
 * Whether the changed `rows` are shifted nominal events: in every feature, the differences between consecutive events
 * agree in sign with the nominal ones at least 3 to 1. Independent events give 1 to 1; the threshold is a judgement.
 */
function areShifted(
  sample: LabelledSample,
  nominal: LabelledSample,
  rows: Uint32Array,
  nominalRows: Int32Array,
): boolean {
  const paired = rows
    .filter((row) => nominalRows[row] !== UNMATCHED)
    .toSorted((a, b) => sample.labels[a] - sample.labels[b] || a - b);
  const agreements = sample.columns.map((variedValues, index) => {
    const nominalValues = nominal.columns[index];
    let [agreeing, opposing] = [0, 0];
    for (let i = 1; i < paired.length; i++) {
      const product =
        (variedValues[paired[i]] - variedValues[paired[i - 1]]) *
        (nominalValues[nominalRows[paired[i]]] - nominalValues[nominalRows[paired[i - 1]]]);
      if (product > 0) agreeing++;
      else if (product < 0) opposing++;
    }
    return { agreeing, opposing };
  });
  return (
    agreements.some(({ agreeing }) => agreeing > 0) &&
    agreements.every(({ agreeing, opposing }) => agreeing >= 3 * opposing)
  );
}
