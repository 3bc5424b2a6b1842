import type { FeatureChoice, InputRecord, Notice, SelectionReport } from "@mixfit/core";
import type { LegacySketch } from "./duplicates/legacy-sketch.ts";
import type { OverlapReference } from "./duplicates/sample-overlap.ts";
import type { ColumnRequest } from "./events/read-events.ts";
import type { PreprocessingConfig } from "./events/selection.ts";
import type { Layout } from "./tables/columns.ts";

/** What must be known of a training sample to read a mixture for it. */
export interface TrainingSummary {
  readonly classes: readonly string[];
  readonly features: FeatureChoice;
  /** The features, and the columns that projectors read for themselves. */
  readonly columns: readonly ColumnRequest[];
  /** For each of those, the largest fraction of missing values in any class. */
  readonly missingProportions: readonly number[];
  /** All the columns that the training sample has, derived ones included. */
  readonly availableColumns: readonly string[];
  readonly layout: Layout;
  readonly preprocessing: PreprocessingConfig;
  readonly selection?: SelectionReport["training"];
  /** A model has one of these two. */
  readonly overlapReference?: OverlapReference;
  readonly sketch?: LegacySketch;
  /** About the training sample, and so for every result. */
  readonly warnings: readonly Notice[];
  readonly inputs: readonly InputRecord[];
  /** The pipeline, with its defaults filled in. */
  readonly pipeline: Readonly<Record<string, unknown>>;
}
