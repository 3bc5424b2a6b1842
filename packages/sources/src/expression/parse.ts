import { InputError, getErrorMessage } from "@mixfit/core";
import jsep from "jsep";

const MAX_LENGTH = 2000;
const MAX_DEPTH = 50;

/** A part in parentheses, kept so that `-x ^ 2` can be told from `(-x) ^ 2`. */
interface Group extends jsep.Expression {
  readonly type: "Group";
  readonly inner: jsep.Expression;
}

export type Node = jsep.CoreExpression | Group;

jsep.addBinaryOp("or", jsep.binary_ops["||"]);
jsep.addBinaryOp("and", jsep.binary_ops["&&"]);
jsep.addBinaryOp("^", jsep.binary_ops["**"], true);
jsep.addUnaryOp("not");
jsep.hooks.add("gobble-token", function (token) {
  if (this.char === "(") {
    const inner = this.gobbleGroup() || this.throwError("Empty parentheses");
    token.node = this.gobbleTokenProperty({ type: "Group", inner });
  }
  if (this.char !== "`") return;
  const end = this.expr.indexOf("`", this.index + 1);
  if (end < 0) this.throwError("Unclosed backtick");
  token.node = { type: "Identifier", name: this.expr.slice(this.index + 1, end) };
  this.index = end + 1;
  token.node = this.gobbleTokenProperty(token.node);
});

export function parseExpression(text: string): Node {
  let depth = 0;
  const isTooDeep = text.matchAll(/[()]/g).some(([sign]) => (depth += sign === "(" ? 1 : -1) > MAX_DEPTH);
  if (text.length > MAX_LENGTH || isTooDeep) {
    throw new InputError(
      `The limits are ${MAX_LENGTH} characters and ${MAX_DEPTH} levels of parentheses. Split it into derived columns.`,
    );
  }
  try {
    return jsep(text) as Node;
  } catch (error) {
    throw new InputError(
      `Cannot read this expression: ${getErrorMessage(error)}. Write == to compare, and put a name with spaces or signs in backticks.`,
    );
  }
}
