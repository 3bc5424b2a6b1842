// Coverage and precision with nuisance parameters, on toys whose parameters follow their priors.
// usage: node bench/calibration/nuisances.ts [TRAINING SAMPLES] [MIXTURES for each] [PATTERN of names] [ESTIMATORS as JSON]

import {
  type Awaitable,
  createRandom,
  definePlugin,
  type HeldOut,
  type HoldOutProjector,
  type Options,
  type Plugin,
  type Random,
  type Registry,
  sum,
} from "@mixfit/core";
import { loadPlugins } from "@mixfit/core/host";
import { Cholesky, createVector } from "@mixfit/numeric";
import { apply, type ChoiceInput, type PipelineInput, registry, train } from "mixfit";
import { type Event, NUISANCE_SCENARIOS, type NuisanceScenario } from "./nuisance-scenarios.ts";

export interface NuisanceMeasures {
  /** Of the 68.27% interval of the last class. */
  readonly coverage: number;
  readonly scatter: number;
  readonly meanError: number;
  /** The Cramér-Rao bound at the nominal parameters, with unit normal priors and no training noise. */
  readonly bound: number;
  readonly poorFitRate: number;
  /** Of the last parameter. */
  readonly parameterError: number;
  readonly parameterCoverage: number;
}

const drawNoise = ({ normal, uniform }: Random): Event => [normal(), normal(), -Math.log(1 - uniform())];

const toColumns = (events: readonly Event[]): Record<string, Float64Array> =>
  Object.fromEntries(["x", "y", "z"].map((name, axis) => [name, Float64Array.from(events, (event) => event[axis])]));

/** The Fisher information is the mean outer product of the mixture's scores, which are taken by central differences. */
function computeBound({ problem, mixtureEventCount }: NuisanceScenario): number {
  const { truth, parameterCount, createEvent, computeDensity } = problem;
  const [random, drawCount, step] = [createRandom(1, "bound"), 200_000, 1e-4];
  const nominal = createVector(parameterCount);
  const size = truth.length - 1 + parameterCount;
  const information = Array.from({ length: size }, (_, i) => createVector(size).with(i, Number(i >= truth.length - 1)));
  for (let draw = 0; draw < drawCount; draw++) {
    const event = createEvent(random.pick(truth), drawNoise(random), nominal);
    const mix = (values: readonly number[]): number =>
      truth.reduce((total, fraction, k) => total + fraction * computeDensity(k, event, values), 0);
    const slopes = [
      ...truth.slice(1).map((_, k) => computeDensity(k + 1, event, nominal) - computeDensity(0, event, nominal)),
      ...nominal.map((_, index) => (mix(nominal.with(index, step)) - mix(nominal.with(index, -step))) / (2 * step)),
    ];
    const factor = mixtureEventCount / drawCount / mix(nominal) ** 2;
    for (const [i, row] of information.entries()) for (const j of row.keys()) row[j] += factor * slopes[i] * slopes[j];
  }
  return Math.sqrt(new Cholesky(information).invert()[truth.length - 2][truth.length - 2]);
}

/** The scenarios of one toy share their nominal sample, so `mlp` is trained once for all of them. */
function createCachingPlugin(): Plugin {
  const { part } = registry.find("projector", "mlp");
  const cache = new Map<string, Awaitable<HeldOut<unknown>>>();
  async function load(): Promise<HoldOutProjector<Options, unknown>> {
    const mlp = (await part.load()) as HoldOutProjector<Options, unknown>;
    return {
      ...mlp,
      holdOut: (sample, options, context) =>
        cache.getOrInsertComputed(sample.columns.map((column) => sum(column)).join(), () =>
          mlp.holdOut(sample, options, context),
        ),
    };
  }
  return definePlugin({ name: "toys", projectors: [{ ...part, name: "cached-mlp", load }] });
}

type Sums = Record<Exclude<keyof NuisanceMeasures, "scatter" | "bound"> | "square", number>;

