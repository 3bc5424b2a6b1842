// A closure study on the ATLAS Higgs challenge's events with a 3% tau energy scale: `nuisances` against `variations`.
// usage: node bench/calibration/higgs.ts DIRECTORY [SPLITS] [MIXTURES for each]
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { apply, createRandom, type Estimate, type Random, sum, train } from "mixfit";

type Row = Record<string, number>;

const [SCALE_UNCERTAINTY, SIGNAL_FRACTION, EVENT_COUNT, MISSING] = [0.03, 0.3, 2000, -999];
const factor = `(1 + ${SCALE_UNCERTAINTY} * tes)`;
/** The tau's momentum and what is computed from it. A mass of two particles goes as the root of either's energy. */
const TRANSFORM = {
  PRI_tau_pt: `PRI_tau_pt * ${factor}`,
  DER_pt_ratio_lep_tau: `DER_pt_ratio_lep_tau / ${factor}`,
  DER_sum_pt: `DER_sum_pt + PRI_tau_pt * (${factor} - 1)`,
  DER_mass_vis: `DER_mass_vis * sqrt(${factor})`,
  DER_mass_MMC: `DER_mass_MMC * sqrt(${factor})`,
};

/** `TRANSFORM` again, so that the mixtures do not depend on the code under test. */
function scaleTau(row: Row, value: number): Row {
  const scale = 1 + SCALE_UNCERTAINTY * value;
  return {
    ...row,
    PRI_tau_pt: row.PRI_tau_pt * scale,
    DER_pt_ratio_lep_tau: row.DER_pt_ratio_lep_tau / scale,
    DER_sum_pt: row.DER_sum_pt + row.PRI_tau_pt * (scale - 1),
    DER_mass_vis: row.DER_mass_vis * Math.sqrt(scale),
    DER_mass_MMC: row.DER_mass_MMC * Math.sqrt(scale),
  };
}

/** The files start at 20 GeV, so this cut loses no event that a scale of +3 standard deviations would bring in. */
const MIN_TAU_PT = 22;

const toColumns = (rows: readonly Row[]): Record<string, number[]> =>
  Object.fromEntries(Object.keys(rows[0]).map((name) => [name, rows.map((row) => row[name])]));

function readClass(file: string, label: number): Row[] {
  return parse<Record<string, string>>(readFileSync(file), { columns: true }).map((record) => {
    const entries = Object.entries(record).filter(([name]) => /^(DER|PRI|Weight)/.test(name));
    return {
      ...Object.fromEntries(entries.map(([name, text]) => [name, Number(text) === MISSING ? NaN : Number(text)])),
      label,
    };
  });
}

/** Events without replacement, with each class's weights scaled to a mean of 1 in its pool. */
function drawMixture(pools: readonly Row[][], value: number, random: Random): Row[] {
  const signalCount = sum(Array.from({ length: EVENT_COUNT }, () => Number(random.uniform() < SIGNAL_FRACTION)));
  return pools.flatMap((pool, label) => {
    const kept = pool.map((row) => scaleTau(row, value)).filter((row) => row.PRI_tau_pt > MIN_TAU_PT);
    const meanWeight = sum(kept.map((row) => row.Weight)) / kept.length;
    const drawn = random.shuffle(kept).slice(0, label === 1 ? signalCount : EVENT_COUNT - signalCount);
    return drawn.map((row) => ({ ...row, Weight: row.Weight / meanWeight, label: 0 }));
  });
}

const [directory, splitCount = "30", mixtureCount = "20"] = process.argv.slice(2);
const classes = ["train_sml_bg.csv", "train_sml_sig.csv"].map((name, label) => readClass(join(directory, name), label));
const results: Record<string, Estimate[]> = { nuisances: [], variations: [] };
for (let seed = 0; seed < Number(splitCount); seed++) {
  const random = createRandom(seed, "higgs");
  const shuffled = classes.map((rows) => random.shuffle(rows.slice()));
  const rows = shuffled.flatMap((classRows) => classRows.slice(0, 3000));
  const pools = shuffled.map((classRows) => classRows.slice(3000));
  const varySample = (value: number): { data: Record<string, number[]> } => ({
    data: toColumns(rows.map((row) => scaleTau(row, value))),
  });
  const common = {
    seed,
    cuts: [`PRI_tau_pt > ${MIN_TAU_PT}`],
    training: { data: toColumns(rows), label: "label", weight: "Weight" },
  };
  const models = {
    nuisances: await train({ ...common, nuisances: { tes: { transform: TRANSFORM } } }, { threads: 1 }),
    variations: await train(
      { ...common, variations: { tesUp: varySample(1), tesDown: varySample(-1) } },
      { threads: 1 },
    ),
  };
  for (let index = 0; index < Number(mixtureCount); index++) {
    const mixture = { data: toColumns(drawMixture(pools, random.normal(), random)), weight: "Weight" };
    for (const [name, model] of Object.entries(models)) {
      const [result] = (await apply(model, mixture, { threads: 1 })).results;
      if (result.error) throw new Error(`Split ${seed}, mixture ${index}: ${result.error.message}`);
      results[name].push(result);
    }
  }
}
for (const [name, estimates] of Object.entries(results)) {
  const computeMean = (getValue: (estimate: Estimate) => number): number =>
    sum(estimates.map(getValue)) / estimates.length;
  const isCovered = ([low, high]: readonly number[]): number =>
    Number(low <= SIGNAL_FRACTION && SIGNAL_FRACTION <= high);
  const measures = {
    scatter: Math.sqrt(computeMean(({ fractions }) => (fractions[1] - SIGNAL_FRACTION) ** 2)),
    error: computeMean(({ errors }) => errors![1]),
    totalError: computeMean(({ errors, totalErrors }) => (totalErrors ?? errors!)[1]),
    coverage: computeMean(({ intervals }) => isCovered(intervals![1])),
    totalCoverage: computeMean(({ intervals, totalIntervals }) => isCovered((totalIntervals ?? intervals!)[1])),
    parameterError: computeMean(({ parameters }) => parameters?.[0].error ?? NaN),
  };
  console.log([name, ...Object.entries(measures).map(([key, value]) => `${key} ${value.toPrecision(3)}`)].join("\t"));
}
