// Finds the columns that a formula's names mean in one input.
import { type Formula, InputError, type KeyPath, quote, type TableChunk } from "@mixfit/core";
import { findColumn, requireColumn } from "./columns.ts";
import type { Input } from "./open.ts";

type ListColumn = NonNullable<TableChunk["lists"]>[number];

export type Operand =
  | { readonly kind: "constant"; readonly value: number }
  | { readonly kind: "numbers"; readonly column: number }
  /** A negative `element` counts from the end. Without one, the operand is the whole list. */
  | { readonly kind: "lists"; readonly column: number; readonly element?: number };

export interface ScopedInput extends Input {
  /** The constants whose names mean a column, since this input or another of its run has that column. */
  readonly shadowedConstants?: readonly string[];
}

const CONSTANTS: ReadonlyMap<string, number> = new Map([["pi", Math.PI]]);

/** A column of exactly its name shadows a constant in all `inputs`, so that an expression has one meaning. */
export function markShadowedConstants(inputs: readonly Input[]): ScopedInput[] {
  const shadowedConstants = [...CONSTANTS.keys()].filter((name) =>
    inputs.some(({ table }) => table.columns.some((column) => column.name === name)),
  );
  return inputs.map((input) => ({ ...input, shadowedConstants }));
}

const splitElementName = (name: string): string[] => /^(.+)\[(-?\d+)\]$/s.exec(name)?.slice(1) ?? [name];

/** `x[0]` is the column of that name or else an element of the list column `x`. */
export function findOperand(input: ScopedInput, name: string, path: KeyPath): Operand | undefined {
  if (CONSTANTS.has(name) && !input.shadowedConstants?.includes(name))
    return { kind: "constant", value: CONSTANTS.get(name)! };
  const column = findColumn(input, name, path);
  if (column !== undefined) return { kind: "numbers", column };
  const [listName, element] = splitElementName(name);
  const list = findColumn(input, listName, path);
  return list !== undefined && input.table.columns[list].isList
    ? { kind: "lists", column: list, element: Number(element) }
    : undefined;
}

function requireOperand(input: Input, name: string, path: KeyPath): Operand {
  const operand = findOperand(input, name, path);
  if (operand) return operand;
  const [listName] = splitElementName(name);
  if (findColumn(input, listName, path) !== undefined)
    throw new InputError(
      `The column ${quote(listName)} of ${input.name} is not a list of numbers, so it cannot be indexed.`,
      path,
    );
  return { kind: "numbers", column: requireColumn(input, name, path) };
}

/** The operands for the formula's `numbers` and for its `reduced` names. Throws if a column is missing. */
export function resolveOperands(
  input: Input,
  formula: Formula,
  path: KeyPath,
): Record<"numbers" | "reduced", Operand[]> {
  return {
    numbers: formula.numbers.map((name) => requireOperand(input, name, path)),
    reduced: (formula.reduced ?? []).map((name) => {
      const operand = requireOperand(input, name, path);
      return operand.kind === "numbers" && input.table.columns[operand.column].isList
        ? { ...operand, kind: "lists" }
        : operand;
    }),
  };
}

/** One element of each list, and NaN where the list is too short. */
export function selectElements({ lengths, values }: ListColumn, element: number): Float64Array {
  const selected = new Float64Array(lengths.length);
  for (let row = 0, offset = 0; row < lengths.length; offset += lengths[row++] || 0) {
    const index = element < 0 ? lengths[row] + element : element;
    selected[row] = index >= 0 && index < lengths[row] ? values[offset + index] : Number.NaN;
  }
  return selected;
}
