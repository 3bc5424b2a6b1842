import { createRandom } from "mixfit";

export const [GAP, SHIFT] = [2, 0.2];
export const nuisances = { shift: { transform: { x: `x + ${SHIFT} * shift` } } };

/** Unit normal x at 0 for "b" and at GAP for "s", both moved by SHIFT × value. `region` is flat on [0, 2). */
export function drawEvents(size, getSignalFraction, value, seed) {
  const random = createRandom(seed, "nuisance events");
  const region = Array.from({ length: size }, () => 2 * random.uniform());
  const kind = region.map((position) => (random.uniform() < getSignalFraction(position) ? "s" : "b"));
  const x = kind.map((name) => random.normal() + (name === "s" ? GAP : 0) + SHIFT * value);
  return { x, region, kind };
}

export const mapColumns = (data, transform) =>
  Object.fromEntries(Object.entries(data).map(([name, column]) => [name, transform(column, name)]));

/** The Cramér-Rao errors of the signal fraction and of the parameter, with its unit normal prior. */
export function computeBounds(eventCount, fraction) {
  let [ff, fp, pp] = [0, 0, 1];
  for (let x = -8; x < 10; x += 0.01) {
    const [background, signal] = [x, x - GAP].map((offset) => Math.exp(-(offset ** 2) / 2) / Math.sqrt(2 * Math.PI));
    const factor = (0.01 * eventCount) / ((1 - fraction) * background + fraction * signal);
    const byParameter = SHIFT * ((1 - fraction) * x * background + fraction * (x - GAP) * signal);
    ff += factor * (signal - background) ** 2;
    fp += factor * (signal - background) * byParameter;
    pp += factor * byParameter ** 2;
  }
  const determinant = ff * pp - fp ** 2;
  return { fraction: Math.sqrt(pp / determinant), parameter: Math.sqrt(ff / determinant), fixed: ff ** -0.5 };
}
