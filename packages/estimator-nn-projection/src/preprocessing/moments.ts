import type { Matrix } from "@mixfit/core";
import { computeGram, createVector, sum } from "@mixfit/numeric";

/** Several times faster than `Array.from`, which iterates. */
function toVector(column: Float32Array): number[] {
  const vector = createVector(0);
  for (let i = 0; i < column.length; i++) vector.push(column[i]);
  return vector;
}

/** The means of columns of equal length n, and their covariance XᵀX / n − mean meanᵀ. */
export function computeMoments(columns: readonly Float32Array[]): { means: number[]; covariance: Matrix } {
  // `dot` must meet only plain arrays: after a typed one, every later template fit takes 1.3 to 2 times as long.
  const vectors = columns.map(toVector);
  const means = vectors.map((vector) => sum(vector) / vector.length);
  const covariance = computeGram(vectors).map((row, i) =>
    row.map((product, j) => product / vectors[i].length - means[i] * means[j]),
  );
  return { means, covariance };
}
