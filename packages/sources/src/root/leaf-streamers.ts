// Some writers, such as Go's groot, store no streamer info for the basic leaf classes, and jsroot then leaves every
// member undefined. Their layout is fixed, so it is registered here for all files.
import { jsroot } from "#jsroot";

/** The size of each of `fMinimum` and `fMaximum`, which follow the base class. */
const RANGE_BYTES = { O: 1, B: 1, S: 2, I: 4, L: 8, G: 8, F: 4, D: 8, C: 4 };

export function registerLeafStreamers(): void {
  jsroot.addUserStreamer("TLeaf", (buffer, leaf) => {
    buffer.classStreamer(leaf, "TNamed");
    Object.assign(leaf, {
      fLen: buffer.ntoi4(),
      fLenType: buffer.ntoi4(),
      fOffset: buffer.ntoi4(),
      fIsRange: buffer.ntou1() !== 0,
      fIsUnsigned: buffer.ntou1() !== 0,
      fLeafCount: buffer.readObjectAny(),
    });
  });
  for (const [typeCode, byteCount] of Object.entries(RANGE_BYTES)) {
    jsroot.addUserStreamer(`TLeaf${typeCode}`, (buffer, leaf) => {
      buffer.classStreamer(leaf, "TLeaf");
      buffer.shift(2 * byteCount);
    });
  }
}
