import { type Context, type FeatureChoice, InputError, type KeyPath, quote } from "@mixfit/core";
import { getProjectorColumns, getSlotChoice, selectColumns } from "@mixfit/core/host";
import type { Pipeline } from "../../config/resolve.ts";
import { expandCandidates } from "../../config/model-selection.ts";
import { CategoryCollector } from "../events/category-encoder.ts";
import { type ColumnRequest, listCategories, readEvents } from "../events/read-events.ts";
import type { Selector } from "../events/selection.ts";
import type { TrainingEvents } from "../events/training.ts";
import { findColumn, requireColumn } from "../tables/columns.ts";
import type { Input } from "../tables/open.ts";
import { buildDictionaries, countCategories, ID_REASON } from "./categories.ts";
import { chooseFeatures, type FeatureInputs, refineFeatures } from "./feature-choice.ts";
import { findUniqueTextColumns } from "./id-columns.ts";
import { findLabelSources } from "./label-sources.ts";
import { findUnsharedColumns } from "./unseen-categories.ts";

/** The columns to read from the training sample, before its values are known. */
export interface FeaturePlan {
  readonly candidates: FeatureChoice;
  /** Whether `candidates` are the default features, which their values may still rule out. */
  readonly areDefaults: boolean;
  /** What estimators and projectors name for themselves. */
  readonly ownColumns: readonly ColumnRequest[];
  readonly columns: readonly ColumnRequest[];
  /** One for each categorical column. */
  readonly collectors: ReadonlyMap<string, CategoryCollector>;
}

export interface SelectedFeatures {
  readonly features: FeatureChoice;
  /** The features and the plan's `ownColumns`, with their dictionaries. */
  readonly columns: readonly ColumnRequest[];
  /** With only those columns. */
  readonly events: TrainingEvents;
}

const removeRepeats = (requests: readonly ColumnRequest[]): ColumnRequest[] =>
  Array.from(Map.groupBy(requests, ({ name }) => name).values(), ([first]) => first);

const createRequests = (names: readonly string[], path?: KeyPath): ColumnRequest[] =>
  names.map((name, index) => ({ name, ...(path && { path: [...path, index] }) }));

const leaveOutColumns = (
  { used, leftOut }: FeatureChoice,
  columns: readonly string[],
  reason: string,
): FeatureChoice => ({
  used: used.filter((name) => !columns.includes(name)),
  leftOut: [...leftOut, ...columns.map((column) => ({ column, reason }))],
});

/** Chooses the candidate features from the inputs' column names and types, and the first rows of text. */
export async function planFeatures(pipeline: Pipeline, inputs: FeatureInputs, context: Context): Promise<FeaturePlan> {
  const { registry } = pipeline;
  const [first] = inputs.training;
  const requests = expandCandidates(pipeline.estimators).map(([name, estimator]) => {
    const projector = getSlotChoice(registry, estimator, "projector");
    const path = ["estimators", name];
    const scores = projector && getProjectorColumns(registry, projector);
    if (scores && estimator.features) {
      throw new InputError(`The projector ${quote(projector.use)} reads its own columns. Remove this key.`, [
        ...path,
        "features",
      ]);
    }
    return {
      scores: scores?.map((column) => ({ name: column, path: [...path, "projector"] })),
      features: estimator.features && createRequests(estimator.features, [...path, "features"]),
    };
  });
  const scores = requests.flatMap((request) => request.scores ?? []);
  const ownFeatures = requests.flatMap(({ features }) => (features ? [features] : []));
  const needsShared = requests.some((request) => !request.scores && !request.features);
  const shared = pipeline.features && createRequests(pipeline.features, ["features"]);
  const listed = needsShared ? shared : removeRepeats(ownFeatures.flat());

  const chosen = chooseFeatures(pipeline, inputs, {
    listed,
    lists: [...(shared ? [shared] : []), ...ownFeatures],
    scores: scores.map(({ name }) => name),
    labelSources: await findLabelSources(pipeline, first),
  });
  const ids = listed ? [] : await findUniqueTextColumns(chosen.used, first, context);
  const candidates = listed?.length === 0 ? { used: [], leftOut: [] } : leaveOutColumns(chosen, ids, ID_REASON);
  const features = candidates.used.map((name, index) => ({ ...listed?.[index], name }));
  const ownColumns = [...ownFeatures.flat(), ...scores];
  const declared = pipeline.categorical.map((name, index) => requireColumn(first, name, ["categorical", index]));
  const categorical = [...features, ...ownFeatures.flat()].filter(({ name }) => {
    const index = findColumn(first, name)!;
    return declared.includes(index) || first.table.columns[index].type === "text";
  });
  return {
    candidates,
    areDefaults: !listed,
    ownColumns,
    columns: removeRepeats([...features, ...ownColumns]),
    collectors: new Map(categorical.map(({ name }) => [name, new CategoryCollector()])),
  };
}

/** Unusable text where another input has numbers is an error in a file. Reading it as numbers makes the source locate it. */
async function rejectTextForNumbers(
  name: string,
  { training, mixture }: FeatureInputs,
  selector: Selector,
  context: Context,
): Promise<void> {
  const isNumeric = (input: Input): boolean => input.table.columns[findColumn(input, name) ?? -1]?.type === "number";
  if (![...training, ...mixture].some(isNumeric)) return;
  for await (const _ of readEvents(training, { columns: [{ name }], selector }, context));
}

/** Tests the default features on the training `events` that `plan` read, and fixes the dictionaries of the categorical ones. */
export async function selectFeatures(
  { candidates, areDefaults, ownColumns, columns: planned, collectors }: FeaturePlan,
  events: TrainingEvents,
  inputs: FeatureInputs,
  selector: Selector,
  context: Context,
): Promise<SelectedFeatures> {
  const collected = Array.from(collectors, ([name, collector]) =>
    countCategories(name, collector.listValues(), events.sample),
  );
  const refined = areDefaults ? refineFeatures(candidates, events, collected) : candidates;
  const defaults = collected.filter(({ name }) => areDefaults && refined.used.includes(name));
  const unshared = await findUnsharedColumns(defaults, inputs.mixture, selector, context);
  const { used, leftOut } = leaveOutColumns(refined, unshared, "other values in the mixture");
  for (const { column, reason } of leftOut)
    if (unshared.includes(column) || reason === ID_REASON)
      await rejectTextForNumbers(column, inputs, selector, context);
  if (areDefaults && used.length === 0) {
    const reasons = leftOut.slice(0, 20).map(({ column, reason }) => `${quote(column)} (${reason})`);
    throw new InputError(`No column can be a feature: ${reasons.join(", ")}. The samples must share columns, by name.`);
  }

  const usedNames = new Set(used);
  const requests = removeRepeats([...planned.filter(({ name }) => usedNames.has(name)), ...ownColumns]);
  const names = requests.map(({ name }) => name);
  const categorical = collected.filter(({ name }) => names.includes(name));
  const dictionaries = buildDictionaries(categorical, names.length - categorical.length, events.sample);
  const columns = requests.map((request) => ({ ...request, ...dictionaries.get(request.name) }));
  const isOwnFeature = (column: string): boolean =>
    ownColumns.some(({ name, path }) => name === column && path?.[2] === "features");
  return {
    features: {
      used,
      leftOut: leftOut.map((entry) =>
        isOwnFeature(entry.column) ? { ...entry, reason: "only for some estimators" } : entry,
      ),
    },
    columns,
    events: { ...events, sample: { ...selectColumns(events.sample, names), ...listCategories(columns) } },
  };
}
