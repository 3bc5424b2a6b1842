import { closeSync, openSync, readSync } from "node:fs";

export interface FileFormat {
  /** With its article, for a message. */
  readonly description: string;
  /** The first is the one that a source for this format claims. */
  readonly extensions: readonly string[];
  /** Matches the file's first bytes, decoded as Latin-1. */
  readonly signature?: RegExp;
}

const SIGNATURE_BYTES = 520;

/* oxlint-disable no-control-regex -- Signatures are binary. */
const FORMATS: readonly FileFormat[] = [
  { description: "a Parquet file", extensions: [".parquet"], signature: /^PAR1[\0-\x1f]/ },
  { description: "an Arrow file", extensions: [".arrow"], signature: /^(?:ARROW1\0|FEA1\0|\xff{4}..\0\0)/s },
  { description: "a ROOT file", extensions: [".root"], signature: /^root\0/ },
  { description: "a MATLAB file", extensions: [".mat"], signature: /^MATLAB \d\.\d MAT-file/ },
  { description: "an HDF5 file", extensions: [".h5"], signature: /^(?:.{512})?\x89HDF\r\n/s },
  { description: "a NumPy array", extensions: [".npy"], signature: /^\x93NUMPY/ },
  { description: "a NumPy archive", extensions: [".npz"], signature: /^PK\x03\x04.{26}[^\0]+\.npy/s },
  { description: "an OpenDocument spreadsheet", extensions: [".ods"], signature: /^PK\x03\x04.{26}mimetype/s },
  {
    description: "an Excel workbook",
    extensions: [".xlsx"],
    signature: /^PK\x03\x04.{26}(?:\[Content_Types|_rels\/|docProps\/|xl\/)/s,
  },
  { description: "a PyTorch file", extensions: [".pt", ".pth"], signature: /^PK\x03\x04.{26}[^\0]+data\.pkl/s },
  { description: "a ZIP archive", extensions: [".zip"], signature: /^PK\x03\x04/ },
  { description: "a JSON Lines file", extensions: [".jsonl"], signature: /^(?:\xef\xbb\xbf)?\s*\{\s*"[^"]*"\s*:/ },
  { description: "a JSON document", extensions: [".json"], signature: /^(?:\xef\xbb\xbf)?\s*\[\s*[[{]/ },
  { description: "an Excel 97-2003 workbook", extensions: [".xls"], signature: /^\xd0\xcf\x11\xe0/ },
  { description: "a FITS file", extensions: [".fits", ".fit", ".fts"], signature: /^SIMPLE {2}=/ },
  { description: "an SQLite database", extensions: [".sqlite"], signature: /^SQLite format 3\0/ },
  { description: "a DuckDB database", extensions: [".duckdb"], signature: /^.{8}DUCK.\0/s },
  { description: "an Avro file", extensions: [".avro"], signature: /^Obj\x01/ },
  { description: "an ORC file", extensions: [".orc"], signature: /^ORC[\0-\x08\x11]/ },
  { description: "a NetCDF file", extensions: [".nc"], signature: /^CDF[\x01\x02\x05]/ },
  { description: "an HDF4 file", extensions: [".hdf4", ".h4"], signature: /^\x0e\x03\x13\x01/ },
  { description: "a Python pickle", extensions: [".pkl", ".pickle", ".joblib"], signature: /^\x80[\x02-\x05]/ },
  { description: "an R data file", extensions: [".rds", ".rda", ".rdata"] },
  { description: "a Stata file", extensions: [".dta"], signature: /^<stata_dta>/ },
  { description: "an SPSS file", extensions: [".sav"], signature: /^\$FL[23]@/ },
  { description: "a SAS file", extensions: [".sas7bdat", ".xpt"] },
  { description: "a TFRecord file", extensions: [".tfrecord", ".tfrecords"] },
  { description: "a Les Houches event file", extensions: [".lhe"], signature: /^<LesHouchesEvents/ },
  { description: "a HepMC file", extensions: [".hepmc", ".hepmc3"], signature: /^\s*HepMC::/ },
  { description: "an XML or HTML document", extensions: [".xml", ".html"], signature: /^\s*<(?:\?xml|!doctype|html)/i },
  { description: "a PDF document", extensions: [".pdf"], signature: /^%PDF-/ },
  { description: "a tar archive", extensions: [".tar", ".tgz"], signature: /^.{257}ustar[\0 ]/s },
  { description: "a 7-Zip archive", extensions: [".7z"], signature: /^7z\xbc\xaf/ },
  { description: "a file compressed with bzip2", extensions: [".bz2"], signature: /^BZh\d1AY&SY/ },
  { description: "a file compressed with xz", extensions: [".xz"], signature: /^\xfd7zXZ/ },
  { description: "a file compressed with LZ4", extensions: [".lz4"], signature: /^\x04"M\x18/ },
  { description: "a Git LFS pointer, without the data", extensions: [], signature: /^version https:\/\/git-lfs/ },
];
/* oxlint-enable no-control-regex */

const COMPRESSED_SIGNATURE = /^(?:.\x8b|\(\xb5\/\xfd)/s;

/** The lower-case name without an extension of a compression that the text sources undo. */
export const removeCompressionExtension = (name: string): string => name.toLowerCase().replace(/\.(?:gz|zstd?)$/, "");

function readSignature(path: string): string {
  const descriptor = openSync(path, "r");
  try {
    const bytes = Buffer.alloc(SIGNATURE_BYTES);
    return bytes.toString("latin1", 0, readSync(descriptor, bytes, { position: 0 }));
  } finally {
    closeSync(descriptor);
  }
}

/** The format that the first bytes show. The `name` decides only for content that is compressed or binary. */
export function detectFormat(path: string, name: string = ""): FileFormat | undefined {
  const head = readSignature(path);
  const bySignature = FORMATS.find(({ signature }) => signature?.test(head));
  if (bySignature || !(head.includes("\0") || COMPRESSED_SIGNATURE.test(head))) return bySignature;
  // Compressed JSON Lines are usually named .json.gz.
  const baseName = removeCompressionExtension(name).replace(/\.json$/, ".jsonl");
  return FORMATS.find(({ extensions }) => extensions.some((extension) => baseName.endsWith(extension)));
}
