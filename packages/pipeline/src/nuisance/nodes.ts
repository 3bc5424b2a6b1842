import {
  type ClassVariation,
  createSharedArray,
  type Posteriors,
  type ScoreDirection,
  type VariedEvents,
} from "@mixfit/core";
import { weighNodes } from "@mixfit/inference";
import { addScaled, combineRows, findMaxIndex, type Vector } from "@mixfit/numeric";
import { type FoldedEvents, type ScoreModel, writeScores } from "./score-regression.ts";
import type { ClassSource } from "./sources.ts";

export interface ProjectedNode {
  readonly events: FoldedEvents;
  readonly posteriors: Posteriors;
}

/** One class under one parameter. */
export interface Term extends ScoreDirection {
  readonly source: ClassSource;
  readonly nodes: readonly number[];
  readonly project: (value: number) => Promise<ProjectedNode>;
}

/**
 * All nodes are used where a parabola misses those at ±2 by this many standard errors of the class's mean. The error of
 * the interpolation between five nodes is about a tenth of that.
 */
const [POSTERIOR_TOLERANCE, SCORE_TOLERANCE] = [0.5, 2];

export const findNearestNode = (nodes: Vector, value: number): number =>
  nodes[findMaxIndex(nodes.map((node) => -Math.abs(node - value)))];

function toVariedEvents({ events, posteriors }: ProjectedNode, model: ScoreModel): VariedEvents {
  const { size, weights } = events;
  const classCount = posteriors.length / size;
  const rows = createSharedArray(Float32Array, size * (classCount + model.directions.length));
  for (let row = 0, stride = rows.length / size; row < size; row++)
    for (let k = 0; k < classCount; k++) rows[row * stride + k] = posteriors[row * classCount + k];
  return { size, rows: writeScores(model, events, rows, classCount), ...(weights && { weights }) };
}

/** The weighted mean and standard deviation of each column of `rows`. */
export function summariseColumns(
  { size, weights }: Pick<VariedEvents, "size" | "weights">,
  rows: Float32Array | Posteriors,
): Record<"means" | "deviations", number[]> {
  const width = rows.length / size;
  const [sums, squares] = [new Float64Array(width), new Float64Array(width)];
  for (let row = 0; row < size; row++) {
    const weight = weights ? weights[row] : 1;
    for (let column = 0; column < width; column++) {
      const term = weight * rows[row * width + column];
      sums[column] += term;
      squares[column] += term * rows[row * width + column];
    }
  }
  const total = weights?.reduce((left, right) => left + right) ?? size;
  const means = Array.from(sums, (value) => value / total);
  return {
    means,
    deviations: means.map((mean, column) => Math.sqrt(Math.max(0, squares[column] / total - mean ** 2))),
  };
}

/**
 * A term's events at ±1 and ±2, or at all its nodes where a parabola does not describe the mean posteriors, or the mean
 * of its own score. `eventCount` is the size of its class.
 */
export async function sampleNodes(
  { parameterIndex, classIndex, nodes, project }: Term,
  model: ScoreModel,
  eventCount: number,
): Promise<Pick<ClassVariation, "nodes" | "samples">> {
  const cache = new Map<number, Promise<VariedEvents>>();
  const sampleAt = (values: Vector): Promise<VariedEvents[]> =>
    Array.fromAsync(values, (value) =>
      cache.getOrInsertComputed(value, async () => toVariedEvents(await project(value), model)),
    );
  const selectNodes = (values: Vector): number[] => [...new Set(values.map((value) => findNearestNode(nodes, value)))];
  const [inner, outer] = [selectNodes([-1, 0, 1]), selectNodes([-2, -1, 0, 1, 2])];
  const summaries = (await sampleAt(outer)).map((events) => summariseColumns(events, events.rows));
  const innerMeans = inner.map((node) => summaries[outer.indexOf(node)].means);
  const { deviations } = summaries[outer.indexOf(0)];
  const classCount = deviations.length - model.directions.length;
  const direction = model.directions.findIndex(
    (other) => other.parameterIndex === parameterIndex && other.classIndex === classIndex,
  );
  const isNonLinear = outer.some((node, index) => {
    const residual = addScaled(summaries[index].means, combineRows(innerMeans, weighNodes(inner, node).weights), -1);
    // A posterior's standard deviation is about a quarter.
    const ofPosteriors = Math.hypot(...residual.slice(0, classCount)) / 0.25 / POSTERIOR_TOLERANCE;
    const ofScore =
      direction < 0 ? 0 : residual[classCount + direction] / deviations[classCount + direction] / SCORE_TOLERANCE;
    return Math.max(ofPosteriors, Math.abs(ofScore)) * Math.sqrt(eventCount) > 1;
  });
  const chosen = isNonLinear ? nodes : outer;
  return { nodes: chosen, samples: await sampleAt(chosen) };
}
