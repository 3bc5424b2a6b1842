import { createHash, randomUUID } from "node:crypto";
import { existsSync, fstatSync, readdirSync, readFileSync, statSync, type BigIntStats } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isRecord } from "@mixfit/core/host";
import type { PluginCode } from "./code.ts";

// No analysis can tell which files a plugin reads, or those of a program that it runs. So cached trials depend on
// every file near such a plugin. Unlike the code's hash, this one is not compared between machines.

/** With more directory entries, no trial of a plugin is reused. */
const MAX_ENTRIES = 20_000;
/** A larger file is identified by its size and modification time. */
const MAX_HASHED_BYTES = 2 ** 18;
const IGNORED_DIRECTORY = /^(\..*|node_modules|__pycache__)$/;
/** Logs, the output of batch jobs, and editors' swap and backup files. `a.out` is a program. */
const IGNORED_FILE = /(?<!^a)\.(log|out|err|[oe]\d+|sw[op]|partial)$|~$/;
/** These mark a Python environment. */
const ENVIRONMENT_MARKERS = new Set(["pyvenv.cfg", "conda-meta"]);
/** What mixfit writes under `--out`. */
const OUTPUT_NAME = /^(study\.(json|txt|md|tex)|result\.json|trials\.csv|report\.html|figures|cache)$/;

export interface ResourceSettings {
  /** The options of the plugins' components, in which any string may be a path. */
  readonly options: unknown;
  /** Where such a path may start. */
  readonly baseDirectories: readonly string[];
  /** Absolute paths that the trials' keys cover already, such as the study file. */
  readonly ignoredPaths: readonly string[];
}

/** A hash of the files that the plugins may read at run time; undefined if none of them can read files. */
export function hashResources(plugins: readonly PluginCode[], settings: ResourceSettings): string | undefined {
  const readers = plugins.filter(({ canReadFiles }) => canReadFiles);
  if (readers.length === 0) return undefined;
  const pluginDirectories = readers.flatMap(({ directories }) => directories);
  const optionPaths = listStrings(settings.options).flatMap((text) =>
    [...settings.baseDirectories, ...pluginDirectories].map((base) => resolve(base, text)),
  );
  const optionDirectories = optionPaths.flatMap((path) => {
    const stats = readStats(path);
    return stats ? [stats.isDirectory() ? path : dirname(path)] : [];
  });
  return hashDirectories([...new Set([...pluginDirectories, ...optionDirectories])], settings.ignoredPaths);
}

/** Each string, and each word of it, since it may be a command line. */
function listStrings(value: unknown): string[] {
  if (typeof value === "string") return [value, ...value.split(/\s+/)].filter((text) => /\w/.test(text));
  return Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(listStrings) : [];
}

function readStats(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true });
  } catch {
    return undefined;
  }
}

const getIdentity = (stats: BigIntStats | undefined): string => `${stats?.dev}:${stats?.ino}`;

function hashDirectories(roots: readonly string[], ignoredPaths: readonly string[]): string {
  const hash = createHash("sha256");
  // By identity, so that symbolic links make no cycle. The output of this process may be redirected to a file.
  const streams = [1, 2].map((descriptor) => fstatSync(descriptor, { bigint: true }));
  const visited = new Set([...ignoredPaths.map(readStats), ...streams].map(getIdentity));
  let entryCount = 0;
  for (const root of roots) {
    const paths = [root];
    for (const path of paths) {
      const stats = readStats(path);
      if (!stats || visited.has(getIdentity(stats))) continue;
      visited.add(getIdentity(stats));
      if (stats.isFile()) hash.update(`${relative(root, path)}\0${stats.size}\0`).update(readFileVersion(path, stats));
      if (!stats.isDirectory() || (path !== root && IGNORED_DIRECTORY.test(basename(path)))) continue;
      const names = listEntries(path, path === root);
      if ((entryCount += names.length) > MAX_ENTRIES) return randomUUID();
      paths.push(...names.map((name) => join(path, name)));
    }
  }
  return hash.digest("hex");
}

function readFileVersion(path: string, { size, mtimeNs }: BigIntStats): Buffer | string {
  try {
    return size > MAX_HASHED_BYTES ? String(mtimeNs) : readFileSync(path);
  } catch {
    return "unreadable";
  }
}

function listEntries(directory: string, isRoot: boolean): string[] {
  try {
    const names = readdirSync(directory).toSorted();
    if (!isRoot && names.some((name) => ENVIRONMENT_MARKERS.has(name))) return [];
    const hasReport = names.includes("report.html") && names.includes("figures");
    const hasOutput = hasReport || existsSync(join(directory, "cache/trials"));
    return names.filter((name) => !IGNORED_FILE.test(name) && !(hasOutput && OUTPUT_NAME.test(name)));
  } catch {
    // A plugin cannot list this directory either.
    return [];
  }
}
