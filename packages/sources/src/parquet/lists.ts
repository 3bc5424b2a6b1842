// Assembles lists from repetition and definition levels (Melnik et al., "Dremel", VLDB 2010, section 4.1).
import type { SchemaTree } from "hyparquet";
import { getMaxDefinitionLevel } from "hyparquet/src/schema.js";
import { concatenateNumbers, ListPage, toFloat64Array } from "../binary/lists.ts";

/** A data page. `count` includes the nulls and empty lists, which `data` omits wherever there are levels. */
export interface LevelledPage {
  readonly data: ArrayLike<unknown>;
  readonly count: number;
  readonly definitionLevels?: ArrayLike<number>;
  readonly repetitionLevels?: ArrayLike<number>;
}

export const isRepeated = ({ element }: SchemaTree): boolean => element.repetition_type === "REPEATED";

/** The lists of one column chunk with one repeated level. A list may continue from one page into the next. */
export function* assembleLists(pages: Iterable<LevelledPage>, schemaPath: SchemaTree[]): Generator<ListPage, void> {
  const valueLevel = getMaxDefinitionLevel(schemaPath);
  const elementLevel = getMaxDefinitionLevel(schemaPath.slice(0, schemaPath.findLastIndex(isRepeated) + 1));
  let pendingLengths = new Float64Array(0);
  let pendingValues: Float64Array[] = [];
  for (const { data, count, definitionLevels, repetitionLevels } of pages) {
    const stored = toFloat64Array(data);
    const lengths = new Float64Array(count + 1);
    const values = new Float64Array(count);
    lengths.set(pendingLengths);
    let rowCount = pendingLengths.length;
    let valueCount = 0;
    let lastRowStart = -1;
    for (let index = 0, storedIndex = 0; index < count; index++) {
      const level = definitionLevels?.length ? definitionLevels[index] : valueLevel;
      if (!repetitionLevels?.[index]) {
        lengths[rowCount++] = level < elementLevel - 1 ? Number.NaN : 0;
        lastRowStart = valueCount;
      }
      if (level < elementLevel) continue;
      lengths[rowCount - 1]++;
      values[valueCount++] = level === valueLevel ? stored[storedIndex++] : Number.NaN;
    }
    if (lastRowStart >= 0) {
      const completeValues = concatenateNumbers([...pendingValues, values.subarray(0, lastRowStart)]);
      yield new ListPage(lengths.subarray(0, rowCount - 1), completeValues);
      pendingValues = [];
    }
    pendingLengths = lengths.slice(Math.max(0, rowCount - 1), rowCount);
    pendingValues.push(values.subarray(Math.max(0, lastRowStart), valueCount));
  }
  yield new ListPage(pendingLengths, concatenateNumbers(pendingValues));
}
