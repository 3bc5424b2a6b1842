import { InputError, type Options, quote, type Result, type ResultDocument, type z } from "@mixfit/core";
import { isRecord, loadFitter, loadPlugins, resolveChoice, validate, VERSION } from "@mixfit/core/host";
import { resolveInferenceOptions } from "../config/inference-options.ts";
import { recordChoice, recordPlugins } from "../config/record.ts";
import { createEnvironment, resolveBaseDirectory, type RunSettings } from "../config/settings.ts";
import { type CountsFitter, estimateGroup } from "../histograms/estimate.ts";
import { loadHistograms } from "../histograms/load.ts";
import { fitSchema } from "../histograms/options.ts";
import type { binTableSchema } from "../input/bin-table/open.ts";
import type { CountsInput } from "../input/counts.ts";

/** The keys of a pipeline that bear on a fit of histograms, the fitter, and overrides of the histograms' variance options. */
export type FitInput = z.input<typeof fitSchema>;

export type BinTableInput = z.input<typeof binTableSchema>;

/** The keys of `variations` or `nuisances` as JSON. Templates in memory are reduced to their names. */
function recordVaried(value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item: unknown) => (isRecord(item) ? (item.name ?? null) : item));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, recordVaried(child)]));
}

const recordEntries = (key: string, entries: readonly (readonly [string, unknown])[]): Options =>
  entries.length > 0 ? { [key]: recordVaried(Object.fromEntries(entries)) } : {};

/** Fits histograms that the caller already has: as arrays, or in a file with a row for each bin. */
export async function fit(
  histograms: CountsInput | BinTableInput,
  input: FitInput,
  settings: RunSettings,
): Promise<ResultDocument> {
  const options = validate(fitSchema, input, []);
  const { plugins, fitter: written = {}, asimov: _asimov, exact: _exact, variations, nuisances, ...common } = options;
  const { seed } = common;
  const registry = await loadPlugins(settings.registry, plugins, resolveBaseDirectory(settings));
  const choice = resolveChoice(registry, "fitter", written, ["fitter"], registry.getDefault("histogramFitter"));
  const fitter = await loadFitter(registry, choice);
  if (!fitter.fitCounts) {
    throw new InputError(
      `The fitter ${quote(choice.use)} needs events. For histograms, use one such as "${registry.getDefault("histogramFitter")}".`,
      ["fitter"],
    );
  }
  const countsFitter: CountsFitter = {
    name: choice.use,
    fitCounts: async (counts, context) => await fitter.fitCounts!(counts, choice.options, context),
  };

  await using environment = createEnvironment(settings, seed, registry);
  const loaded = await loadHistograms(histograms, options, environment);
  const { classes, parts, split, leftOut } = loaded;
  const inferenceOptions = resolveInferenceOptions(common, classes);
  const stage = environment.context.stage("Fitting");
  const plots = settings.plots ? await import("../histograms/plots.ts") : undefined;
  const plotted = plots?.selectPlottedParts(parts);
  const tests =
    (common.hypothesisTest ?? settings.onWorkspace) && (await import("../binned-likelihood/test-histograms.ts"));
  const groups = [...Map.groupBy(parts, ({ group }) => group).values()];
  const results: Result[] = [];
  for (const [groupIndex, slices] of groups.entries()) {
    const context = {
      ...stage.span(groupIndex / groups.length, (groupIndex + 1) / groups.length),
      ...inferenceOptions,
    };
    const bySlice = await estimateGroup(loaded, slices, countsFitter, context, plotted);
    const fitted = { parts: slices, nominal: bySlice.map(([nominal]) => nominal) };
    const tested = await tests?.testHistograms(loaded, fitted, common, context, settings.onWorkspace);
    for (const [index, nominal] of (tested ?? fitted.nominal).entries())
      results.push(
        plotted?.has(slices[index]) ? plots!.addPartStack(nominal, slices[index], common.plots) : nominal,
        ...bySlice[index].slice(1),
      );
  }

  const pipeline = {
    plugins: recordPlugins(plugins),
    ...common,
    ...loaded.varianceOptions,
    fitter: recordChoice(choice),
    ...(split.by !== undefined && { mixture: { by: split.by } }),
    ...(split.sliceBy !== undefined && { slices: { by: split.sliceBy } }),
    ...recordEntries("variations", variations),
    ...recordEntries("nuisances", nuisances),
  };
  return {
    format: 1,
    classes,
    results,
    provenance: {
      version: VERSION,
      seed,
      pipeline,
      inputs: loaded.records,
      ...(leftOut && { features: { used: [], leftOut } }),
    },
  };
}
