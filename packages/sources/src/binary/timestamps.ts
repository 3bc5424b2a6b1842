/**
 * ISO 8601 text in UTC, with 3, 6 or 9 decimals: the fewest that are exact, so that an instant has the same text in
 * every unit.
 */
export function formatTimestamp(epochNanoseconds: bigint): string {
  const remainder = ((epochNanoseconds % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const text = new Date(Number((epochNanoseconds - remainder) / 1_000_000n)).toISOString();
  if (remainder === 0n) return text;
  return `${text.slice(0, -1)}${String(remainder).padStart(6, "0").replace(/000$/, "")}Z`;
}
