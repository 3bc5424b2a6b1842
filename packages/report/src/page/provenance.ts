import { type FeatureChoice, formatCount, type InputRecord } from "@mixfit/core";
import { type Content, markup } from "../drawing/markup.ts";
import { formatFeatureLines } from "../text/inputs.ts";
import { renderList, renderParagraph, renderSection } from "./elements.ts";

/** The input files with their sizes and hashes, and the features. */
export function renderInputs(inputs: readonly InputRecord[], features: FeatureChoice | undefined): Content {
  const files = inputs.map(({ role, name, events, bytes, sha256 }) => [
    `${role}: ${name}, ${formatCount(events, "event")}${bytes === undefined ? "" : `, ${formatCount(bytes, "byte")}`}`,
    sha256 && markup`<br><small>SHA-256 ${sha256}</small>`,
  ]);
  return renderList([...files, ...(features ? formatFeatureLines(features) : [])]);
}

/** The section with the version, the seed, the `inputs` and the resolved `settings`. */
export function renderProvenance(
  { version, seed }: { version: string; seed: number },
  inputs: Content,
  settings: object,
): Content {
  const lines = Object.entries(settings).flatMap(([key, value]) =>
    value === undefined ? [] : markup`${key}: ${JSON.stringify(value, undefined, 1).replaceAll(/\n\s*/g, " ")}\n`,
  );
  return renderSection("Provenance", [
    renderParagraph(`Made by mixfit ${version} with the seed ${seed}.`),
    inputs,
    markup`<h3>Settings, with the defaults filled in</h3><pre>${lines}</pre>`,
  ]);
}
