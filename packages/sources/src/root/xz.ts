/** Decompresses an XZ stream of at most `length` bytes. jsroot's own decoder is some 20 times slower. */
export async function decompressXz(input: Uint8Array, length: number): Promise<Uint8Array> {
  const { default: library } = await import("xz-decompress");
  const output = new Uint8Array(length);
  let end = 0;
  try {
    // A chunk past `length` makes `set` throw.
    for await (const chunk of new library.XzReadableStream(ReadableStream.from([input]))) {
      output.set(chunk, end);
      end += chunk.length;
    }
  } catch (cause) {
    throw new Error("a block cannot be decompressed", { cause });
  }
  return output.subarray(0, end);
}
