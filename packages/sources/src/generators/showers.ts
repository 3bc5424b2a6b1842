import type { Context, Random, Table } from "@mixfit/core";
import type { ShowersOptions } from "./options.ts";
import { resolveProportions } from "./population.ts";
import { createGeneratedTable } from "./table.ts";

const GROUPS = ["p", "CNO", "H", "VH"];
const MASSES = [1, 14, 28, 56];
const FEATURES = ["electrons", "muons", "age"];

/** A nucleus acts as `mass` protons that share its energy: more muons, an older shower, and less scatter. */
function drawShower(mass: number, random: Random, lgEnergy?: number): number[] {
  const lgMass = Math.log10(mass);
  const size = random.uniform();
  const depth = random.normal();
  const lgElectrons =
    lgEnergy === undefined ? 5 + 0.3 * size : 5 + 1.1 * (lgEnergy - 15) - 0.2 * lgMass + 0.1 * depth + 0.2 * size;
  const scatter = 0.03 + 0.33 / mass ** 0.75;
  const lgMuons = 3.3 + 0.8 * (lgElectrons - 5) + 0.32 * lgMass + scatter * (0.8 * random.normal() - 0.6 * depth);
  const age = 1 + 0.1 * lgMass - (0.03 + 0.08 / Math.sqrt(mass)) * depth + 0.03 * random.normal();
  return [10 ** lgElectrons, 10 ** lgMuons, age, ...(lgEnergy === undefined ? [] : [lgEnergy])];
}

/** A power law, by inverting its cumulative distribution. */
function drawEnergy([low, high]: readonly [number, number], index: number, random: Random): number {
  const slope = (1 - index) * Math.LN10;
  const quantile = random.uniform();
  return (
    low + (slope === 0 ? quantile * (high - low) : Math.log1p(quantile * Math.expm1(slope * (high - low))) / slope)
  );
}

export function generate({ events, fractions, lgEnergy, index: indices }: ShowersOptions, context: Context): Table {
  const getSpectralIndex = (label: number): number => (typeof indices === "number" ? indices : indices[label]);
  return createGeneratedTable({
    events,
    features: lgEnergy ? [...FEATURES, "lgEnergy"] : FEATURES,
    classes: GROUPS,
    proportions: resolveProportions(fractions, GROUPS),
    createRandomStream: () => context.random("showers"),
    fillColumns(columns, labels, random): void {
      for (const [row, label] of labels.entries()) {
        const values = drawShower(
          MASSES[label],
          random,
          lgEnergy && drawEnergy(lgEnergy, getSpectralIndex(label), random),
        );
        for (const [index, value] of values.entries()) columns[index][row] = value;
      }
    },
  });
}
