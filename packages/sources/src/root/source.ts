import { formatList, quote, formatSuggestion, type SourceContext, type SourceFile, type Table } from "@mixfit/core";
import { openBinary, createDataView, type FileBytes } from "../bytes.ts";
import { createPagedTable, inferListShapes, type PagedFile } from "../binary/paged.ts";
import { createFileError } from "../errors.ts";
import type { RootOptions } from "../options.ts";
import { describeHistograms } from "./histograms.ts";
import { jsroot } from "#jsroot";
import type { Directory, Histogram, RootFile, Tree } from "./objects.ts";
import { describeTree } from "./tree.ts";
import { describeTuple } from "./tuple.ts";

const TABLE_CLASS = /^(?:TTree|TNtupleD?|ROOT::RNTuple)$/;
const HISTOGRAM_CLASS = /^TH[12][CSILFD]$/;
const MAX_DIRECTORY_DEPTH = 16;

/** Opens it through a proxy, since jsroot would take some names for web addresses. */
async function openRoot(bytes: FileBytes): Promise<RootFile> {
  const root = await jsroot.openFile(
    Object.assign(new jsroot.FileProxy(), {
      openFile: async () => true,
      getFileSize: () => bytes.size,
      readBuffer: async (position: number, length: number) =>
        createDataView(bytes.read(position, Math.min(length, bytes.size - position))),
    }),
  );
  if (root.fEND > bytes.size) throw new Error("unexpected end of file");
  return root;
}

/** The class of every object, by its path. */
async function listObjectClasses(
  root: RootFile,
  directory: Directory,
  parents: readonly string[],
  classes = new Map<string, string>(),
): Promise<Map<string, string>> {
  for (const { fName, fClassName } of directory.fKeys) {
    const path = [...parents, fName];
    classes.set(path.join("/"), fClassName);
    if (fClassName.startsWith("TDirectory") && path.length <= MAX_DIRECTORY_DEPTH) {
      await listObjectClasses(root, await root.readObject<Directory>(path.join("/")), path, classes);
    }
  }
  return classes;
}

async function describeContents(
  file: SourceFile,
  bytes: FileBytes,
  { tree, histograms, flow }: RootOptions,
  { selectHistograms }: SourceContext,
): Promise<Omit<PagedFile, "format">> {
  if (tree !== undefined && histograms)
    throw createFileError(file, "both tree and histograms are given. Keep one of the two.");
  const root = await openRoot(bytes);
  const classes = await listObjectClasses(root, root, []);
  const [tables, histogramPaths] = [TABLE_CLASS, HISTOGRAM_CLASS].map((pattern) =>
    [...classes].filter(([, name]) => pattern.test(name)).map(([path]) => path),
  );
  const requirePath = (path: string, noun: string, paths: readonly string[]): string => {
    if (paths.includes(path)) return path;
    throw createFileError(file, `there is no ${noun} ${quote(path)}. ${formatSuggestion(path, paths)}`);
  };
  const available = Array.isArray(histograms)
    ? histograms.map((path) => requirePath(path, "histogram", histogramPaths))
    : histogramPaths;
  const selected = tree === undefined && available.length > 0 ? selectHistograms?.(file.name, available) : undefined;
  if (selected?.length || histograms || (tree === undefined && tables.length === 0)) {
    const histogramsByPath = new Map<string, Histogram>();
    for (const path of new Set(selected ?? available)) histogramsByPath.set(path, await root.readObject(path));
    const remedy = selected
      ? "Choose the histograms to fit with --data and --templates."
      : "List those to use with the histograms key.";
    if (histogramsByPath.size > 0) return describeHistograms(file, histogramsByPath, flow, remedy);
    throw createFileError(
      file,
      `it holds no ${histograms ? "" : "tree, RNTuple or "}1-D or 2-D histogram. Check that this is the right file.`,
    );
  }
  if (tree === undefined && tables.length > 1)
    throw createFileError(file, `it holds ${formatList(tables)}. Choose one with the tree key.`);
  const path = requirePath(tree ?? tables[0], "tree or RNTuple", tables);
  const contents =
    classes.get(path) === "ROOT::RNTuple"
      ? await describeTuple(path, root, bytes)
      : describeTree(await root.readObject<Tree>(path), root);
  return { ...contents, locate: (row) => `entry ${row}` };
}

export function open(file: SourceFile, options: RootOptions, context: SourceContext): Promise<Table> {
  return openBinary(file, "ROOT", async (bytes) =>
    createPagedTable(
      file,
      await inferListShapes(
        { format: "ROOT", ...(await describeContents(file, bytes, options, context)) },
        bytes,
        context,
      ),
    ),
  );
}
