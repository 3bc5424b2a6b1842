import type { Table } from "@mixfit/core";
import { resolveMixtureOrigin } from "../../config/resolve.ts";
import { createEnvironment, type RunSettings } from "../../config/settings.ts";
import { openInputs } from "./open.ts";

export type Header = Omit<Table, "read">;

/** What a file, or the first that a glob matches, says of its columns. */
export async function readHeader(file: string, settings: RunSettings): Promise<Header> {
  await using environment = createEnvironment(settings, 1, settings.registry);
  const [{ table }] = await openInputs({ ...resolveMixtureOrigin(file), path: [] }, environment);
  return table;
}
