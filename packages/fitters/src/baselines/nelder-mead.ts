import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { compileFunction } from "node:vm";
import { applyFixedFractions, createUniformFractions, type FixedFractions, type Vector } from "@mixfit/numeric";

interface Fmin {
  nelderMead(cost: (point: number[]) => number, start: number[], settings: object): { x: number[]; fx: number };
}

// fmin's file is marked as an ES module but is not one, and its shrinking step uses an undeclared `i`.
// So it is run as the script that it is, with that variable supplied.
const fmin = {} as Fmin;
const source = readFileSync(createRequire(import.meta.url).resolve("fmin"), "utf8");
compileFunction(source, ["exports", "module", "i"]).call(undefined, fmin, {});

const MAX_RESTARTS = 3;
const ITERATIONS_PER_START = 40;

/**
 * The neighbourhood of a cost's minimum on the simplex, found without derivatives. The search runs over the
 * fractions' square roots, and starts again while it gains, since it can stall and does not say so.
 */
export function minimiseNelderMead(
  cost: (fractions: Vector) => number,
  classCount: number,
  fixed: FixedFractions,
): number[] {
  const toFractions = (roots: Vector): number[] =>
    applyFixedFractions(
      roots.map((root) => root * root),
      fixed,
    );
  let best = { x: createUniformFractions(classCount, undefined).map(Math.sqrt), fx: Infinity };
  for (let start = 0; start < MAX_RESTARTS; start++) {
    const settings = { maxIterations: ITERATIONS_PER_START, nonZeroDelta: 1 + 0.5 / (1 + start), minErrorDelta: 1e-2 };
    const found = fmin.nelderMead((roots) => cost(toFractions(roots)), [...best.x], settings);
    const gain = best.fx - found.fx;
    best = found;
    if (gain < 1) break;
  }
  return toFractions([...best.x]);
}
