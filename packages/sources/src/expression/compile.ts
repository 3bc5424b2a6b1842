import { formatCount, InputError, quote, formatSuggestion, type Formula } from "@mixfit/core";
import type jsep from "jsep";
import {
  ARITHMETIC,
  ARITHMETIC_LOOPS,
  COMPARISONS,
  selectBranch,
  FUNCTIONS,
  LOGIC,
  negateCondition,
  NUMPY_SYNONYMS,
  SYNONYMS,
} from "./operators.ts";
import { parseExpression, type Node } from "./parse.ts";
import { type Chunk, createElementSelector, reduceLists, type Reduction, REDUCTIONS } from "./reductions.ts";

/** Evaluates part of an expression for all rows of a chunk at once. */
type Term = (chunk: Chunk) => Float64Array;
type Columns = Record<"numbers" | "texts" | "reduced", string[]>;

/** Turns an expression into arithmetic on columns. No code is generated, so it can do nothing else. */
export function compile(text: string): Formula {
  const root = parseExpression(text);
  const columns: Columns = { numbers: [], texts: [], reduced: [] };
  return { evaluate: compileTerm(root, columns), ...columns, isCondition: isCondition(root) };
}

function getOperator(node: Node): string {
  if (node.type !== "UnaryExpression" && node.type !== "BinaryExpression") return "";
  const operands = (node.type === "UnaryExpression" ? [node.argument] : [node.left, node.right]) as Node[];
  const isNumpy = node.operator in NUMPY_SYNONYMS && operands.every(isCondition);
  return (isNumpy ? NUMPY_SYNONYMS : SYNONYMS)[node.operator] ?? node.operator;
}

function isCondition(node: Node): boolean {
  if (node.type === "Group") return isCondition(node.inner as Node);
  if (node.type === "CallExpression") return node.callee.name === "missing";
  const operator = getOperator(node);
  return operator in COMPARISONS || operator in LOGIC || operator === "not";
}

function getOrAddIndex(name: string, names: string[]): number {
  return names.includes(name) ? names.indexOf(name) : names.push(name) - 1;
}

function compileOperation(
  operation: (...values: number[]) => number,
  nodes: readonly jsep.Expression[],
  columns: Columns,
): Term {
  const terms = nodes.map((node) => compileTerm(node as Node, columns));
  return (chunk) => {
    const [a, b, c] = terms.map((term) => term(chunk));
    const values = new Float64Array(chunk.size);
    if (c) for (let row = 0; row < values.length; row++) values[row] = operation(a[row], b[row], c[row]);
    else if (b) for (let row = 0; row < values.length; row++) values[row] = operation(a[row], b[row]);
    else for (let row = 0; row < values.length; row++) values[row] = operation(a[row]);
    return values;
  };
}

function parseIndex({ computed, property }: jsep.MemberExpression): number {
  const index = property as Node;
  const isNegative = index.type === "UnaryExpression" && index.operator === "-";
  const { value } = (isNegative ? index.argument : index) as jsep.Literal;
  if (computed && typeof value === "number" && Number.isSafeInteger(value)) return isNegative ? -value : value;
  throw new InputError("An index must be an integer, as in x[0] or x[-1].");
}

/** The column name that `x`, `hit.x` or `x[0][1]` spells. */
function getColumnName(node: Node): string | undefined {
  if (node.type === "Identifier") return node.name;
  if (node.type !== "MemberExpression") return undefined;
  const parent = getColumnName(node.object as Node);
  if (parent === undefined) return undefined;
  return node.computed ? `${parent}[${parseIndex(node)}]` : `${parent}.${(node.property as jsep.Identifier).name}`;
}

function compileReduction(reduce: Reduction, argument: jsep.Expression, columns: Columns): Term {
  const inner: Columns = { numbers: [], texts: [], reduced: [] };
  const term = compileTerm(argument as Node, inner);
  if (inner.texts.length + inner.reduced.length > 0)
    throw new InputError("A reduction cannot contain text or another reduction. Derive that part as a column first.");
  const indices = inner.numbers.map((name) => getOrAddIndex(name, columns.reduced));
  return ({ reduced = [] }) =>
    reduceLists(
      reduce,
      term,
      indices.map((index) => reduced[index]),
      inner.numbers,
    );
}

