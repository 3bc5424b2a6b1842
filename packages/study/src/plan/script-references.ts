import { isBuiltin } from "node:module";
import { parse } from "@babel/parser";
import { traverseFast, type Node } from "@babel/types";

/** "./a", and also "a.py" or the end of `${directory}/a.py`, which a script joins to its own location. */
const RELATIVE_PATH = /^(\.{1,2}\/.+|\w[\w./-]*\.\w+)$/;
/** Built-in modules, and members of `process`, that read files or run programs. */
const FILE_MODULE = /^(node:)?(fs|child_process|worker_threads|cluster|module|sqlite|wasi|ffi)(\/promises)?$/;
const FILE_FUNCTION = /^(getBuiltinModule|dlopen|loadEnvFile)$/;

export interface ScriptReferences {
  /** The string literals that may be relative paths, import specifiers included. */
  readonly paths: string[];
  /** The imported packages, without Node's built-in modules. */
  readonly packages: string[];
  /** Whether it names a built-in that reads files, or imports a computed specifier. */
  canAccessFiles: boolean;
}

/** What the JavaScript or TypeScript `source` refers to. One that cannot be parsed may access any file. */
export function parseScriptReferences(source: string): ScriptReferences {
  const references: ScriptReferences = { paths: [], packages: [], canAccessFiles: false };
  const visitNode = (node: Node): void => {
    const text = getText(node) ?? "";
    // A command line may quote a path.
    references.paths.push(...text.split(/["']/).filter((segment) => RELATIVE_PATH.test(segment)));
    const specifierNode = getSpecifierNode(node);
    const specifier = specifierNode?.type === "StringLiteral" ? specifierNode.value : "";
    if (/^[@a-z]/.test(specifier) && !isBuiltin(specifier)) references.packages.push(specifier);
    references.canAccessFiles ||=
      Boolean(specifierNode && !specifier) ||
      FILE_MODULE.test(text) ||
      FILE_FUNCTION.test(node.type === "Identifier" ? node.name : text);
  };
  try {
    traverseFast(
      parse(source, {
        sourceType: "unambiguous",
        errorRecovery: true,
        plugins: ["typescript", "sourcePhaseImports", "deferredImportEvaluation"],
      }),
      visitNode,
    );
  } catch {
    references.canAccessFiles = true;
  }
  return references;
}

function getText(node: Node): string | undefined {
  if (node.type === "TemplateElement") return node.value.cooked?.replace(/^\//, "");
  return node.type === "StringLiteral" ? node.value : undefined;
}

/** The specifier of an `import`, an `export … from` or a call of `require`. */
function getSpecifierNode(node: Node): Node | null | undefined {
  if (node.type !== "CallExpression") return "source" in node ? node.source : undefined;
  const callee = node.callee.type === "MemberExpression" ? node.callee.property : node.callee;
  return callee.type === "Identifier" && callee.name === "require" ? node.arguments[0] : undefined;
}
