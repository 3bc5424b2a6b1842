// Writes docs/pipeline.md.
import { writeFileSync } from "node:fs";
import { buildReference, REFERENCE_FILE } from "./reference.ts";

writeFileSync(REFERENCE_FILE, await buildReference());
