import { type Context, type Formula, InputError, quote, Registry } from "@mixfit/core";
import { isSurelyFinite } from "@mixfit/core/host";
import type { NuisanceConfig } from "../config/nuisances.ts";
import { type EventRequest, readEvents } from "../input/events/read-events.ts";
import type { PreprocessingConfig, Selected } from "../input/events/selection.ts";
import { findColumn, normaliseName, requireColumn } from "../input/tables/columns.ts";
import { addDerivedColumns, addFormulaColumn, compileFormula, type KeyedFormula } from "../input/tables/formulas.ts";
import type { Input } from "../input/tables/open.ts";
import { openRetainedRows, type RetainedColumns } from "./retained-input.ts";

/** A parameter's compiled `transform` and `weight`. */
export interface NuisanceFormulas {
  readonly name: string;
  readonly transforms: readonly { readonly column: string; readonly formula: KeyedFormula }[];
  readonly weight?: KeyedFormula;
}

/** The training sample before `derive` and the cuts, and the steps that lead from it to events. */
export interface RawTraining extends EventRequest {
  readonly inputs: readonly RetainedColumns[];
  readonly derive: PreprocessingConfig["derive"];
  readonly registry: Registry;
}

/** Rows of the training sample at some values of the parameters, those that the selection leaves out included. */
export interface EvaluatedRows extends Selected {
  readonly columns: readonly Float64Array[];
  readonly weights: Float64Array;
}

/** Some parameters, each with its value. */
type Settings = readonly (readonly [NuisanceFormulas, number])[];

const IDENTITY_TOLERANCE = 1e-9;
/** No user's column has this in its name. */
const INTERNAL = "\0";

/** Undefined for a parameter that is given by samples. */
export async function compileNuisance(
  { name, transform = {}, weight, samples }: NuisanceConfig,
  registry: Registry,
): Promise<NuisanceFormulas | undefined> {
  if (samples.length > 0) return undefined;
  const compile = async (text: string, ...keys: string[]): Promise<KeyedFormula> => {
    const formula = await compileFormula(text, registry, ["nuisances", name, ...keys]);
    if (formula.numbers.includes(name)) return formula;
    throw new InputError(
      `This expression does not use the parameter ${quote(name)}. Write, say, 1 + 0.03 * ${name} for a factor.`,
      formula.path,
    );
  };
  return {
    name,
    transforms: await Array.fromAsync(Object.entries(transform), async ([column, text]) => ({
      column,
      formula: await compile(text, "transform", column),
    })),
    weight: weight === undefined ? undefined : await compile(weight, "weight"),
  };
}

/** Every formula that the parameters evaluate, for `retainInput`. */
export const listFormulas = ({ transforms, weight }: NuisanceFormulas): Formula[] => [
  ...transforms.map(({ column, formula }) => ({ ...formula, numbers: [...formula.numbers, column] })),
  ...(weight ? [weight] : []),
];

/** Thrown where an expression has no usable value at this value of its parameter. */
class UndefinedVariation extends Error {}

/**
 * A formula at one value of its parameter. It replaces `column`, or is a factor on the weight, and so must give that
 * column or 1 at the nominal value. A missing value stays missing, and gives the factor 1.
 */
function bindParameter(formula: KeyedFormula, name: string, value: number, column?: string): KeyedFormula {
  const numbers = formula.numbers.filter((other) => other !== name);
  return {
    ...formula,
    numbers: column === undefined ? numbers : [...numbers, column],
    evaluate(chunk): Float64Array {
      const parameter = new Float64Array(chunk.size).fill(value);
      const operands = formula.numbers.map((other) =>
        other === name ? parameter : chunk.numbers[numbers.indexOf(other)],
      );
      let values = formula.evaluate({ ...chunk, numbers: operands });
      const nominal = column === undefined ? undefined : chunk.numbers.at(-1)!;
      if (!isSurelyFinite(values)) {
        values = values.map((result, row) => {
          if (Number.isFinite(result)) return result;
          if (chunk.numbers.every((operand) => Number.isFinite(operand[row]))) throw new UndefinedVariation();
          return nominal ? nominal[row] : 1;
        });
      }
      if (!nominal && values.some((factor) => factor < 0)) throw new UndefinedVariation();
      const row =
        value === 0
          ? values.findIndex(
              (result, index) =>
                Math.abs(result - (nominal?.[index] ?? 1)) > IDENTITY_TOLERANCE * (1 + Math.abs(result)),
            )
          : -1;
      if (row < 0) return values;
      throw new InputError(
        `At ${name} = 0 this must give the nominal ${nominal ? `value ${nominal[row]}` : "factor 1"}, but it gives ${values[row]}. Make 0 the nominal value.`,
        formula.path,
      );
    },
  };
}

