import {
  type ColumnInfo,
  type Formula,
  type Table,
  type TableChunk,
  type TextColumn,
  InputError,
  isInputError,
  type KeyPath,
  quote,
  type Registry,
} from "@mixfit/core";
import { findColumn, normaliseName, requireColumn } from "./columns.ts";
import { toTextColumn } from "./memory-table.ts";
import type { Input } from "./open.ts";
import { findOperand, markShadowedConstants, type Operand, resolveOperands, selectElements } from "./operands.ts";

/** A compiled expression, with the pipeline key that holds it. */
export interface KeyedFormula extends Formula {
  readonly path: KeyPath;
}

export async function compileFormula(text: string, registry: Registry, path: KeyPath): Promise<KeyedFormula> {
  const language = await registry.find("language", registry.getDefault("language"), path).part.load();
  try {
    return { ...language.compile(text), path };
  } catch (error) {
    throw isInputError(error) ? new InputError(error.reason, path) : error;
  }
}

const canEvaluate = (input: Input, { numbers, reduced = [], texts, path }: KeyedFormula): boolean =>
  [...numbers, ...reduced].every((name) => findOperand(input, name, path) !== undefined) &&
  texts.every((name) => findColumn(input, name, path) !== undefined);

function evaluateFormula(formula: KeyedFormula, columns: Parameters<Formula["evaluate"]>[0]): Float64Array {
  try {
    return formula.evaluate(columns);
  } catch (error) {
    throw isInputError(error) ? new InputError(error.reason, formula.path) : error;
  }
}

/** The input with a computed column at `targetIndex`: after the others, or instead of one. */
export function addFormulaColumn(
  input: Input,
  column: ColumnInfo,
  formula: KeyedFormula,
  targetIndex: number = input.table.columns.length,
): Input {
  const base = input.table;
  const operands = resolveOperands(input, formula, formula.path);
  const listColumns = (kind: "numbers" | "lists"): number[] =>
    [...operands.numbers, ...operands.reduced].flatMap((operand) => (operand.kind === kind ? [operand.column] : []));
  const texts = formula.texts.map((name) => requireColumn(input, name, formula.path));
  const dependencies = { numbers: listColumns("numbers"), lists: listColumns("lists"), texts };

  const read: Table["read"] = async function* (selection, context): AsyncGenerator<TableChunk> {
    if (![...selection.numbers, ...selection.texts].includes(targetIndex)) {
      yield* base.read(selection, context);
      return;
    }
    const mergeIndices = (kind: keyof typeof dependencies): number[] => [
      ...new Set([...(selection[kind] ?? []).filter((index) => index !== targetIndex), ...dependencies[kind]]),
    ];
    const requested = { numbers: mergeIndices("numbers"), texts: mergeIndices("texts"), lists: mergeIndices("lists") };
    for await (const chunk of base.read(requested, context)) {
      const getNumbers = (index: number): Float64Array => chunk.numbers[requested.numbers.indexOf(index)];
      const getTexts = (index: number): TextColumn => chunk.texts[requested.texts.indexOf(index)];
      const getLists = (index: number): NonNullable<TableChunk["lists"]>[number] => {
        if (chunk.lists) return chunk.lists[requested.lists.indexOf(index)];
        throw new InputError(
          `The list column ${quote(base.columns[index].name)} of ${input.name} cannot be read here.`,
          formula.path,
        );
      };
      const getOperand = (operand: Operand): Float64Array => {
        if (operand.kind === "constant") return new Float64Array(chunk.size).fill(operand.value);
        return operand.kind === "numbers"
          ? getNumbers(operand.column)
          : selectElements(getLists(operand.column), operand.element!);
      };
      const values = evaluateFormula(formula, {
        size: chunk.size,
        numbers: operands.numbers.map(getOperand),
        reduced: operands.reduced.map((operand) =>
          operand.kind === "lists" && operand.element === undefined ? getLists(operand.column) : getOperand(operand),
        ),
        texts: texts.map(getTexts),
      });
      yield {
        size: chunk.size,
        locate: (row): string => chunk.locate(row),
        numbers: selection.numbers.map((index) => (index === targetIndex ? values : getNumbers(index))),
        texts: selection.texts.map((index) =>
          index === targetIndex ? toTextColumn(values, 0, values.length) : getTexts(index),
        ),
        lists: selection.lists?.map(getLists),
      };
    }
  };
  return { ...input, table: { ...base, columns: base.columns.toSpliced(targetIndex, 1, column), read } };
}

/**
 * Adds each derived column to the inputs that have what it needs, since a weight, say, may need the
 * simulation's truth. A later formula sees the earlier ones.
 */
export async function addDerivedColumns(
  inputs: readonly Input[],
  derive: readonly (readonly [string, string])[],
  registry: Registry,
  isEveryInput: boolean,
): Promise<Input[]> {
  let derived: Input[] = markShadowedConstants(inputs);
  for (const [name, text] of derive) {
    const formula = await compileFormula(text, registry, ["derive", name]);
    const isTypo = isEveryInput && !derived.some((input) => canEvaluate(input, formula));
    // A column that is changed in one input must not stay as it was in another.
    const isReplacement = formula.numbers.some((column) => normaliseName(column) === normaliseName(name));
    derived = derived.map((input) =>
      isTypo || canEvaluate(input, formula) || (isReplacement && findColumn(input, name) !== undefined)
        ? addFormulaColumn(input, { name, type: "number", derived: true }, formula, findColumn(input, name))
        : input,
    );
    derived = markShadowedConstants(derived);
  }
  return derived;
}

/** The input with NaN in place of the numbers that its `missing` key lists. */
export function replaceSentinels(input: Input): Input {
  const { table, origin } = input;
  // A file of single-precision numbers holds -999.9 as its nearest float.
  const sentinels = origin.keys.missing?.flatMap((value) => [value, Math.fround(value)]);
  if (!sentinels) return input;
  const replaceValues = (stored: Float64Array): Float64Array => {
    const values = stored.slice();
    for (const sentinel of sentinels)
      for (let index = 0; index < values.length; index++) if (values[index] === sentinel) values[index] = Number.NaN;
    return values;
  };
  const read: Table["read"] = async function* (selection, context): AsyncGenerator<TableChunk> {
    for await (const chunk of table.read(selection, context)) {
      yield {
        size: chunk.size,
        texts: chunk.texts,
        numbers: chunk.numbers.map(replaceValues),
        lists: chunk.lists?.map(({ lengths, values }) => ({ lengths, values: replaceValues(values) })),
        locate: (row): string => chunk.locate(row),
      };
    }
  };
  return { ...input, table: { ...table, read } };
}
