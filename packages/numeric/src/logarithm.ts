/** ln(1 + x) = 2 artanh(x / (2 + x)). Near 0 its series, which V8 inlines, is faster than `Math.log1p`. */
export function computeLog1p(x: number): number {
  const ratio = x / (2 + x);
  const square = ratio * ratio;
  const fourth = square * square;
  // Estrin's scheme, whose terms do not wait for one another. Those that each branch leaves out are below rounding.
  const low = 2 + square * (2 / 3) + fourth * (2 / 5 + square * (2 / 7) + fourth * (2 / 9));
  if (square < 1e-3) return ratio * low;
  if (!(square < 0.04)) return Math.log1p(x);
  const high =
    2 / 11 + square * (2 / 13) + fourth * (2 / 15 + square * (2 / 17) + fourth * (2 / 19 + square * (2 / 21)));
  return ratio * (low + square * fourth * fourth * high);
}
