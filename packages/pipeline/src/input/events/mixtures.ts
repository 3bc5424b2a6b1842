import {
  type Context,
  type EventCounts,
  formatCount,
  gather,
  InputError,
  type InputRecord,
  LIMITS,
  type Mixture,
} from "@mixfit/core";
import type { Spool } from "@mixfit/core/host";
import type { Input } from "../tables/open.ts";
import { compareTextValues, DictionaryEncoder } from "./dictionary-encoder.ts";
import { MixtureRouter } from "./mixture-router.ts";
import { ProvenanceRecorder } from "./provenance-recorder.ts";
import { type EventRequest, readEvents } from "./read-events.ts";
import { createStatusCounts, findKeptRows, gatherColumns, toEventCounts } from "./selection.ts";
import { RowRoutes } from "./row-routes.ts";
import { StoredMixture } from "./stored-mixture.ts";
import { createSliceHeadings } from "./slices.ts";

/** One mixture to estimate: the events of one slice that have one value of `by`. */
export interface NamedMixture {
  readonly group?: string;
  /** It is a file under `byFile`, and has a result even without events. */
  readonly isFile?: boolean;
  readonly slice: number;
  readonly events: Mixture;
  readonly truth?: readonly number[];
  /** Of a closure test that draws the nuisance parameters. */
  readonly trueParameters?: readonly number[];
}

export interface MixtureEvents {
  readonly mixtures: readonly NamedMixture[];
  readonly records: readonly InputRecord[];
  readonly counts?: EventCounts;
  readonly routes?: RowRoutes;
}

/** Compares runs of digits by their value, so that 2.txt precedes 10.txt. */
function compareFileNames(first: string, second: string): number {
  const padNumbers = (name: string): string => name.replaceAll(/\d+/g, (digits) => digits.padStart(20, "0"));
  return compareTextValues(padNumbers(first), padNumbers(second));
}

/** Reads the mixture once, into a spool that replays the events of each `by` value and slice on their own. */
export async function readMixtures(
  inputs: readonly Input[],
  request: EventRequest,
  spool: Spool,
  context: Context,
  keepsRoutes: boolean = false,
): Promise<MixtureEvents> {
  const { by, byFile, weight, group } = inputs[0].origin.keys;
  const isDivided = by !== undefined || byFile === true;
  const sliceCount = createSliceHeadings(request.selector.slices).length;
  const byEncoder = new DictionaryEncoder(Math.floor(LIMITS.mixtures / sliceCount), [
    "mixture",
    byFile ? "byFile" : "by",
  ]);
  // A file with no events has a result too.
  if (byFile && by === undefined) for (const { name } of inputs) byEncoder.encodeValue(name);
  const router = new MixtureRouter(
    spool,
    request.columns.length,
    { weights: weight !== undefined, groups: group !== undefined },
    isDivided || sliceCount > 1,
  );
  const createGroupEncoder = (): DictionaryEncoder => new DictionaryEncoder(LIMITS.groups, ["mixture", "group"]);
  let [groupEncoder, groupInput] = [createGroupEncoder(), inputs[0]];
  const routes = keepsRoutes ? new RowRoutes(isDivided ? byEncoder.values : undefined, spool) : undefined;
  const recorder = new ProvenanceRecorder(inputs, context);
  const statusCounts = createStatusCounts();
  for await (const [chunk, input] of readEvents(inputs, request, context)) {
    recorder.addEventCount(input, chunk.size);
    for (let row = 0; row < chunk.size; row++) statusCounts[chunk.statuses[row]]++;
    // Separate mixtures may use the same group values.
    if (byFile && input !== groupInput) [groupEncoder, groupInput] = [createGroupEncoder(), input];
    const groupCodes = chunk.tags.group && groupEncoder.encodeRuns(chunk.tags.group);
    const arrays = [...chunk.columns, chunk.weights, groupCodes].filter((values) => values !== undefined);
    const byCodes = chunk.tags.by && byEncoder.encodeColumn(chunk.tags.by);
    routes?.appendRows(chunk, byCodes);
    for (let row = 0; byCodes && row < chunk.size; row++) byCodes[row] = byCodes[row] * sliceCount + chunk.slices[row];
    const mixtureIndices = byCodes ?? chunk.slices;
    const rows = findKeptRows(chunk.statuses);
    router.addRows(
      gatherColumns(arrays, rows),
      rows ? gather(mixtureIndices, rows, new Uint32Array(rows.length)) : mixtureIndices,
    );
  }
  router.flushBuffer();
  const counts = toEventCounts(statusCounts);
  if (counts.kept === 0) {
    const files = inputs.map(({ name }) => name).join(", ");
    const cause =
      counts.events === 0
        ? `no events in ${files}`
        : `the cuts and slices keep none of the ${formatCount(counts.events, "event")} in ${files}`;
    throw new InputError(`The mixture is empty: ${cause}.`, ["mixture"]);
  }

  const features = request.columns.map(({ name }) => name);
  const names = isDivided ? byEncoder.values : [undefined];
  const compareNames = byFile ? compareFileNames : compareTextValues;
  const order = [...names.keys()].toSorted((a, b) => compareNames(names[a]!, names[b]!));
  const mixtures = order.flatMap((index) =>
    Array.from({ length: sliceCount }, (_, slice) => {
      const events = new StoredMixture(router.stored[index * sliceCount + slice]?.chunks ?? [], features);
      return { group: names[index], slice, events, ...(byFile && by === undefined && { isFile: true }) };
    }),
  );
  return { mixtures, counts, routes, records: await recorder.buildRecords("mixture", byFile) };
}
