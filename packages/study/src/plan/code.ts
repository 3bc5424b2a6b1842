import { createHash, randomUUID } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { dirname, extname, join, parse } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Plugin } from "@mixfit/core";
import { VERSION } from "@mixfit/core/host";

/** A hash of each plugin's code, by the plugin's name. */
export type CodeHashes = Readonly<Record<string, string>>;

const SCRIPT = /\.[cm]?[jt]s$/;
/** Source files of other languages, which import their neighbours by name. */
const FOREIGN_SCRIPT = /\.(py|r|jl|sh|rb|pl|lua|m)$/i;

export interface PluginCode {
  readonly name: string;
  /** Free of paths, so that copies on other machines agree. */
  readonly hash: string;
  /** Whether it may read files that `hash` does not cover, itself or through a package or a program. */
  readonly canReadFiles: boolean;
  /** Those of its files, and the root of its package. */
  readonly directories: readonly string[];
}

/** Hashes the code of `plugins`. The built-in ones are omitted, since mixfit's version identifies their code. */
export function inspectPlugins(plugins: readonly Plugin[]): Promise<PluginCode[]> {
  return Array.fromAsync(
    plugins.filter((plugin) => !isBuiltIn(plugin)),
    async ({ name, module }) =>
      // A plugin with no module cannot be read, so none of its trials is reused.
      module
        ? { name, ...(await inspectModule(module)) }
        : { name, hash: randomUUID(), canReadFiles: false, directories: [] },
  );
}

/** The hash of each of `plugins`, by name. */
export const getCodeHashes = (plugins: readonly PluginCode[]): CodeHashes =>
  Object.fromEntries(plugins.map(({ name, hash }) => [name, hash]));

/** The name alone is insufficient, since a plugin may start as a copy of a built-in one. */
function isBuiltIn({ name, module }: Plugin): boolean {
  if (!name.startsWith("@mixfit/") || module === undefined) return false;
  const manifest = readManifest(module, new URL(module));
  return /^@?mixfit(\/|$)/.test(manifest.name ?? "") && manifest.version === VERSION;
}

/** Hashes `module`, the files that it names by relative path, recursively, and their imported packages' versions. */
async function inspectModule(module: string): Promise<Omit<PluginCode, "name">> {
  // The parser is slow to load, and a study without plugins does not need it.
  const { parseScriptReferences } = await import("./script-references.ts");
  const hash = createHash("sha256");
  const files = new Set([fileURLToPath(module)]);
  let canReadFiles = false;
  for (const file of files) {
    const bytes = readFileSync(file);
    hash.update(`${bytes.length}\n`).update(bytes);
    if (FOREIGN_SCRIPT.test(file)) for (const sibling of findNamedSiblings(file, bytes.toString())) files.add(sibling);
    if (!SCRIPT.test(file)) continue;
    const { paths, packages, canAccessFiles } = parseScriptReferences(bytes.toString());
    const url = pathToFileURL(file);
    for (const path of paths) {
      const named = ["", ".js", "/index.js"].map((suffix) => resolveFile(path + suffix, url)).find(Boolean);
      if (named) files.add(named);
    }
    const externalPackages = packages.filter((name) => name !== "zod" && !name.startsWith("@mixfit/"));
    for (const name of externalPackages) hash.update(readManifest(name, url).version ?? "");
    canReadFiles ||= canAccessFiles || externalPackages.some((name) => name !== "mixfit");
  }
  // A manifest with no entry point may be that of any directory above, such as the home directory.
  const { exports, main } = readManifest(module, new URL(module));
  const manifests = (exports ?? main) ? [findPackageJSON(module)!] : [];
  return { hash: hash.digest("hex"), canReadFiles, directories: [...manifests, ...files].map((file) => dirname(file)) };
}

/** The scripts of the same language beside a script, whose names it mentions: `helper.py` for `import helper`. */
function findNamedSiblings(script: string, text: string): string[] {
  const words = new Set(text.match(/[\w-]+/g));
  return readdirSync(dirname(script))
    .filter((name) => extname(name) === extname(script) && words.has(parse(name).name))
    .toSorted()
    .map((name) => join(dirname(script), name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
}

interface Manifest {
  readonly name?: string;
  readonly version?: string;
  readonly exports?: unknown;
  readonly main?: string;
}

function resolveFile(relative: string, base: URL): string | undefined {
  try {
    const path = fileURLToPath(new URL(relative, base));
    return statSync(path).isFile() ? path : undefined;
  } catch {
    // Not every string that looks like a path is one.
    return undefined;
  }
}

function readManifest(specifier: string, base: URL): Manifest {
  try {
    return JSON.parse(readFileSync(findPackageJSON(specifier, base)!, "utf8")) as Manifest;
  } catch {
    return {};
  }
}
