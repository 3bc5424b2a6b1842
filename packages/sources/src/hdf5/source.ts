import { posix } from "node:path";
import { formatList, formatSuggestion, quote, type SourceFile, type Table } from "@mixfit/core";
import type { Metadata } from "h5wasm/node";
import { decodeRows, type Field } from "../arrays/fields.ts";
import { BATCH_BYTES, createArrayTable, type StoredArray } from "../arrays/table.ts";
import { countElements } from "../binary/lists.ts";
import type { Page } from "../binary/paged.ts";
import { runWithTimeout } from "../binary/timeout.ts";
import { openBinary, validateBufferLength } from "../bytes.ts";
import { createFileError } from "../errors.ts";
import type { DatasetOptions } from "../options.ts";
import { describeDatatype, hasVariableLength } from "./datatypes.ts";
import { type Hdf5File, openHdf5File } from "./library.ts";

interface Dataset {
  readonly path: string;
  readonly metadata: Metadata;
  readonly shape: readonly number[];
}

/** Filters with larger ids, such as LZF and Blosc, are plugins. */
const MAX_BUILT_IN_FILTER = 6;
/** Attributes of the groups that pandas' HDFStore writes, whose datasets are blocks of columns and their labels. */
const PANDAS_ATTRIBUTE = "pandas_type";

function listDatasets({ library, id }: Hdf5File): Dataset[] {
  return library.get_names(id, "/", true).flatMap((path) => {
    if (library.get_type(id, path) !== library.H5G_DATASET) return [];
    const metadata = library.get_dataset_metadata(id, path);
    return metadata.shape?.length ? [{ path, metadata, shape: metadata.shape }] : [];
  });
}

/** The datasets that `paths` name, each a dataset or a group. By default, those of the only group that has any. */
function selectDatasets(file: SourceFile, datasets: readonly Dataset[], paths?: readonly string[]): Dataset[] {
  const groups = Map.groupBy(datasets, ({ path }) => posix.dirname(`/${path}`).slice(1) || "/");
  if (!paths && groups.size > 1)
    throw createFileError(
      file,
      `it holds the groups ${formatList([...groups.keys()])}. Choose one with the dataset key.`,
    );
  const selected = paths?.flatMap((path) => {
    const key = path.replaceAll(/^\/+|\/+$/g, "") || "/";
    const match = groups.get(key) ?? datasets.find((dataset) => dataset.path === key);
    if (match) return match;
    const suggestion = formatSuggestion(key, [...groups.keys(), ...datasets.map((dataset) => dataset.path)]);
    throw createFileError(file, `there is no dataset or group of datasets ${quote(path)}. ${suggestion}`);
  });
  return [...new Set(selected ?? datasets)];
}

function rejectUnsupportedStorage(file: SourceFile, hdf5: Hdf5File, { path, metadata }: Dataset): void {
  const filter = hdf5
    .call(() => hdf5.library.get_dataset_filters(hdf5.id, path))
    .find(({ id }) => id > MAX_BUILT_IN_FILTER);
  // HDF5 gives fill values, and no error, for a virtual dataset whose source file is missing.
  if (!filter && !metadata.virtual_sources?.length) return;
  const cause = filter
    ? `is compressed with the plugin filter ${quote(filter.name || String(filter.id))}`
    : "is virtual";
  throw createFileError(file, `the dataset ${quote(path)} ${cause}. Write it again, with gzip or no compression.`);
}

async function* readBatches(
  file: SourceFile,
  dataset: Dataset,
  fields: readonly Field[],
): AsyncGenerator<Page[], void> {
  using hdf5 = await openHdf5File(file.path);
  rejectUnsupportedStorage(file, hdf5, dataset);
  const { library, id } = hdf5;
  const { path, metadata } = dataset;
  const [rowCount, ...rowShape] = dataset.shape;
  const rowBytes = metadata.size * countElements(rowShape);
  // Each read opens the dataset anew, with an empty chunk cache, so a batch is a whole number of chunks.
  const chunkRows = metadata.chunks?.[0] ?? 1;
  const batchRows = chunkRows * Math.ceil(BATCH_BYTES / rowBytes / chunkRows);

  function readBatch(firstRow: number, count: number): Page[] {
    const byteCount = validateBufferLength(count * rowBytes);
    const counts = [count, ...rowShape].map(BigInt);
    const pointer = library._malloc(byteCount) >>> 0;
    if (pointer === 0) throw new Error(`a batch of ${byteCount} bytes does not fit in memory`);
    const [offsets, strides] = [counts.map(() => 0n).with(0, BigInt(firstRow)), counts.map(() => 1n)];
    if (library.get_dataset_data(id, path, counts, offsets, strides, BigInt(pointer)) < 0)
      throw new Error(`the dataset ${path} cannot be read`);
    const pages = decodeRows(Buffer.from(library.HEAPU8.buffer, pointer, byteCount), fields, count, rowBytes);
    if (hasVariableLength(metadata)) library.reclaim_vlen_memory_count(id, path, "", BigInt(pointer), counts);
    library._free(pointer);
    return pages;
  }

  for (let firstRow = 0; firstRow < rowCount; firstRow += batchRows)
    yield hdf5.call(() => readBatch(firstRow, Math.min(batchRows, rowCount - firstRow)));
}

function rejectPandasStore(file: SourceFile, hdf5: Hdf5File, datasets: readonly Dataset[]): void {
  const groups = new Set(datasets.map(({ path }) => posix.dirname(`/${path}`)));
  if (
    groups
      .values()
      .some((group) => hdf5.call(() => hdf5.library.get_attribute_names(hdf5.id, group)).includes(PANDAS_ATTRIBUTE))
  )
    throw createFileError(file, "this is a pandas HDFStore. Convert it with pandas.read_hdf(...).to_parquet(...).");
}

export function open(file: SourceFile, options: DatasetOptions): Promise<Table> {
  return openBinary(file, "HDF5", async ({ size }) => {
    using hdf5 = await openHdf5File(file.path);
    const paths = options.dataset === undefined ? undefined : [options.dataset].flat();
    const available = hdf5.call(() => runWithTimeout(size, () => listDatasets(hdf5)));
    rejectPandasStore(file, hdf5, paths ? selectDatasets(file, available, paths) : available);
    const datasets = selectDatasets(file, available, paths);
    const hasOneGroup = new Set(datasets.map(({ path }) => posix.dirname(path))).size === 1;
    const arrays = datasets.map((dataset): StoredArray => ({
      name: hasOneGroup ? posix.basename(dataset.path) : dataset.path.replaceAll("/", "."),
      shape: dataset.shape,
      content: describeDatatype(dataset.metadata),
      readBatches: (fields) => readBatches(file, dataset, fields),
    }));
    return createArrayTable(file, "HDF5", arrays, Array.isArray(options.dataset));
  });
}
