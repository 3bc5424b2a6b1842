import { isDeepStrictEqual } from "node:util";
import {
  type ClassVariation,
  type Context,
  countGroups,
  gather,
  groupRowsByCode,
  InputError,
  type LabelledSample,
  type Mixture,
  type ProjectedChunk,
  type ProjectedMixture,
  type ProjectedTraining,
  type Projection,
  type Random,
  Registry,
  type Sample,
} from "@mixfit/core";
import { getProjectorColumns, selectColumns, takeRows } from "@mixfit/core/host";
import { addScaled, sum } from "@mixfit/numeric";
import { projectVariation } from "../analysis/variations/templates.ts";
import { UNMATCHED } from "../input/matching/match-rows.ts";
import { findNearestNode, type ProjectedNode, sampleNodes, summariseColumns, type Term } from "./nodes.ts";
import {
  type Contrast,
  COVARIANCE_EVENTS,
  fitScoreModel,
  type FoldedEvents,
  REGRESSION_FOLDS,
  type ScoreModel,
  writeScores,
} from "./score-regression.ts";
import type { NuisanceSource } from "./sources.ts";

/** One slice of the nominal sample, with its trained projector. */
export interface NominalSlice {
  /** Absent for all slices together. */
  readonly index?: number;
  readonly sample: LabelledSample;
  /** For each row of the whole nominal sample, its row in the slice, or `UNMATCHED`. */
  readonly sliceRows: Int32Array;
  readonly isHeldOut?: Uint8Array;
}

interface Projected {
  readonly projection: Projection;
  readonly training: ProjectedTraining;
}

// These bound the cost. They affect precision alone, which `bench/nuisances.ts` measures.
/** The events to project at one node, over all parameters and classes. The noise of a subsample is part of the error. */
const EVENTS_PER_NODE = 240_000;
const MIN_EVENTS_PER_TERM = 4000;
const MAX_DIRECTED_PARAMETERS = 8;
const MAX_DIRECTIONS = 24;
/** A regression fold for each event, the same for all of a group. */
function drawFolds({ size, groups }: LabelledSample, { integer }: Random): Uint8Array {
  const draws = new Uint8Array(groups ? countGroups(groups) : size).map(() => integer(REGRESSION_FOLDS));
  return groups ? gather(draws, groups, new Uint8Array(size)) : draws;
}

/** A varied event shares the fold of its nominal row. */
function inheritFolds(nominalFolds: Uint8Array, nominalRows: Int32Array): Uint8Array {
  const folds = new Uint8Array(nominalRows.length);
  for (let row = 0; row < folds.length; row++)
    folds[row] = nominalRows[row] === UNMATCHED ? row % REGRESSION_FOLDS : nominalFolds[nominalRows[row]];
  return folds;
}

/** The terms that get a direction: those of the parameters with a flat prior, and then of those that move the posteriors most. */
async function chooseContrasts(terms: readonly Term[], sources: readonly NuisanceSource[]): Promise<Contrast[]> {
  const impacts = sources.map(({ parameter }): number => (parameter.prior === "flat" ? 1 : 0));
  const contrasts = await Array.fromAsync(terms, async ({ parameterIndex, classIndex, nodes, project }) => {
    const [low, high] = [findNearestNode(nodes, -1), findNearestNode(nodes, 1)];
    const [lower, upper] = [await project(low), await project(high)];
    const [before, after] = [lower, upper].map(({ events, posteriors }) => summariseColumns(events, posteriors).means);
    impacts[parameterIndex] += Math.hypot(...addScaled(after, before, -1)) / (high - low);
    return {
      direction: { parameterIndex, classIndex },
      lower: lower.events,
      upper: upper.events,
      distance: high - low,
    };
  });
  const chosen: Contrast[] = [];
  for (const index of [...impacts.keys()]
    .toSorted((left, right) => impacts[right] - impacts[left])
    .slice(0, MAX_DIRECTED_PARAMETERS)) {
    const parameterContrasts = contrasts.filter(({ direction }) => direction.parameterIndex === index);
    if (chosen.length === 0 || chosen.length + parameterContrasts.length <= MAX_DIRECTIONS)
      chosen.push(...parameterContrasts);
  }
  return chosen;
}

/** A projector that reads ready scores cannot recompute them, so a transform of its inputs would be lost in silence. */
async function rejectIneffectiveTransforms(terms: readonly Term[], sources: readonly NuisanceSource[]): Promise<void> {
  for (const [index, { config }] of sources.entries()) {
    if (!config.transform) continue;
    const changes = await Array.fromAsync(
      terms.filter(({ parameterIndex }) => parameterIndex === index),
      async ({ nodes, project }) => {
        const [lower, upper] = [await project(findNearestNode(nodes, -1)), await project(findNearestNode(nodes, 1))];
        return lower.events.columns.some(
          (column, position) => !isDeepStrictEqual(column, upper.events.columns[position]),
        );
      },
    );
    if (changes.includes(true)) continue;
    throw new InputError(
      "An estimator reads its scores from columns that this transform does not change, so its errors would lack this uncertainty. " +
        'Compute the scores of the varied events, and give them as "up" and "down".',
      ["nuisances", config.name, "transform"],
    );
  }
}

