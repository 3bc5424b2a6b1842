import { hash } from "node:crypto";
import { InputError, type KeyPath, quote, formatSuggestion, z } from "@mixfit/core";
import { isRecord, validate } from "@mixfit/core/host";

const pointer = z.string().regex(/^\//, 'Give a JSON pointer that starts with "/", such as "/channels/0/samples/0".');
const value = z.unknown().refine((given) => given !== undefined, "This key is missing. Add the operation's value.");
const operationsSchema = z.array(
  z.discriminatedUnion(
    "op",
    [
      z.object({ op: z.literal(["add", "replace", "test"]), path: pointer, value }),
      z.object({ op: z.literal("remove"), path: pointer }),
      z.object({ op: z.literal(["move", "copy"]), path: pointer, from: pointer }),
    ],
    {
      error: ({ code }) =>
        code === "invalid_union"
          ? "Unknown operation. Choose from add, remove, replace, move, copy and test."
          : undefined,
    },
  ),
);

const patchSetSchema = z.object({
  metadata: z.object({ digests: z.object({ sha256: z.string().optional(), md5: z.string().optional() }) }),
  patches: z.array(z.object({ metadata: z.object({ name: z.string() }), patch: z.unknown() })),
});

export interface PatchOptions {
  /** The patch to take from a patchset. It may be left out if there is only one. */
  readonly name?: string;
  /** The JSON text of the unpatched workspace. With it, a patchset's digest is verified. */
  readonly workspaceText?: string;
}

/** A JSON number as Python writes it after parsing, which keeps integers and floats apart. */
function formatPythonNumber(number: number, source: string): string {
  if (/^-?\d+$/.test(source)) return BigInt(source).toString();
  if (number !== 0 && (Math.abs(number) < 1e-4 || Math.abs(number) >= 1e16))
    return number.toExponential().replace(/(?<=e[+-])(?=\d$)/, "0");
  return `${Object.is(number, -0) ? "-" : ""}${number}${Number.isInteger(number) ? ".0" : ""}`;
}

/** The text that pyhf hashes: Python's `json.dumps` with sorted keys. */
function canonicaliseJson(text: string): string {
  return JSON.parse(text, (_key, item: unknown, context?: { source?: string }) => {
    if (typeof item === "number") return formatPythonNumber(item, context!.source!);
    if (Array.isArray(item)) return `[${item.join(", ")}]`;
    if (!isRecord(item)) return JSON.stringify(item);
    const members = Object.keys(item)
      .toSorted()
      .map((key) => `${JSON.stringify(key)}: ${item[key] as string}`);
    return `{${members.join(", ")}}`;
  }) as string;
}

function selectPatch(document: unknown, { name, workspaceText }: PatchOptions): { patch: unknown; path: KeyPath } {
  if (!isRecord(document) || !("patches" in document)) {
    if (name === undefined) return { patch: document, path: [] };
    throw new InputError(`This is one JSON patch, not a patchset, so it has no patch ${quote(name)}. Remove the name.`);
  }
  const { metadata, patches } = validate(patchSetSchema, document, []);
  const names = patches.map((patch) => patch.metadata.name);
  const index = name === undefined ? (names.length === 1 ? 0 : -1) : names.indexOf(name);
  if (index < 0) {
    const cause = name === undefined ? "A patchset needs the name of a patch." : `No patch is named ${quote(name)}.`;
    throw new InputError(`${cause} ${formatSuggestion(name ?? "", names)}`, ["patches"]);
  }
  const algorithm = metadata.digests.sha256 ? "sha256" : "md5";
  const expected = metadata.digests[algorithm]?.toLowerCase();
  const actual = expected && workspaceText !== undefined ? hash(algorithm, canonicaliseJson(workspaceText)) : expected;
  if (actual !== expected) {
    throw new InputError(
      `The patchset was made for another workspace: this one's digest is ${actual}. Use the workspace that was published with it.`,
      ["metadata", "digests", algorithm],
    );
  }
  return { patch: patches[index].patch, path: ["patches", index, "patch"] };
}

/**
 * A copy of `workspace` with a JSON patch (RFC 6902), or one patch of a pyhf patchset, applied. The workspace need not
 * be valid yet: a background-only one lacks its parameter of interest. An error's `path` is within `document`.
 */
export async function applyWorkspacePatch(
  workspace: unknown,
  document: unknown,
  options: PatchOptions = {},
): Promise<unknown> {
  const { patch, path } = selectPatch(document, options);
  const operations = validate(operationsSchema, patch, path);
  const { applyPatch } = await import("rfc6902");
  const patched = structuredClone(workspace);
  for (const [index, operation] of operations.entries()) {
    const [error] = applyPatch(patched, [operation]);
    if (!error) continue;
    const location =
      "from" in operation ? `${quote(operation.from)} or ${quote(operation.path)}` : quote(operation.path);
    const cause =
      error.name === "TestError" ? `the value at ${location} differs` : `the workspace has no location ${location}`;
    throw new InputError(
      `The operation "${operation.op}" failed: ${cause}. Check that the patch was made for this workspace.`,
      [...path, index],
    );
  }
  return patched;
}
