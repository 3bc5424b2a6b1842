export { csvCell } from "./csv.ts";
export { eventRowsAsCsv } from "./event-rows.ts";
export { formatInputs } from "./terminal/check.ts";
export { formatFeatures } from "./terminal/features.ts";
export { formatNotices } from "./terminal/notices.ts";
export { formatParts } from "./terminal/parts.ts";
export { formatResults } from "./terminal/results.ts";
export { aligned, printable } from "./terminal/text.ts";