/** Trains on a fresh sample, and adds the outcomes of `mixtureCount` mixtures to each estimator's `sums`. */
async function runToy(
  scenario: NuisanceScenario,
  keys: Pick<PipelineInput, "estimators"> & { seed: number },
  mixtureCount: number,
  toyRegistry: Registry,
  getSums: (estimator: string) => Sums,
): Promise<void> {
  const { truth, parameterCount, createEvent } = scenario.problem;
  const settings = { threads: 1, registry: toyRegistry };
  // The scenarios share their draws, so that they can be compared on few toys.
  const [random, variedRandom, parameterRandom] = ["nuisance toys", "varied samples", "parameters"].map((key) =>
    createRandom(keys.seed, key),
  );
  const drawRows = (stream: Random): { label: number; draws: Event }[] =>
    Array.from({ length: truth.length * scenario.trainingEventCount }, (_, row) => ({
      label: row % truth.length,
      draws: drawNoise(stream),
    }));
  const nominalRows = drawRows(random);
  const toSample = (rows: typeof nominalRows, values: number[]): { data: Record<string, Float64Array> } => ({
    data: {
      ...toColumns(rows.map(({ label, draws }) => createEvent(label, draws, values))),
      label: Float64Array.from(rows, ({ label }) => label),
    },
  });
  const nuisances = scenario.declare((values, isIndependent) =>
    toSample(isIndependent ? drawRows(variedRandom) : variedRandom.shuffle(nominalRows.slice()), values),
  );
  const model = await train(
    { ...keys, training: { ...toSample(nominalRows, []), label: "label" }, nuisances },
    settings,
  );
  for (let index = 0; index < mixtureCount; index++) {
    const values = Array.from({ length: parameterCount }, parameterRandom.normal);
    const events = Array.from({ length: scenario.mixtureEventCount }, () =>
      createEvent(random.pick(truth), drawNoise(random), values),
    );
    for (const result of (await apply(model, { data: toColumns(events) }, settings)).results) {
      if (result.error) throw new Error(`Toy ${keys.seed}, mixture ${index}: ${result.error.message}`);
      const [[low, high], parameter] = [result.intervals!.at(-1)!, result.parameters?.at(-1)];
      const sums = getSums(result.estimator);
      sums.coverage += Number(low <= truth.at(-1)! && truth.at(-1)! <= high);
      sums.square += (result.fractions.at(-1)! - truth.at(-1)!) ** 2;
      sums.meanError += result.errors!.at(-1)!;
      sums.poorFitRate += Number(result.warnings.some(({ code }) => code === "poor-fit"));
      sums.parameterError += parameter?.error ?? 0;
      sums.parameterCoverage += Number(parameter && Math.abs(parameter.value - values.at(-1)!) <= parameter.error) || 0;
    }
  }
}

export interface ToyOptions {
  readonly trainingCount: number;
  /** For each training sample. */
  readonly mixtureCount: number;
  /** Default: `mlp` with the default fitter. */
  readonly estimators?: Record<string, ChoiceInput>;
}

/** After each training sample, the measures so far of each scenario and estimator. */
export async function* measureNuisances(
  names: readonly string[],
  { trainingCount, mixtureCount, estimators = { default: { projector: "cached-mlp" } } }: ToyOptions,
): AsyncGenerator<Record<string, NuisanceMeasures>> {
  const bounds = names.map((name) => computeBound(NUISANCE_SCENARIOS[name]));
  const totals = names.map(() => new Map<string, Sums>());
  for (let seed = 0; seed < trainingCount; seed++) {
    const toyRegistry = await loadPlugins(registry, [createCachingPlugin()], ".");
    const measures: Record<string, NuisanceMeasures> = {};
    for (const [index, name] of names.entries()) {
      await runToy(NUISANCE_SCENARIOS[name], { seed, estimators }, mixtureCount, toyRegistry, (estimator) =>
        totals[index].getOrInsert(estimator, {
          coverage: 0,
          square: 0,
          meanError: 0,
          poorFitRate: 0,
          parameterError: 0,
          parameterCoverage: 0,
        }),
      );
      for (const [estimator, sums] of totals[index]) {
        const entries = Object.entries(sums).map(([key, total]) => [key, total / ((seed + 1) * mixtureCount)]);
        const { square, ...means } = Object.fromEntries(entries) as Sums;
        measures[`${name}: ${estimator}`] = { ...means, scatter: Math.sqrt(square), bound: bounds[index] };
      }
    }
    yield measures;
  }
}

if (import.meta.main) {
  const [trainings = "1000", mixtures = "1", pattern = "^(?!large)", estimators] = process.argv.slice(2);
  const names = Object.keys(NUISANCE_SCENARIOS).filter((name) => new RegExp(pattern).test(name));
  const options = {
    trainingCount: Number(trainings),
    mixtureCount: Number(mixtures),
    estimators: estimators === undefined ? undefined : (JSON.parse(estimators) as ToyOptions["estimators"]),
  };
  let count = 0;
  for await (const measures of measureNuisances(names, options)) {
    if (++count % 100 !== 0 && count < options.trainingCount) continue;
    console.log(`${count} training samples`);
    for (const [name, values] of Object.entries(measures)) {
      const cells = Object.entries<number>({ ...values }).map(
        ([key, value]) => `${key} ${Number(value.toPrecision(3))}`,
      );
      console.log([name, ...cells].join("\t"));
    }
  }
}
