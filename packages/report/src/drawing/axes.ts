import { scaleLinear, scaleLog } from "d3-scale";
import { estimateTextWidth, formatNumber, truncateText } from "./text.ts";

export type Range = readonly [number, number];

export interface AxisSpec {
  readonly title?: string;
  readonly domain: Range;
  readonly isLog?: boolean;
  /** Categories: the one at index `i` lies between `i` and `i + 1`. */
  readonly names?: readonly string[];
  /** In place of round numbers. */
  readonly ticks?: readonly number[];
  /** No tick lies above it. */
  readonly maxTick?: number;
  /** Ticks lie on integers only. */
  readonly isDiscrete?: boolean;
  /** The width in pixels at which a name is truncated. */
  readonly maxNameWidth?: number;
  /** It has ticks but no labels, since an adjacent panel has them. */
  readonly hidesLabels?: boolean;
}

export interface Tick {
  readonly value: number;
  readonly text: string;
}

const MAX_NAME_WIDTH = 130;

/** A categorical axis, from left to right. */
export const createCategoryXAxis = (names: readonly string[], title?: string): AxisSpec => ({
  title,
  names,
  domain: [0, names.length],
});
/** A categorical axis, from top to bottom. */
export const createCategoryYAxis = (names: readonly string[], title?: string): AxisSpec => ({
  title,
  names,
  domain: [names.length, 0],
});

/** The range of the finite `values`, extended at each end by `margin` times its length. */
export function computePaddedDomain(values: readonly number[], margin: number = 0.08): Range {
  const finite = values.filter(Number.isFinite);
  if (finite.length === 0) return [0, 1];
  const [low, high] = [finite.reduce((a, b) => Math.min(a, b)), finite.reduce((a, b) => Math.max(a, b))];
  const padding = high - low > 1e-9 * Math.abs(high) ? margin * (high - low) : 0.05 * Math.abs(high) || 0.01;
  return [low - padding, high + padding];
}

/** From 0 to a little above the largest of `values`. */
export const computeZeroBasedDomain = (values: readonly number[]): Range => [0, computePaddedDomain([0, ...values])[1]];

/** A padded domain for a logarithmic axis, spanning at least a factor of e. `values` must be positive. */
export function computePaddedLogDomain(values: readonly number[]): Range {
  const [low, high] = computePaddedDomain(values.map(Math.log));
  const padding = Math.max(0, 0.5 - (high - low) / 2);
  return [Math.exp(low - padding), Math.exp(high + padding)];
}

/** Maps the axis's domain onto `pixels`. On a logarithmic axis, 0 and below lie a little outside it. */
export function createScale({ domain, isLog }: AxisSpec, pixels: Range): (value: number) => number {
  if (!isLog) return scaleLinear(domain, pixels);
  const scale = scaleLog(domain, pixels);
  return (value) => scale(Math.max(value, domain[0] * (domain[0] / domain[1]) ** 0.1));
}

/** As many ticks as fit in `length` pixels. `getMinSpacing` gives the pixels that a label needs. */
export function computeTicks(axis: AxisSpec, length: number, getMinSpacing: (text: string) => number): Tick[] {
  if (axis.names) {
    const stride = Math.ceil((axis.names.length * 13) / length);
    return axis.names.flatMap((name, index) =>
      index % stride === 0 ? { value: index + 0.5, text: truncateText(name, axis.maxNameWidth ?? MAX_NAME_WIDTH) } : [],
    );
  }
  let values: readonly number[] = [];
  for (let count = 8; ; count--) {
    const candidates =
      axis.ticks ??
      computeRoundValues(axis, count).filter(
        (value) => value <= (axis.maxTick ?? Infinity) && (!axis.isDiscrete || Number.isInteger(value)),
      );
    // One number alone gives no scale.
    values = candidates.length < 2 && values.length > 1 ? [values[0], values.at(-1)!] : candidates;
    const largest = Math.max(...values.map(Math.abs));
    const isPower = largest >= 1e5 || (axis.isLog ? values[0] < 1e-3 || largest >= 1e4 : largest < 1e-4);
    const decimals = Math.max(...values.map((value) => formatNumber(value, false).split(".")[1]?.length ?? 0));
    const formatTick = (value: number): string =>
      isPower || axis.isLog ? formatNumber(value, isPower) : value.toFixed(decimals).replace("-", "−");
    const ticks = values.map((value) => ({ value, text: formatTick(value) }));
    const toPixel = createScale(axis, [0, length]);
    const hasSpacing = ticks.every(
      ({ value, text }, index) =>
        index === 0 || Math.abs(toPixel(value) - toPixel(values[index - 1])) >= getMinSpacing(text),
    );
    if (hasSpacing || count <= 2) return ticks;
  }
}

function computeRoundValues({ domain, isLog }: AxisSpec, count: number): number[] {
  if (!isLog || domain[1] / domain[0] < 5) return scaleLinear(domain, [0, 1]).ticks(count);
  const decades = Math.log10(domain[1] / domain[0]);
  const leadingDigits =
    decades * 3 <= count ? "125" : (decades * 2 <= count && decades < 3) || decades < 2 ? "13" : "1";
  return scaleLog(domain, [0, 1])
    .ticks(Math.max(count, leadingDigits === "1" ? 0 : 10))
    .filter((value) => leadingDigits.includes(value.toExponential(0)[0]));
}

/** The unlabelled ticks of a logarithmic axis, where there is space for them. */
export function computeMinorTicks({ domain, isLog, maxTick = Infinity }: AxisSpec): number[] {
  const decades = Math.log10(domain[1] / domain[0]);
  return isLog && decades > 0.6 && decades < 7
    ? scaleLog(domain, [0, 1])
        .ticks(10)
        .filter((value) => value <= maxTick)
    : [];
}

/** `value` moved by `proportion` of the range [low, high], in the axis's own scale. */
export const offsetValue = ({ isLog }: AxisSpec, value: number, [low, high]: Range, proportion: number): number =>
  isLog ? value * (high / low) ** proportion : value + proportion * (high - low);

/** The width of the widest label, in pixels. */
export const measureWidestTick = (ticks: readonly Tick[]): number =>
  Math.max(0, ...ticks.map(({ text }) => estimateTextWidth(text)));
