// flechette decodes bytes that are all in memory, so a file is handed to it one record batch at a time.
import { sum } from "@mixfit/core";
import type { FileBytes } from "../bytes.ts";
import { findFieldOffset, followOffset, listVectorOffsets, readUint64 } from "./flatbuffers.ts";

export interface Message {
  readonly start: number;
  /** The bytes before its header. */
  readonly prefix: number;
  readonly bodyStart: number;
  readonly end: number;
  readonly kind: number;
  readonly rows: number;
}

export type IpcData = Uint8Array | Uint8Array[];

/** Each segment is valid IPC data: the schema, the dictionaries and at most one batch. */
export interface IpcSegments {
  readonly rows: number;
  readonly schema: IpcData;
  readonly isBigEndian: boolean;
  readonly readBatches: (
    bytes: FileBytes,
    readBatch: (message: Message) => Buffer,
  ) => IteratorObject<IpcData, undefined>;
}

const FILE_MAGIC = "ARROW1";
const [SCHEMA, DICTIONARY, BATCH] = [1, 2, 3];
const BLOCK_BYTES = 24;

function readMessageHeader(bytes: FileBytes, start: number): Message | undefined {
  const prefix = bytes.read(start, 4).readInt32LE() === -1 ? 8 : 4;
  const headerLength = bytes.read(start + prefix - 4, 4).readInt32LE();
  if (headerLength === 0) return undefined;
  const header = bytes.read(start + prefix, headerLength);
  const root = followOffset(header, 0);
  const kind = header[findFieldOffset(header, root, 1)];
  const rows =
    kind === BATCH
      ? readUint64(header, findFieldOffset(header, followOffset(header, findFieldOffset(header, root, 2)), 0))
      : 0;
  const bodyStart = start + prefix + headerLength;
  const end = bodyStart + readUint64(header, findFieldOffset(header, root, 3));
  if (end > bytes.size) throw new Error("unexpected end of file");
  return { start, prefix, bodyStart, end, kind, rows };
}

const readMessage = (bytes: FileBytes, { start, end }: Message): Buffer => bytes.read(start, end - start);

/** Reads the `endianness` of the schema that is field `field` of the root table at `start`. */
function hasBigEndianSchema(buffer: Buffer, start: number, field: number): boolean {
  const offset = findFieldOffset(
    buffer,
    followOffset(buffer, findFieldOffset(buffer, followOffset(buffer, start), field)),
    0,
  );
  return offset !== 0 && buffer.readInt16LE(offset) !== 0;
}

function splitIpcStream(opened: FileBytes): IpcSegments {
  const messages: Message[] = [];
  for (
    let start = 0, message;
    start < opened.size && (message = readMessageHeader(opened, start));
    start = message.end
  ) {
    if (message.kind < SCHEMA || message.kind > BATCH) throw new Error("a message has an unknown type");
    messages.push(message);
  }
  if (messages[0]?.kind !== SCHEMA) throw new Error("it does not open with a schema");
  const schema = [readMessage(opened, messages[0])];
  return {
    rows: sum(messages.map(({ rows }) => rows)),
    schema,
    isBigEndian: hasBigEndianSchema(schema[0], messages[0].prefix, 2),
    *readBatches(bytes, readBatch): Generator<IpcData, undefined> {
      const precedingMessages = [...schema];
      for (const message of messages) {
        if (message.kind === DICTIONARY) precedingMessages.push(readMessage(bytes, message));
        if (message.kind === BATCH) yield [...precedingMessages, readBatch(message)];
      }
    },
  };
}

function splitIpcFile(opened: FileBytes): IpcSegments {
  const tail = opened.read(opened.size - 10, 10);
  if (tail.toString("latin1", 4) !== FILE_MAGIC) throw new Error("the trailing magic number is missing");
  const footer = opened.read(opened.size - tail.length - tail.readInt32LE(), tail.readInt32LE());
  const lists = [2, 3].map((field) => listVectorOffsets(footer, followOffset(footer, 0), field, BLOCK_BYTES));
  const [dictionaryMessages, records] = lists.map((list) =>
    list.map((offset) => readMessageHeader(opened, readUint64(footer, offset))!),
  );
  const dictionaries = dictionaryMessages.map((message) => readMessage(opened, message));

  /** A file of only these dictionaries and batches, with the footer made to match. */
  function buildIpcFile(...kept: (readonly Buffer[])[]): IpcData {
    const preamble = Buffer.from(`${FILE_MAGIC}\0\0`);
    let position = preamble.length;
    for (const [listIndex, list] of lists.entries()) {
      if (list.length > 0) footer.writeUInt32LE(kept[listIndex].length, list[0] - 4);
      for (const [slot, { length }] of kept[listIndex].entries()) {
        footer.writeBigUInt64LE(BigInt(position), list[slot]);
        position += length;
      }
    }
    return Buffer.concat([preamble, ...kept.flat(), footer, tail]);
  }

  return {
    rows: sum(records.map(({ rows }) => rows)),
    schema: buildIpcFile([], []),
    isBigEndian: hasBigEndianSchema(footer, 0, 1),
    readBatches: (_bytes, readBatch) =>
      records.values().map((record) => buildIpcFile(dictionaries, [readBatch(record)])),
  };
}

export function splitIpcData(bytes: FileBytes): IpcSegments {
  const magic = bytes.read(0, FILE_MAGIC.length).toString("latin1");
  if (magic.startsWith("FEA1")) throw new Error("it is Feather version 1, and only version 2 can be read");
  return magic === FILE_MAGIC ? splitIpcFile(bytes) : splitIpcStream(bytes);
}
