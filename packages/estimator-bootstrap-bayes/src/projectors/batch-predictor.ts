import {
  countGroups,
  groupRowsByCode,
  sortRowsByCode,
  type Context,
  type Posteriors,
  type Reweighing,
  type WeightSets,
} from "@mixfit/core";
import type { ReferenceSample } from "../metric/reference.ts";
import { ReplicaTotals } from "../metric/totals.ts";

/** Classifies one event at a time from the training events around it. */
export interface LocalClassifier {
  /** Leaves these rows of each class out, until the next call. */
  leaveOutRows(rowsByClass: readonly (readonly number[])[]): void;
  computePosteriors(points: Float64Array, row: number, target: Posteriors): void;
  /** The last event's posteriors in each replica. False if they would all predict the same class. */
  reweighPosteriors(totals: ReplicaTotals, posteriors: Posteriors, target: Float64Array): boolean;
}

/** Some rows to classify: those of `points` or, with none, training events that are held out with their groups. */
export interface PredictionRequest {
  readonly rows: Uint32Array;
  readonly points?: Float64Array;
  /** For each of `points`, a training row to hold out with its group, or -1. */
  readonly leftOutRows?: Int32Array;
  readonly sets?: WeightSets;
}

export type PredictionVisitor = Reweighing["visit"];

/** Pairs of events between two reports of progress. */
const PAIRS_PER_REPORT = 2 ** 22;

/** 0, 1, …, size − 1. */
export const createRowIndices = (size: number): Uint32Array => new Uint32Array(size).map((_, row) => row);

/** Runs a classifier over many events. It is slow to set up, so many small mixtures share one. */
export class BatchPredictor {
  readonly #model: ReferenceSample;
  readonly #classifier: LocalClassifier;
  readonly #groupRows?: Uint32Array[];
  #totals?: ReplicaTotals;
  /** The rows of the last request that changed what the classifier leaves out. */
  #activeRows?: Uint32Array;

  constructor(model: ReferenceSample, classifier: LocalClassifier) {
    [this.#model, this.#classifier] = [model, classifier];
    this.#groupRows = model.groups && groupRowsByCode(model.groups, countGroups(model.groups));
  }

  /** The training rows, a group at a time, so that each is left out once. */
  listTrainingRows(): Uint32Array {
    return this.#groupRows
      ? Uint32Array.from(this.#groupRows.values().flatMap((rows) => rows))
      : createRowIndices(this.#model.size);
  }

  /** The indices of `leftOutRows`, sorted so that each group is left out once. */
  sortByLeftOutGroup(leftOutRows: Int32Array): Uint32Array {
    const { groups } = this.#model;
    if (!groups) return createRowIndices(leftOutRows.length);
    const codes = Uint32Array.from(leftOutRows, (row) => (row < 0 ? 0 : groups[row] + 1));
    return sortRowsByCode(codes, countGroups(codes)).rows;
  }

  async predictRows(
    { rows, points, leftOutRows, sets }: PredictionRequest,
    visit: PredictionVisitor,
    context: Context,
  ): Promise<void> {
    const [{ labels, groups, weights, priors, size }, classifier] = [this.#model, this.#classifier];
    if (sets && sets !== this.#totals?.sets) this.#totals = new ReplicaTotals(this.#model, sets);
    const totals = sets && this.#totals;
    const posteriors = new Float64Array(priors.length);
    const byReplica = new Float64Array(priors.length * (sets?.count ?? 0));
    const rowsPerReport = Math.ceil(PAIRS_PER_REPORT / size);

    let previousCluster: number | undefined;
    for (let doneCount = 0; doneCount < rows.length;) {
      const row = rows[doneCount];
      const leftOutRow = points ? (leftOutRows?.[row] ?? -1) : row;
      const cluster = leftOutRow < 0 ? -1 : (groups?.[leftOutRow] ?? leftOutRow);
      if (cluster !== previousCluster) {
        const leftOut = priors.map((): number[] => []);
        for (const member of cluster < 0 ? [] : (this.#groupRows?.[cluster] ?? [cluster])) {
          if (weights[member] !== 0) leftOut[labels[member]].push(member);
        }
        classifier.leaveOutRows(leftOut);
        totals?.leaveOutRows(leftOut);
        previousCluster = cluster;
        this.#activeRows = rows;
      }
      classifier.computePosteriors(points ?? this.#model.points, row, posteriors);
      visit(
        row,
        posteriors,
        totals && classifier.reweighPosteriors(totals, posteriors, byReplica) ? byReplica : undefined,
      );
      if (++doneCount % rowsPerReport > 0) continue;
      await context.progress(doneCount / rows.length);
      // Another request may have used the classifier meanwhile.
      if (this.#activeRows !== rows) previousCluster = undefined;
    }
  }
}
