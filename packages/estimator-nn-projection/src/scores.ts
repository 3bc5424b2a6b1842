import {
  sumClassWeights,
  InputError,
  formatList,
  normalised,
  quote,
  formatSuggestion,
  type HoldOutProjector,
  type Posteriors,
  type Sample,
} from "@mixfit/core";
import type { ScoresOptions } from "./options.ts";

/**
 * How scores become non-negative: unchanged, from [-1, 1] to [0, 1], as logits, or as odds against the median
 * (`typical`) score. The training sample's range decides, and the mixture gets the same transform.
 */
type ScoreScale =
  | { readonly kind: "probability" | "signed" | "logit" }
  | { readonly kind: "odds"; readonly typical: number };

export interface ScoresModel {
  /** Each class's column. Of two classes one may have none, and then gets the complement. */
  readonly columns: readonly (string | null)[];
  readonly scale: ScoreScale;
}

/** A probability that was rounded or summed in single precision may leave its range by this much. */
const SCORE_TOLERANCE = 1e-6;

function checkClassNames(
  option: string,
  names: readonly string[],
  classes: readonly string[],
  requiredCount: number,
): void {
  const unknown = names.find((name) => !classes.includes(name));
  if (unknown !== undefined) {
    throw new InputError(
      `The scores projector has ${quote(unknown)} under \`${option}\`, but the training sample has no such class. ${formatSuggestion(unknown, classes)}`,
    );
  }
  if (names.length >= requiredCount) return;
  const missing = classes.filter((name) => !names.includes(name));
  throw new InputError(
    `The scores projector has no entry under \`${option}\` for ${formatList(missing)}. List every class.`,
  );
}

function getScoreColumn(sample: Sample, name: string, role: string): Float64Array {
  const values = sample.columns[sample.features.indexOf(name)];
  if (!values.some(Number.isNaN)) return values;
  throw new InputError(
    `The score column ${quote(name)} has a missing value in the ${role}. Leaving events out would change the fractions: ` +
      "give every event a score, or use the mlp projector with the scores as features, which takes missing values.",
  );
}

function inferScale(columns: readonly Float64Array[]): ScoreScale {
  const isWithin = (low: number, high: number): boolean =>
    columns.every((values) =>
      values.every((value) => value >= low - SCORE_TOLERANCE && value <= high + SCORE_TOLERANCE),
    );
  if (isWithin(0, Infinity)) {
    // Several columns are divided by their sum, so they need no upper limit.
    if (columns.length > 1 || isWithin(0, 1)) return { kind: "probability" };
    const positive = columns[0].filter((value) => value > 0).toSorted();
    return { kind: "odds", typical: positive[positive.length >> 1] };
  }
  return { kind: isWithin(-1, 1) ? "signed" : "logit" };
}

function toPosteriors({ columns, scale }: ScoresModel, sample: Sample, role: string): Posteriors {
  const scores = columns.map((name) => (name === null ? undefined : getScoreColumn(sample, name, role)));
  const classCount = columns.length;
  const complementIndex = columns.indexOf(null);
  const posteriors = new Float64Array(sample.size * classCount);
  for (let event = 0, offset = 0; event < sample.size; event++, offset += classCount) {
    let [maximum, total] = [-Infinity, 0];
    for (let k = 0; k < classCount; k++)
      maximum = Math.max(maximum, (posteriors[offset + k] = scores[k]?.[event] ?? 0));
    for (let k = 0; k < classCount; k++) {
      const score = posteriors[offset + k];
      if (scale.kind === "logit") posteriors[offset + k] = Math.exp(score - maximum);
      else posteriors[offset + k] = Math.max(0, scale.kind === "signed" ? (score + 1) / 2 : score);
    }
    if (complementIndex >= 0 && scale.kind !== "logit") {
      posteriors[offset + complementIndex] =
        scale.kind === "odds" ? scale.typical : Math.max(0, 1 - posteriors[offset + 1 - complementIndex]);
    }
    for (let k = 0; k < classCount; k++) total += posteriors[offset + k];
    for (let k = 0; k < classCount; k++)
      posteriors[offset + k] = total > 0 ? posteriors[offset + k] / total : 1 / classCount;
  }
  return posteriors;
}

/** Nothing is trained, so the training sample's scores are held out as they stand. */
export const scores: HoldOutProjector<ScoresOptions, ScoresModel> = {
  holdOut(sample, options) {
    const { classes } = sample;
    const { priors } = options;
    const columnByClass = new Map(Object.entries(options.columns));
    checkClassNames("columns", [...columnByClass.keys()], classes, classes.length === 2 ? 1 : classes.length);
    if (priors) checkClassNames("priors", Object.keys(priors), classes, classes.length);
    const model: ScoresModel = {
      columns: classes.map((name) => columnByClass.get(name) ?? null),
      scale: inferScale([...columnByClass.values()].map((name) => getScoreColumn(sample, name, "training sample"))),
    };
    return {
      model,
      posteriors: toPosteriors(model, sample, "training sample"),
      priors: normalised(priors ? classes.map((name) => priors[name]) : sumClassWeights(sample)),
    };
  },
  project: (model, events) => [toPosteriors(model, events, "mixture")],
};
