import { InputError, isInputError, formatList, quote } from "@mixfit/core";
import { readHeader, type CheckReport, type Header, type RunSettings } from "@mixfit/pipeline";

const LABEL_NAME = /^(labels?|class(es)?|target|truth|category|species|y)$/i;

/** Each is tried by reading the whole file. */
const MAX_CANDIDATES = 6;

/** The columns that may be the label, in ranks from the strongest evidence to the weakest. */
function rankLabelCandidates(training: Header, mixture?: Header): string[][] {
  if (training.label !== undefined) return [[training.label]];
  const names = training.columns.map(({ name }) => name).filter(Boolean);
  const shared = new Set(mixture?.columns.map(({ name }) => name.trim().toLowerCase()));
  // Without a header, the names do not identify the column that the mixture lacks.
  const absent = mixture && !training.headerless ? names.filter((name) => !shared.has(name.trim().toLowerCase())) : [];
  const namedAsLabel = names.filter((name) => LABEL_NAME.test(name.trim()));
  const text = training.columns.filter(({ name, type }) => name && type === "text").map(({ name }) => name);
  return [namedAsLabel.filter((name) => absent.includes(name)), absent, namedAsLabel, text];
}

/** The one column of the best rank that passes `checkLabel`. Throws if there are none or several. */
export async function findLabel(
  files: readonly string[],
  checkLabel: (label: string) => Promise<CheckReport>,
  settings: RunSettings,
): Promise<{ label: string; report: CheckReport }> {
  const [training, mixture] = await Promise.all(files.map((file) => readHeader(file, settings)));
  const errors = new Map<string, string>();
  const remedy = "Name it with --label.";
  for (const rank of rankLabelCandidates(training, mixture)) {
    const untried = rank.filter((label) => !errors.has(label));
    const found = [];
    for (const label of untried.length > MAX_CANDIDATES ? [] : untried) {
      try {
        found.push({ label, report: await checkLabel(label) });
      } catch (error) {
        if (!isInputError(error)) throw error;
        errors.set(label, error.reason);
      }
    }
    if (found.length === 1) return found[0];
    if (found.length > 1 || untried.length > MAX_CANDIDATES) {
      const remaining = untried.filter((label) => !errors.has(label));
      throw new InputError(`The label in ${files[0]} could be any of ${formatList(remaining)}. ${remedy}`);
    }
  }
  const [firstError] = errors;
  throw new InputError(
    firstError
      ? `With ${quote(firstError[0])} as the label: ${firstError[1]} If the label is another column, name it with --label.`
      : `No column of ${files[0]} can be identified as the label. ${remedy} There are ${formatList(training.columns.map(({ name }) => name))}.`,
  );
}
