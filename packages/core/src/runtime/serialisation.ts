import { DefaultDeserializer, serialize } from "node:v8";

/** Plain data as bytes, in V8's format. It is for caches and queues: a stored format must not depend on it. */
export const serialise = (value: unknown): Buffer => serialize(value);

/** The inverse of `serialise`, with typed arrays in shared memory. */
export function deserialise(bytes: Buffer): unknown {
  const reader = new SharingDeserializer(bytes);
  reader.readHeader();
  return reader.readValue();
}

type View = ArrayBufferView & { readonly constructor: new (buffer: SharedArrayBuffer) => ArrayBufferView };

// Node.js documents this hook for subclasses, but its typings leave it out.
const Deserializer = DefaultDeserializer as unknown as new (
  bytes: Buffer,
) => DefaultDeserializer & { _readHostObject(): ArrayBufferView };

/** Moves each array into shared memory. As a view of the file, it would take the whole file to every thread. */
class SharingDeserializer extends Deserializer {
  override _readHostObject(): ArrayBufferView {
    const view = super._readHostObject() as View;
    const shared = new SharedArrayBuffer(view.byteLength);
    new Uint8Array(shared).set(new Uint8Array(view.buffer, view.byteOffset, view.byteLength));
    return Buffer.isBuffer(view) ? Buffer.from(shared) : new view.constructor(shared);
  }
}
