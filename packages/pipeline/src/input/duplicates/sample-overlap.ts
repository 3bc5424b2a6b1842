import { type LabelledSample, type Random, type Sample, sum } from "@mixfit/core";
import { selectColumns } from "@mixfit/core/host";
import { findCells, getCellSizes } from "../matching/cells.ts";
import { type CellTags, createCellTags, OverlapTest } from "../matching/overlap.ts";
import { createPoints, createRowIndices, fitScaling, sampleRows, type Scaling } from "../matching/points.ts";

/** A random subsample of the training events, enough to tell whether a mixture repeats them. */
export interface OverlapReference extends CellTags {
  readonly features: readonly string[];
  readonly scaling: Scaling;
  readonly dimension: number;
  readonly coordinates: Float32Array;
  /** The fraction of the training rows that were taken. */
  readonly sampledFraction: number;
}

export interface RepeatCount {
  readonly count: number;
  /** False if it was extrapolated from subsamples. */
  readonly isExact: boolean;
}

// These constants are set by judgement. test/matching.test.ts checks the counts and the false positives.
const MIN_REFERENCE_ROWS = 2 ** 14;
const MIN_QUERY_ROWS = 2 ** 13;
/** The subsamples grow until a mixture that consists of training events gives this many hits. */
const TARGET_HIT_COUNT = 200;
const MIN_EXCESS_FACTOR = 2;
const MIN_SIGNIFICANCE = -Math.log(1e-5);
/** An overlap up to this fraction of the smaller sample hardly changes a result. */
const MAX_HARMLESS_FRACTION = 0.02;

/** Subsamples and standardises the training features for `countRepeats`. A model stores the result. */
export function createOverlapReference(sample: LabelledSample, random: Random): OverlapReference {
  const { features, columns, size } = sample;
  const rows = sampleRows(size, Math.max(MIN_REFERENCE_ROWS, Math.sqrt(TARGET_HIT_COUNT * size)), random);
  const cells = findCells(columns, rows);
  const scaling = fitScaling(columns, cells.firstRows);
  const { dimension, coordinates } = createPoints(columns, cells.firstRows, scaling);
  return {
    ...createCellTags(sample, cells),
    features,
    scaling,
    dimension,
    coordinates: new Float32Array(coordinates),
    sampledFraction: rows.length / size,
  };
}

/** The number of training events that a mixture repeats, exactly or nearly, if that is far more than chance gives. */
export function countRepeats(
  reference: OverlapReference,
  chunks: Iterable<Sample>,
  mixtureSize: number,
  random: Random,
): RepeatCount | undefined {
  const { dimension, coordinates, units, sampledFraction } = reference;
  const queryFraction = Math.min(1, Math.max(MIN_QUERY_ROWS, TARGET_HIT_COUNT / sampledFraction) / mixtureSize);
  const axes = sampleCoordinates(reference, chunks, queryFraction, random);
  const queryCount = axes[0].length;
  const cells = findCells(axes, createRowIndices(queryCount));
  const queries = createPoints(axes, cells.firstRows, { centres: axes.map(() => 0), scales: axes.map(() => 1) });
  const test = new OverlapTest(
    { count: units.length, dimension, coordinates: new Float64Array(coordinates) },
    reference,
  );

  const harmlessCount = MAX_HARMLESS_FRACTION * Math.min(units.length * queryFraction, queryCount * sampledFraction);
  const criteria = { minFactor: MIN_EXCESS_FACTOR, minSignificance: MIN_SIGNIFICANCE, harmlessCount };
  const excesses = test
    .findExcesses(queries, getCellSizes(cells), criteria)
    .excesses.map(({ observed, expected }) => observed - expected);
  if (excesses.length === 0) return undefined;
  const hitProbability = sampledFraction * queryFraction;
  return { count: Math.round(Math.max(...excesses) / hitProbability), isExact: hitProbability === 1 };
}

/** A random fraction of the rows in the reference's coordinates and precision, as one array for each axis. */
function sampleCoordinates(
  { features, scaling, dimension }: OverlapReference,
  chunks: Iterable<Sample>,
  fraction: number,
  random: Random,
): Float64Array[] {
  const pointChunks = Array.from(chunks, (chunk) =>
    createPoints(
      selectColumns(chunk, features).columns,
      sampleRows(chunk.size, fraction * chunk.size, random),
      scaling,
    ),
  );
  const rowCount = sum(pointChunks.map(({ count }) => count));
  return Array.from({ length: dimension }, (_, axis) => {
    const values = new Float64Array(rowCount);
    let row = 0;
    for (const { count, coordinates } of pointChunks)
      for (let index = 0; index < count; index++) values[row++] = Math.fround(coordinates[index * dimension + axis]);
    return values;
  });
}