function compileTerm(node: Node, columns: Columns): Term {
  switch (node.type) {
    case "Group":
      return compileTerm(node.inner as Node, columns);
    case "Identifier":
    case "MemberExpression": {
      const name = getColumnName(node);
      if (name === undefined) {
        const member = node as jsep.MemberExpression;
        return compileReduction(createElementSelector(parseIndex(member)), member.object, columns);
      }
      const index = getOrAddIndex(name, columns.numbers);
      return ({ numbers }) => numbers[index];
    }
    case "Literal":
      if (typeof node.value !== "string" && node.value !== null)
        return ({ size }) => new Float64Array(size).fill(Number(node.value));
      throw new InputError(
        `${node.raw} can only be compared with a column, by == or !=. For a column's name, use backticks.`,
      );
    case "UnaryExpression":
      return compileUnary(node, columns);
    case "BinaryExpression":
      return compileBinary(node, columns);
    case "ConditionalExpression":
      return compileOperation(selectBranch, [node.test, node.consequent, node.alternate], columns);
    case "CallExpression": {
      const name = node.callee.type === "Identifier" ? (node.callee as jsep.Identifier).name : "";
      const operation = FUNCTIONS.get(name.toLowerCase());
      const reduce = REDUCTIONS.get(name.toLowerCase());
      if (reduce && node.arguments.length === 1) return compileReduction(reduce, node.arguments[0], columns);
      if (reduce && !operation) throw new InputError(`${name} takes 1 argument, not ${node.arguments.length}.`);
      if (!operation)
        throw new InputError(
          `Unknown function ${quote(name)}. ${formatSuggestion(name, [...FUNCTIONS.keys(), "length", "sum", "mean"])}`,
        );
      if (node.arguments.length === operation.length) return compileOperation(operation, node.arguments, columns);
      throw new InputError(`${name} takes ${formatCount(operation.length, "argument")}, not ${node.arguments.length}.`);
    }
    default:
      throw new InputError(
        "Expected one expression of columns, numbers and functions. Put a name with spaces or signs in backticks.",
      );
  }
}

function compileUnary(node: jsep.UnaryExpression, columns: Columns): Term {
  const operation = { not: negateCondition, "-": (a: number): number => -a, "+": (a: number): number => a }[
    getOperator(node)
  ];
  if (!operation) throw new InputError(`Unknown operator ${quote(node.operator)}. Write "not" to negate a condition.`);
  return compileOperation(operation, [node.argument], columns);
}

const isEquality = (operator: string): boolean => operator === "==" || operator === "!=";

function compileBinary(node: jsep.BinaryExpression, columns: Columns): Term {
  const operator = getOperator(node);
  const [left, right] = [node.left, node.right] as Node[];
  // The parser binds a sign or `not` tighter than mathematics does.
  if (left.type === "UnaryExpression" && (operator === "^" || (getOperator(left) === "not" && !(operator in LOGIC)))) {
    if (getOperator(left) === "not") throw new InputError('Put the condition after "not" in parentheses.');
    return compileUnary({ ...left, argument: { ...node, left: left.argument } }, columns);
  }
  const isBareComparison = (side: Node): boolean => side.type === "BinaryExpression" && side.operator in COMPARISONS;
  // C evaluates `x > 0 == y > 0` as `(x > 0) == (y > 0)`, and Python as `x > 0 and 0 == y and y > 0`.
  if (isEquality(operator) && [left, right].some((side) => isBareComparison(side) && !isEquality(getOperator(side)))) {
    throw new InputError(
      `${quote(operator)} in a chain with < or > is ambiguous. Use parentheses, as in (x > 0) ${operator} (y > 0), or "and".`,
    );
  }
  if (operator in COMPARISONS && left.type === "BinaryExpression" && left.operator in COMPARISONS) {
    return compileOperation(LOGIC.and, [left, { ...node, left: left.right }], columns);
  }
  const text = [left, right].find((side) => side.type === "Literal" && typeof side.value === "string");
  const column = [left, right].map(getColumnName).find((name) => name !== undefined);
  if (text && column !== undefined && isEquality(operator)) {
    const index = getOrAddIndex(column, columns.texts);
    return ({ texts }) => {
      const results = texts[index].values.map((value) =>
        value === "" ? Number.NaN : Number((value === text.value) === (operator === "==")),
      );
      return Float64Array.from(texts[index].codes, (code) => results[code]);
    };
  }
  if (Object.hasOwn(ARITHMETIC_LOOPS, operator)) {
    const [first, second] = [left, right].map((side) => compileTerm(side, columns));
    return (chunk) => ARITHMETIC_LOOPS[operator](first(chunk), second(chunk), new Float64Array(chunk.size));
  }
  const operation = ARITHMETIC[operator] ?? COMPARISONS[operator] ?? LOGIC[operator];
  if (!operation) throw new InputError(`Unknown operator ${quote(operator)}. Join conditions with "and" or "or".`);
  return compileOperation(operation, [left, right], columns);
}
