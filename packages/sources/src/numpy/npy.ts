import type { SourceFile, Table } from "@mixfit/core";
import { createArrayTable } from "../arrays/table.ts";
import { openBinary } from "../bytes.ts";
import { createFileError } from "../errors.ts";
import { readNpyBatches } from "./batches.ts";
import { readNpyHeader } from "./header.ts";

export function open(file: SourceFile): Promise<Table> {
  return openBinary(file, "NumPy", async (opened) => {
    const header = await readNpyHeader(file, opened.createBufferedReader(), opened.size);
    const { shape, content } = header;
    if (shape.length < 1 || shape.length > (Array.isArray(content) ? 1 : 2))
      throw createFileError(file, `its array has shape (${shape.join(", ")}). Reshape it to one row for each event.`);
    if (header.rowBytes === 0)
      throw createFileError(
        file,
        "it holds pickled Python objects, or no columns. Save numbers, or text of a fixed size.",
      );
    return createArrayTable(file, "NumPy", [
      {
        name: "",
        shape,
        content,
        readBatches: (fields, bytes) => readNpyBatches(header, bytes.createBufferedReader(), fields),
      },
    ]);
  });
}