/** All of a parameter's transforms read the columns as they were before any of them. */
function applyTransforms(input: Input, { name, transforms }: NuisanceFormulas, value: number): Input {
  if (findColumn(input, name) !== undefined)
    throw new InputError(`${input.name} has a column ${quote(name)} too. Rename the parameter.`, ["nuisances", name]);
  const withResults = transforms.reduce(
    (current, { column, formula }) =>
      addFormulaColumn(
        current,
        { name: INTERNAL + name + column, type: "number" },
        bindParameter(formula, name, value, column),
      ),
    input,
  );
  return transforms.reduce((current, { column, formula }) => {
    const index = requireColumn(input, column, formula.path);
    const copy: KeyedFormula = {
      ...formula,
      numbers: [INTERNAL + name + column],
      texts: [],
      reduced: [],
      evaluate: ({ numbers }) => numbers[0],
    };
    return addFormulaColumn(current, input.table.columns[index], copy, index);
  }, withResults);
}

/** Whether a parameter's expressions can reach a weight, a cut or the slices, directly or through `derive`. */
export async function canChangeYields({ transforms, weight }: NuisanceFormulas, raw: RawTraining): Promise<boolean> {
  if (weight) return true;
  const changed = new Set(transforms.map(({ column }) => normaliseName(column)));
  const isChanged = (name?: string): boolean => name !== undefined && changed.has(normaliseName(name));
  for (const [name, text] of raw.derive)
    if ((await compileFormula(text, raw.registry, ["derive", name])).numbers.some(isChanged))
      changed.add(normaliseName(name));
  const { cuts, compileCuts, slices } = raw.selector;
  const origins = raw.inputs.map(({ origin }) => origin);
  const sampleCuts = await Array.fromAsync(origins, ({ keys, path }) => compileCuts(keys.cuts ?? [], path));
  return (
    [...cuts, ...sampleCuts.flat()].some(({ numbers }) => numbers.some(isChanged)) ||
    [slices?.by, ...origins.map(({ keys }) => keys.weight)].some(isChanged)
  );
}

/** The inputs that hold some `rows` of the training sample, in rising order, with each parameter's transforms. */
function openTransformedRows(raw: RawTraining, settings: Settings, rows: Uint32Array): Input[] {
  let end = 0;
  return raw.inputs.flatMap((retained) => {
    const start = end;
    end += retained.rowCount;
    const inputRows =
      raw.inputs.length === 1 ? rows : rows.filter((row) => row >= start && row < end).map((row) => row - start);
    return inputRows.length > 0
      ? settings.reduce(
          (input, [formulas, value]) => applyTransforms(input, formulas, value),
          openRetainedRows(retained, inputRows),
        )
      : [];
  });
}

/** Whether a parameter's transforms are finite on `rows` at `value`. It evaluates nothing else. */
export async function areTransformsFinite(
  raw: RawTraining,
  [formulas, value]: Settings[number],
  rows: Uint32Array,
  context: Context,
): Promise<boolean> {
  try {
    for (const input of openTransformedRows(raw, [[formulas, value]], rows)) {
      const numbers = formulas.transforms.map(({ column, formula }) => requireColumn(input, column, formula.path));
      for await (const _ of input.table.read({ numbers, texts: [] }, context));
    }
    return true;
  } catch (error) {
    if (error instanceof UndefinedVariation) return false;
    throw error;
  }
}

/**
 * Evaluates some rows of the training sample, in rising order, with each parameter at its value. It gives undefined
 * where an expression is not finite there, or a weight's factor is negative.
 */
export async function evaluateRows(
  raw: RawTraining,
  settings: Settings,
  rows: Uint32Array,
  context: Context,
): Promise<EvaluatedRows | undefined> {
  const selected = openTransformedRows(raw, settings, rows);
  const factors = settings.flatMap(([{ name, weight }, value]) =>
    weight ? { name: INTERNAL + name, formula: bindParameter(weight, name, value) } : [],
  );
  const inputs = (await addDerivedColumns(selected, raw.derive, raw.registry, false)).map((input) =>
    factors.reduce((current, { name, formula }) => addFormulaColumn(current, { name, type: "number" }, formula), input),
  );

  const evaluated = {
    columns: raw.columns.map(() => new Float64Array(rows.length)),
    weights: new Float64Array(rows.length).fill(1),
    statuses: new Uint8Array(rows.length),
    slices: new Uint32Array(rows.length),
  };
  let offset = 0;
  try {
    for await (const [chunk] of readEvents(inputs, { ...raw, columns: [...raw.columns, ...factors] }, context)) {
      for (const [index, column] of evaluated.columns.entries()) column.set(chunk.columns[index], offset);
      for (const factorColumn of [
        ...(chunk.weights ? [chunk.weights] : []),
        ...chunk.columns.slice(raw.columns.length),
      ])
        for (let row = 0; row < chunk.size; row++) evaluated.weights[offset + row] *= factorColumn[row];
      evaluated.statuses.set(chunk.statuses, offset);
      evaluated.slices.set(chunk.slices, offset);
      offset += chunk.size;
    }
  } catch (error) {
    if (error instanceof UndefinedVariation) return undefined;
    throw error;
  }
  return evaluated;
}
