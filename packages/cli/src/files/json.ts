import { hash } from "node:crypto";
import { getErrorMessage, InputError, type KeyPath } from "@mixfit/core";
import { type JsonDocument, rejectOverwrite, type RunSettings } from "@mixfit/pipeline";
import { readText } from "./text.ts";
import { parseYaml } from "./yaml.ts";

const MAX_MEGABYTES = 256;
/** Finding a key's line takes a slow parser, which is not worth the wait past this. */
const MAX_LOCATED_LENGTH = 2 ** 20;

/** Reads a JSON file of histograms, a workspace or a patch. */
export function readJson(name: string, { folder, outputs }: Partial<RunSettings>): JsonDocument {
  const { path, bytes, text } = readText(name, MAX_MEGABYTES, folder);
  rejectOverwrite(path, outputs);
  const locate = (keyPath: KeyPath): string =>
    text.length > MAX_LOCATED_LENGTH ? name : parseYaml(text, name).locate(keyPath);
  return {
    value: parseJson(text, name),
    file: { name, bytes: bytes.length, sha256: hash("sha256", bytes), text, locate },
  };
}

function parseJson(text: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const { offset, cause } = describeSyntaxError(text, getErrorMessage(error));
    const lines = text.slice(0, offset).split("\n");
    const location = offset === undefined ? "" : ` at line ${lines.length}, column ${lines.at(-1)!.length + 1}`;
    throw new InputError(
      `${file} is not valid JSON${location}: ${cause}. Expected { "data": […], "templates": [{ "sumw": […] }, …] }, ` +
        "a HistFactory workspace or a patch; for a table, use a file extension such as .csv.",
    );
  }
}

/** V8 gives no position for an unexpected token, so the usual ones are searched for. */
function describeSyntaxError(text: string, message: string): { offset?: number; cause: string } {
  const [, cause, position] = /^(.*?)(?: in JSON)? at position (\d+)/.exec(message) ?? [];
  if (position) return { offset: Number(position), cause };
  if (message.startsWith("Unexpected end")) return { offset: text.length, cause: "the text ends early" };
  const match = /(?<=[:,[]\s{0,99})(?:-?Infinity|-?inf|NaN|nan|None|True|False)\b|,(?=\s*\])/.exec(text);
  if (!match) return { cause: message.replace(/, (?:\.\.\.)?".*/s, "") };
  return { offset: match.index, cause: match[0] === "," ? "a list ends in a comma" : `it has no value ${match[0]}` };
}
