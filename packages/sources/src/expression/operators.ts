// A condition is 1, 0, or NaN where a missing value leaves it undecided.

type Operation = (...values: number[]) => number;

const toCondition = (isTrue: boolean, a: number, b: number): number =>
  Number.isNaN(a) || Number.isNaN(b) ? Number.NaN : Number(isTrue);

type Loop = (left: Float64Array, right: Float64Array, target: Float64Array) => Float64Array;

/** The commonest operators have a loop each. A shared loop boxes every value, and is about ten times as slow. */
export const ARITHMETIC_LOOPS: Readonly<Record<string, Loop>> = {
  "+"(left, right, target) {
    for (let row = 0; row < target.length; row++) target[row] = left[row] + right[row];
    return target;
  },
  "-"(left, right, target) {
    for (let row = 0; row < target.length; row++) target[row] = left[row] - right[row];
    return target;
  },
  "*"(left, right, target) {
    for (let row = 0; row < target.length; row++) target[row] = left[row] * right[row];
    return target;
  },
  "/"(left, right, target) {
    for (let row = 0; row < target.length; row++) target[row] = left[row] / right[row];
    return target;
  },
};

export const ARITHMETIC: Readonly<Record<string, Operation>> = {
  "%": (a, b) => a % b,
  "^": (a, b) => a ** b,
};

export const COMPARISONS: Readonly<Record<string, Operation>> = {
  "<": (a, b) => toCondition(a < b, a, b),
  "<=": (a, b) => toCondition(a <= b, a, b),
  ">": (a, b) => toCondition(a > b, a, b),
  ">=": (a, b) => toCondition(a >= b, a, b),
  "==": (a, b) => toCondition(a === b, a, b),
  "!=": (a, b) => toCondition(a !== b, a, b),
};

export const LOGIC: Readonly<Record<string, Operation>> = {
  and: (a, b) => (a === 0 || b === 0 ? 0 : toCondition(true, a, b)),
  or: (a, b) => (a || b ? 1 : toCondition(false, a, b)),
};

export const negateCondition: Operation = (a) => toCondition(a === 0, a, a);
export const selectBranch: Operation = (test, a, b) => (Number.isNaN(test) ? test : test ? a : b);

/** Other spellings, from C and Python. */
export const SYNONYMS: Readonly<Record<string, string>> = { "&&": "and", "||": "or", "!": "not", "**": "^" };

/** These stand only between conditions. Between numbers they would mean bits. */
export const NUMPY_SYNONYMS: Readonly<Record<string, string>> = { "&": "and", "|": "or", "~": "not" };

const MATH = [
  "abs",
  "sqrt",
  "exp",
  "log",
  "log10",
  "log2",
  "log1p",
  "sin",
  "cos",
  "tan",
  "asin",
  "acos",
  "atan",
  "atan2",
  "sinh",
  "cosh",
  "tanh",
  "asinh",
  "acosh",
  "atanh",
  "floor",
  "ceil",
  "sign",
  "min",
  "max",
  "pow",
  "hypot",
] as const;

/** Each function's `length` is the number of arguments that it takes. */
export const FUNCTIONS: ReadonlyMap<string, Operation> = new Map<string, Operation>([
  ...MATH.map((name) => [name, Math[name]] as const),
  // Halves round away from zero, as in C and ROOT. Math.round takes them towards +Infinity.
  ["round", (value): number => Math.sign(value) * Math.round(Math.abs(value))],
  ["radians", (degrees): number => (degrees * Math.PI) / 180],
  ["missing", (value): number => Number(Number.isNaN(value))],
]);
