import type { EventRows } from "@mixfit/pipeline";
import { ByteWriter, type ColumnSource, ParquetWriter, type SchemaElement } from "hyparquet-writer";

/** Chunks are gathered into row groups of at least this many rows. */
const ROW_GROUP_ROWS = 1 << 16;

const createSchema = (texts: readonly string[], numbers: readonly string[]): SchemaElement[] => [
  { name: "root", num_children: 1 + texts.length + numbers.length },
  { name: "row", type: "INT64", repetition_type: "REQUIRED" },
  ...texts.map((name): SchemaElement => ({
    name,
    type: "BYTE_ARRAY",
    converted_type: "UTF8",
    repetition_type: "REQUIRED",
  })),
  ...numbers.map((name): SchemaElement => ({ name, type: "DOUBLE", repetition_type: "REQUIRED" })),
];

function concatenateColumns(chunks: readonly EventRows[]): ColumnSource[] {
  const [{ start, texts, numbers }] = chunks;
  const rowNumbers = new BigInt64Array(chunks.reduce((total, { size }) => total + size, 0));
  for (let row = 0; row < rowNumbers.length; row++) rowNumbers[row] = BigInt(start + row + 1);
  return [
    { name: "row", data: rowNumbers, encoding: "PLAIN" },
    ...Object.keys(texts).map((name) => ({ name, data: chunks.flatMap((chunk) => chunk.texts[name]) })),
    ...numbers.keys().map((name): ColumnSource => {
      const data = new Float64Array(rowNumbers.length);
      for (const chunk of chunks) data.set(chunk.numbers.get(name)!, chunk.start - start);
      // Posteriors are all distinct, so neither a dictionary nor compression would shrink them.
      return { name, data, encoding: "PLAIN", codec: "UNCOMPRESSED" };
    }),
  ];
}

/** Writes the columns of the CSV file, in double precision. An event that is in no fit has NaN. */
export function createParquetWriter(write: (data: Uint8Array) => Promise<void>): {
  writeRows: (rows: EventRows) => Promise<void>;
  finish: () => Promise<void>;
} {
  const buffer = new ByteWriter();
  let parquet: ParquetWriter | undefined;
  let pending: EventRows[] = [];

  async function writeRowGroup(isLast: boolean): Promise<void> {
    parquet ??= new ParquetWriter({
      writer: buffer,
      schema: createSchema(Object.keys(pending[0]?.texts ?? {}), [...(pending[0]?.numbers.keys() ?? [])]),
      statistics: false,
    });
    if (pending.length > 0) await parquet.write({ columnData: concatenateColumns(pending), rowGroupSize: Infinity });
    pending = [];
    if (isLast) await parquet.finish();
    await write(buffer.getBytes());
    buffer.index = 0;
  }

  return {
    async writeRows(rows): Promise<void> {
      pending.push(rows);
      if (rows.start + rows.size - pending[0].start >= ROW_GROUP_ROWS) await writeRowGroup(false);
    },
    finish: () => writeRowGroup(true),
  };
}
