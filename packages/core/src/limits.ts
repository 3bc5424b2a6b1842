/** The largest inputs that are accepted. */
export const LIMITS = {
  classes: 256,
  features: 2000,
  /** Values of a `by` column, times the slices. */
  mixtures: 100_000,
  slices: 1000,
  trainingEvents: 100_000_000,
  /** Values of a training sample's `group` column. */
  groups: 16_000_000,
  bins: 1_000_000,
  threads: 1024,
  /** A lower limit, by judgement: each of the default five folds can then hold out an event of every class. */
  minEventsPerClass: 5,
} as const;
