// A tile has a row for each unit and a column for each event, so that SIMD lanes run over events.

/** Bytes from one row to the next: 256 events, and one cache line so that rows do not share cache sets. */
export const ROW_BYTES: usize = 1088;
