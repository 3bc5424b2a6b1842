import { hasPeers } from "./processes.ts";

/** One row of the table. Each timing function returns seconds. */
export interface Comparison {
  readonly job: string;
  readonly peer: string;
  readonly targetRatio: number;
  /** The peer needs no Python. */
  readonly isBuiltIn?: boolean;
  readonly rounds?: number;
  readonly timeMixfit: () => number;
  readonly timePeer: () => number;
}

export const COMPARISON_HEADINGS = ["Job", "Peer", "mixfit (s)", "Peer (s)", "Ratio", "Target"];

const computeMedian = (values: readonly number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Interleaves the two sides, so that a change in the machine's load affects both. */
export function runComparison(
  { job, peer, targetRatio, timeMixfit, timePeer, isBuiltIn, rounds }: Comparison,
  defaultRounds: number,
): string[] {
  const hasPeer = isBuiltIn ?? hasPeers();
  const times = Array.from({ length: rounds ?? defaultRounds }, () => [
    timeMixfit(),
    hasPeer ? timePeer() : Number.NaN,
  ]);
  const [mixfitSeconds, peerSeconds] = [0, 1].map((side) => computeMedian(times.map((pair) => pair[side])));
  const peerCells = hasPeer
    ? [peerSeconds.toPrecision(3), `${(peerSeconds / mixfitSeconds).toPrecision(3)}x`]
    : ["", ""];
  return [job, peer, mixfitSeconds.toPrecision(3), ...peerCells, `${targetRatio}x`];
}
