const MAX_ITERATIONS = 100;

/**
 * A root of `evaluate` between two points where its signs differ, to within `tolerance`, by the Illinois variant of
 * false position (Dowell and Jarratt, BIT 11 (1971) 168). An infinite value is allowed at either end.
 */
export function findRoot(evaluate: (x: number) => number, from: number, to: number, tolerance: number): number {
  let [fromValue, toValue] = [evaluate(from), evaluate(to)];
  if (fromValue === 0) return from;
  for (let iteration = 0; iteration < MAX_ITERATIONS && toValue !== 0 && Math.abs(to - from) > tolerance; iteration++) {
    const proportion = toValue / (toValue - fromValue);
    // Every fourth step bisects, which bounds the work where the function is far from linear.
    const next = to + (from - to) * (proportion > 0 && proportion < 1 && iteration % 4 !== 3 ? proportion : 0.5);
    const value = evaluate(next);
    if (value < 0 === toValue < 0) fromValue /= 2;
    else [from, fromValue] = [to, toValue];
    [to, toValue] = [next, value];
  }
  return to;
}
