import { type Context, gather, InputError, type Random } from "@mixfit/core";
import type { NuisanceConfig } from "../config/nuisances.ts";
import { isKept } from "../input/events/selection.ts";
import { evaluateRows } from "./expressions.ts";
import { extendHoldout } from "./holdout.ts";
import { type ClassScan, countSlices, type ScanInput, scanNodes } from "./node-scan.ts";
import { matchPreselectionRows, type NuisanceSource, resolveClasses, type VariedSample } from "./sources.ts";
import { computeRelativeCovariances, computeYieldResponse, selectInnerNodes } from "./yield-noise.ts";

const createUndefinedError = ({ name }: NuisanceConfig, value: string): InputError =>
  new InputError(
    `At ${name} = ${value} an expression is not finite, a weight's factor is negative, or a class has no event left. ` +
      "Make the parameter's unit one standard deviation of its uncertainty.",
    ["nuisances", name],
  );

/** A scan's rows that are kept at any node, in `slice` if it is given, and that `flags` does not hold out. */
function findEligibleRows({ rows, first, last }: ClassScan, slice?: number, flags?: Uint8Array): Uint32Array {
  const eligible = new Uint32Array(rows.length);
  let count = 0;
  for (let index = 0; index < rows.length; index++) {
    const isInside = slice === undefined ? first[index] <= last[index] : first[index] <= slice && slice <= last[index];
    if (isInside && !flags?.[rows[index]]) eligible[count++] = rows[index];
  }
  return eligible.slice(0, count);
}

/** Each of `rows` with the probability `maxEvents` over their number. */
function thinRows(rows: Uint32Array, maxEvents: number, { uniform }: Random): Uint32Array {
  if (rows.length <= maxEvents) return rows;
  const [kept, probability] = [new Uint32Array(rows.length), maxEvents / rows.length];
  let count = 0;
  for (let index = 0; index < rows.length; index++) if (uniform() < probability) kept[count++] = rows[index];
  return kept.slice(0, count);
}

/** A parameter that acts through expressions. It is evaluated at every node, to find its range and yields. */
export async function createExpressionSource(
  config: NuisanceConfig,
  parameterIndex: number,
  input: ScanInput,
  context: Context,
): Promise<NuisanceSource> {
  const { formulas, raw, nominal } = input;
  const { classes, features } = nominal.sample;
  const { nodes, scans } = await scanNodes(input, resolveClasses(config, classes), context);
  if (nodes.length < 2) throw createUndefinedError(config, nodes.length === 0 ? "0" : "±0.5");

  const yields = scans.map(({ classIndex, sums, innerEvents }) => {
    const byNode = nodes.map((node) => sums.get(node) ?? sums.get(0)!);
    const [kept, all] = [byNode.map((own) => own.kept), byNode.map((own) => own.all)];
    const samples = selectInnerNodes(nodes).map((node) => innerEvents.get(node) ?? innerEvents.get(0)!);
    innerEvents.clear();
    const response = computeYieldResponse(nodes, kept, () => computeRelativeCovariances(samples, countSlices(raw)));
    return { parameterIndex, classIndex, nodes, kept, all, response };
  });

  const selectClasses: NuisanceSource["selectClasses"] = (slice, isHeldOut, maxEvents) => {
    const matches = matchPreselectionRows(nominal);
    const flags = isHeldOut && extendHoldout(isHeldOut, matches, nominal.preselectionSample);
    return scans.map((scan) => {
      const { classIndex } = scan;
      const eligible = findEligibleRows(scan, slice, flags);
      const rows = thinRows(eligible, maxEvents, context.random("varied rows", slice ?? 0, classIndex));
      const nominalRows = gather(matches, rows, new Int32Array(rows.length));
      const labels = new Uint16Array(rows.length).fill(classIndex);
      const getSample = async (value: number): Promise<VariedSample> => {
        const evaluated = await evaluateRows(raw, [[formulas, value]], rows, context);
        if (!evaluated) throw createUndefinedError(config, String(value));
        const { columns, weights, statuses, slices } = evaluated;
        for (let row = 0; row < rows.length; row++)
          if (!isKept(statuses[row]) || slices[row] !== (slice ?? slices[row])) weights[row] = 0;
        const isUnweighted = weights.every((weight) => weight === 1);
        return {
          sample: { size: rows.length, classes, features, columns, labels, ...(!isUnweighted && { weights }) },
          nominalRows,
        };
      };
      return { classIndex, relation: "aligned", proportion: rows.length / eligible.length, getSample };
    });
  };
  return {
    config,
    expressions: { formulas, raw },
    parameter: { name: config.name, prior: config.prior, range: [nodes[0], nodes.at(-1)!] },
    nodes,
    yields,
    selectClasses,
  };
}
