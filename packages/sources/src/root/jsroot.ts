// The only importer of jsroot, which has no types for these modules. The build replaces it with a bundle.
// @ts-expect-error: untyped
import { internals } from "jsroot/core";
// @ts-expect-error: untyped
import { addUserStreamer, FileProxy, openFile, R__unzip, TBuffer } from "jsroot/io";
// @ts-expect-error: untyped
import { readHeaderFooter } from "jsroot/rntuple";
import type { Jsroot } from "./objects.ts";

export interface StreamerBuffer {
  classStreamer(target: object, className: string): void;
  ntoi4(): number;
  ntou1(): number;
  readObjectAny(): object | null;
  shift(byteCount: number): void;
}

interface StreamerRegistry {
  readonly addUserStreamer: (className: string, read: (buffer: StreamerBuffer, target: object) => void) => void;
}

export const jsroot: Jsroot & StreamerRegistry = {
  addUserStreamer,
  internals,
  FileProxy,
  openFile,
  unzip: R__unzip,
  TBuffer,
  readHeaderFooter,
};
