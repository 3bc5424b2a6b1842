import { defineGenerator, definePlugin, defineSource, z, type Language } from "@mixfit/core";
import { gaussiansOptions, showersOptions } from "./generators/options.ts";
import { datasetOptions, encodingOptions, rootOptions, textOptions, xlsxOptions } from "./options.ts";

const gaussians = defineGenerator({
  name: "gaussians",
  description: "Normal classes; by default the projection paper's three, in ten dimensions",
  options: gaussiansOptions,
  load: () => import("./generators/gaussians.ts"),
});

const showers = defineGenerator({
  name: "showers",
  description: "Toy air showers of four mass groups: electrons, muons and age",
  options: showersOptions,
  load: () => import("./generators/showers.ts"),
});

const text = defineSource({
  name: "text",
  description: "Delimited or aligned text, plain or with gzip or Zstandard",
  extensions: [".csv", ".tsv", ".txt", ".dat", ".data"],
  options: textOptions,
  load: () => import("./text/source.ts"),
});

const parquet = defineSource({
  name: "parquet",
  description: "Apache Parquet",
  extensions: [".parquet", ".parq", ".pq"],
  options: z.object({}),
  load: () => import("./parquet/source.ts"),
});

const arrow = defineSource({
  name: "arrow",
  description: "Apache Arrow files and streams, and Feather",
  extensions: [".arrow", ".arrows", ".feather", ".ipc"],
  options: z.object({}),
  load: () => import("./arrow/source.ts"),
});

const root = defineSource({
  name: "root",
  description: "ROOT trees and RNTuples, and histograms",
  extensions: [".root"],
  options: rootOptions,
  load: () => import("./root/source.ts"),
});

const xlsx = defineSource({
  name: "xlsx",
  description: "A sheet of an Excel workbook",
  extensions: [".xlsx", ".xlsm"],
  options: xlsxOptions,
  load: () => import("./xlsx.ts"),
});

const arff = defineSource({
  name: "arff",
  description: "Weka's ARFF, plain or with gzip or Zstandard",
  extensions: [".arff"],
  options: encodingOptions,
  load: () => import("./text/arff.ts"),
});

const npy = defineSource({
  name: "npy",
  description: "A NumPy array with a row or a record for each event",
  extensions: [".npy"],
  options: z.object({}),
  load: () => import("./numpy/npy.ts"),
});

const npz = defineSource({
  name: "npz",
  description: "NumPy arrays in an archive, each with a row for each event",
  extensions: [".npz"],
  options: datasetOptions,
  load: () => import("./numpy/npz.ts"),
});

const hdf5 = defineSource({
  name: "hdf5",
  description: "An HDF5 group of columns, compound table or matrix",
  extensions: [".h5", ".hdf5", ".hdf", ".he5"],
  options: datasetOptions,
  load: () => import("./hdf5/source.ts"),
});

const jsonLines = defineSource({
  name: "json-lines",
  description: "One JSON object on each line, plain or with gzip or Zstandard",
  extensions: [".jsonl", ".ndjson"],
  options: encodingOptions,
  load: () => import("./json-lines/source.ts"),
});

const expression = {
  name: "expression",
  description: "Arithmetic, comparisons, and, or, not, and functions such as log10: the language of derive and cuts",
  options: z.object({}),
  load: (): Promise<Language> => import("./expression/compile.ts"),
};

export default definePlugin({
  name: "@mixfit/sources",
  module: import.meta.url,
  defaults: { source: "text", language: "expression" },
  sources: [text, parquet, arrow, root, xlsx, arff, npy, npz, hdf5, jsonLines],
  languages: [expression],
  generators: [gaussians, showers],
});
