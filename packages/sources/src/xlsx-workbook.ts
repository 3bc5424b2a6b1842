// read-excel-file parses a sheet in chunks that it halves whenever one takes over 7 ms, copies all earlier rows for
// each chunk, and recurses for the next. On a long sheet the chunks shrink to nothing and the stack overflows. Its
// internal modules accept another XML parser, so they are used directly, and its version is pinned.

export interface Sheet {
  readonly sheet: string;
  readonly data: readonly (readonly unknown[])[];
}

export type Archive = Readonly<Record<string, Uint8Array>>;

type Handler = ((...values: unknown[]) => void) | undefined;
type ParseXml = (
  xml: string,
  state: unknown,
  onOpenTag: Handler,
  onCloseTag: Handler,
  onText: Handler,
  onProgress?: (isFinished: boolean) => void,
) => Promise<unknown>;

interface ParseOptions {
  readonly parseNumber: (digits: string) => unknown;
}

async function importInternal<Export>(path: string): Promise<Export> {
  const url = new URL(`modules/${path}.js`, import.meta.resolve("read-excel-file/package.json"));
  return ((await import(url.href)) as { default: Export }).default;
}

const [unpackXlsxFile, parseXml, parseContents] = await Promise.all([
  importInternal<(file: Buffer) => Promise<Archive>>("export/unpackXlsxFileNode"),
  importInternal<ParseXml>("xml/parseXml"),
  importInternal<
    (createWorker: undefined, parse: ParseXml, archive: Archive, options: ParseOptions) => Promise<Sheet[]>
  >("xlsx/parseSpreadsheetContents"),
]);

const parseXmlAtOnce: ParseXml = async (xml, state, onOpenTag, onCloseTag, onText, onProgress) => {
  const result = await parseXml(xml, state, onOpenTag, onCloseTag, onText);
  onProgress?.(true);
  return result;
};

/** The workbook's XML files, decompressed, by path. */
export const unpackWorkbook = (file: Buffer): Promise<Archive> => unpackXlsxFile(file);

export const parseSheets = (archive: Archive, options: ParseOptions): Promise<Sheet[]> =>
  parseContents(undefined, parseXmlAtOnce, archive, options);
