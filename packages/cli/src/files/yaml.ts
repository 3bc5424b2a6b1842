import { createRequire } from "node:module";
import { getErrorMessage, InputError, type KeyPath } from "@mixfit/core";
import type { Document, YAMLError } from "yaml";

// Loaded on use, since several commands read no YAML.
const loadYamlLibrary = (): typeof import("yaml") => createRequire(import.meta.url)("yaml") as typeof import("yaml");

const MAX_DEPTH = 32;

/** Mappings stay `Map`s, in their written order. */
export type Tree = Map<string, Tree> | Tree[] | string | number | boolean | null;

export interface YamlText {
  readonly tree: Tree;
  /** "name:line:column" of a key, or of the nearest one above it that is written. */
  readonly locate: (path: KeyPath) => string;
}

/** Parses one YAML document. `name` identifies it in messages, with the line and column. */
export function parseYaml(text: string, name: string): YamlText {
  const { LineCounter, parseDocument } = loadYamlLibrary();
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replaceAll(/\r\n?/g, "\n"), {
    lineCounter,
    merge: true,
    prettyErrors: false,
    stringKeys: true,
  });
  const formatPosition = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${name}:${line}:${col}`;
  };
  const [problem] = [...document.errors, ...document.warnings];
  if (problem) throw new InputError(`${formatPosition(problem.pos[0])}: ${describeYamlError(problem)}`);
  try {
    const tree = document.toJS({ mapAsMap: true }) as Tree;
    checkDepth(tree, 0);
    return { tree, locate: (path) => formatPosition(findKeyOffset(document, path)) };
  } catch (error) {
    throw new InputError(`${name}: ${getErrorMessage(error)}. Text that starts with * needs quotes.`);
  }
}

function describeYamlError({ code, message }: YAMLError): string {
  switch (code) {
    case "TAB_AS_INDENT":
      return "YAML does not allow tabs for indentation. Use spaces.";
    case "DUPLICATE_KEY":
      return "This key is written twice. Keep one.";
    case "MULTIPLE_DOCS":
      return "A second YAML document starts here. Keep one in each file.";
    case "RESOURCE_EXHAUSTION":
      return `The limit is ${MAX_DEPTH} levels of nesting.`;
    default:
      return `This is not valid YAML: ${message}. Check the indentation, and put text with special characters in single quotes.`;
  }
}

function checkDepth(tree: Tree, depth: number): void {
  if (depth > MAX_DEPTH) throw new Error(`The limit is ${MAX_DEPTH} levels of nesting`);
  if (tree instanceof Map || Array.isArray(tree)) for (const child of tree.values()) checkDepth(child, depth + 1);
}

function findKeyOffset(document: Document, path: KeyPath): number {
  const { isAlias, isMap, isNode, isScalar, isSeq } = loadYamlLibrary();
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    const keyNode = isSeq(node) ? node.items[Number(key)] : pair?.key;
    if (!isNode(keyNode)) break;
    offset = keyNode.range?.[0] ?? offset;
    node = pair ? pair.value : keyNode;
  }
  return offset;
}
