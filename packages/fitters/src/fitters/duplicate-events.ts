import {
  type Fitter,
  gather,
  gatherPosteriors,
  mapChunks,
  type Posteriors,
  type ProjectedChunk,
  type ProjectedTraining,
} from "@mixfit/core";
import { sortTrainingEvents } from "../observables/moments.ts";

/** Joins each row to the one before it, if they agree in group, label and posteriors. `rows` are those that remain. */
function collapseChunk(chunk: ProjectedChunk, labels?: Uint16Array): ProjectedChunk & { rows?: Uint32Array } {
  const { size, copies, weights, groups } = chunk;
  if (!groups) return chunk;
  const classCount = copies[0].length / size;
  const equalsPreviousRow = (posteriors: Posteriors, row: number): boolean => {
    for (let offset = row * classCount; offset < (row + 1) * classCount; offset++)
      if (posteriors[offset] !== posteriors[offset - classCount]) return false;
    return true;
  };
  const [firsts, sums] = [new Uint32Array(size), new Float64Array(size)];
  let count = 0;
  for (let row = 0; row < size; row++) {
    const isRelated = row > 0 && groups[row] === groups[row - 1] && labels?.[row] === labels?.[row - 1];
    if (!(isRelated && copies.every((copy) => equalsPreviousRow(copy, row)))) firsts[count++] = row;
    sums[count - 1] += weights ? weights[row] : 1;
  }
  if (count === size) return chunk;
  const rows = firsts.subarray(0, count);
  return {
    rows,
    size: count,
    copies: copies.map((copy) => gatherPosteriors(copy, rows, classCount)),
    weights: sums.slice(0, count),
    groups: gather(groups, rows, new Uint32Array(count)),
  };
}

function collapseTraining(training: ProjectedTraining): ProjectedTraining {
  const nominal = training.nominal && { nominal: collapseTraining(training.nominal) };
  if (!training.groups) return { ...training, ...nominal };
  const { classes, priors } = training;
  const events = sortTrainingEvents(training);
  const { rows, copies, ...rest } = collapseChunk({ ...events, copies: [events.posteriors] }, events.labels);
  const labels = rows ? gather(events.labels, rows, new Uint16Array(rows.length)) : events.labels;
  return { ...rest, classes, priors, labels, posteriors: copies[0], ...nominal };
}

/** For a fitter that sizes its bins by the number of events: a group's repeats of one event count as that one event. */
export function collapseDuplicateEvents<Options, State>(fitter: Fitter<Options, State>): Fitter<Options, State> {
  return {
    ...fitter,
    prepare: (training, options, context) => fitter.prepare(collapseTraining(training), options, context),
    fit: (state, mixture, options, context) =>
      fitter.fit(
        state,
        mapChunks(mixture, (chunk) => collapseChunk(chunk)),
        options,
        context,
      ),
  };
}
