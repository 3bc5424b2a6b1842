import type { Pipeline } from "../../config/resolve.ts";
import { getTagColumns } from "../events/read-events.ts";
import { normaliseName } from "../tables/columns.ts";
import { compileFormula } from "../tables/formulas.ts";
import type { Input } from "../tables/open.ts";

/**
 * The columns that determine a derived label column, as the true energy determines its bin, and the columns that are
 * derived from those or from a label. As default features they would leak the label.
 */
export async function findLabelSources({ derive, registry }: Pipeline, input: Input): Promise<string[]> {
  const formulas = await Array.fromAsync(derive, async ([name, text]) => {
    const { numbers, texts } = await compileFormula(text, registry, ["derive", name]);
    return { name: normaliseName(name), operands: [...new Set([...numbers, ...texts].map(normaliseName))] };
  });
  const labels = getTagColumns(input, "label").map(normaliseName);
  const sources = new Set(labels);
  for (const { name, operands } of formulas.toReversed())
    if (sources.has(name) && operands.length === 1) sources.add(operands[0]);
  for (const { name, operands } of formulas)
    if (operands.length > 0 && operands.every((operand) => sources.has(operand))) sources.add(name);
  return input.table.columns.map(({ name }) => name).filter((name) => sources.has(normaliseName(name)));
}