const computeScores = (model: ScoreModel, events: Sample & Partial<FoldedEvents>): Float32Array =>
  writeScores(model, events, new Float32Array(events.size * model.directions.length), 0);

/** A projection extended by the nuisance parameters' scores. */
export interface NuisanceProjection extends Projected {
  /** Adds the same to a variation of the training sample, given the slice's row for each of its events. */
  readonly extendVariation: (varied: ProjectedTraining, sample: Sample, nominalRows: Int32Array) => ProjectedTraining;
}

/** Learns the parameters' score directions, and projects each affected class at the nodes of each parameter. */
export async function projectNuisances(
  sources: readonly NuisanceSource[],
  slice: NominalSlice,
  nominal: Projected,
  registry: Registry,
  context: Context,
): Promise<NuisanceProjection> {
  const sample = selectColumns(slice.sample, nominal.projection.features);
  const folds = drawFolds(sample, context.random("regression folds"));
  const maxEvents = Math.max(MIN_EVENTS_PER_TERM, EVENTS_PER_NODE / sum(sources.map(({ yields }) => yields.length)));
  const caches: Map<number, Promise<ProjectedNode>>[] = [];
  const terms = sources.flatMap(({ nodes, selectClasses }, parameterIndex) =>
    selectClasses(slice.index, slice.isHeldOut, maxEvents).map((source): Term => {
      const cache = new Map<number, Promise<ProjectedNode>>();
      caches.push(cache);
      let alignedFolds: Uint8Array | undefined;
      const projectNode = async (value: number): Promise<ProjectedNode> => {
        const varied = await source.getSample(value);
        const nominalRows = varied.nominalRows.map((row) => slice.sliceRows[row] ?? UNMATCHED);
        const { posteriors } = await projectVariation(
          varied.sample,
          nominalRows,
          { ...nominal, sample },
          registry,
          context.stage(""),
        );
        const nodeFolds = alignedFolds ?? inheritFolds(folds, nominalRows);
        if (source.relation === "aligned") alignedFolds = nodeFolds;
        const events = { ...selectColumns(varied.sample, sample.features), folds: nodeFolds };
        return { events, posteriors };
      };
      return {
        parameterIndex,
        classIndex: source.classIndex,
        source,
        nodes,
        project: (value) => cache.getOrInsertComputed(value, projectNode),
      };
    }),
  );

  if (getProjectorColumns(registry, nominal.projection.projector)) await rejectIneffectiveTransforms(terms, sources);

  const rowsByClass = groupRowsByCode(sample.labels, sample.classes.length);
  const getClassEvents = (classIndex: number): FoldedEvents => {
    const rows = rowsByClass[classIndex].filter(
      (_, index, { length }) => index % Math.ceil(length / COVARIANCE_EVENTS) === 0,
    );
    return { ...takeRows(sample, rows), folds: gather(folds, rows, new Uint8Array(rows.length)) };
  };
  const model = fitScoreModel(sample, await chooseContrasts(terms, sources), getClassEvents);

  const variations: ClassVariation[] = [];
  for (const [index, term] of terms.entries()) {
    const { parameterIndex, classIndex, source } = term;
    const { nodes, samples } = await sampleNodes(term, model, rowsByClass[classIndex].length);
    variations.push({
      parameterIndex,
      classIndex,
      nodes,
      samples,
      relation: source.relation,
      proportion: source.proportion,
    });
    caches[index].clear();
    await context.progress((index + 1) / terms.length);
  }
  const nuisances = { directions: model.directions, variations, scores: computeScores(model, { ...sample, folds }) };
  const training = { ...nominal.training, nuisances };
  return {
    projection: { ...nominal.projection, scoreModel: model },
    training,
    extendVariation: (varied, events, nominalRows) => ({
      ...varied,
      nominal: training,
      nuisances: { ...nuisances, scores: computeScores(model, { ...events, folds: inheritFolds(folds, nominalRows) }) },
    }),
  };
}

const scoredMixtures = new WeakMap<ProjectedMixture, ProjectedMixture>();

/** Gives a projected mixture the scores of a projection that has them. They are computed anew at each pass. */
export function addMixtureScores(
  { scoreModel }: Projection,
  events: Mixture,
  projected: ProjectedMixture,
): ProjectedMixture {
  if (!scoreModel) return projected;
  // One object for each mixture lets a fitter keep its sums between the rounds of a simultaneous fit.
  return scoredMixtures.getOrInsertComputed(projected, () => ({
    size: projected.size,
    *[Symbol.iterator](): Generator<ProjectedChunk> {
      const originals = events[Symbol.iterator]();
      for (const chunk of projected) {
        const original = originals.next().value as Sample;
        yield { ...chunk, getScores: (): Float32Array => computeScores(scoreModel as ScoreModel, original) };
      }
    },
  }));
}
