import {
  type Counts,
  type Fit,
  type FitContext,
  type Notice,
  type Result,
  type ResultHeading,
  sum,
} from "@mixfit/core";
import { computeHistogramTotal, describeFailure } from "@mixfit/core/host";
import {
  allowForTemplateNoise,
  buildResult,
  MorphedFitter,
  type AtMinimum,
  combineMinima,
  computeSpread,
  rankMinima,
  type JointMeasurement,
  measureJointly,
  type NormalPrior,
  transferVariations,
  type VariedCounts,
} from "@mixfit/inference";
import { Cholesky, combineMatrices } from "@mixfit/numeric";
import { combineVariations } from "../analysis/variations/shifts.ts";
import { createSliceOptions } from "../nuisance/context.ts";
import { fitSimultaneously, shareParameters, type SliceFit } from "../nuisance/simultaneous.ts";
import type { HistogramInput, HistogramPart } from "./load.ts";
import { createNuisanceModel } from "./nuisance-model.ts";

/** The chosen fitter, with its options. */
export interface CountsFitter {
  readonly name: string;
  readonly fitCounts: (counts: Counts, context: FitContext) => Promise<Fit>;
}

/** One slice's histograms, with the nominal templates or with those of one variation. */
interface SliceProblem extends VariedCounts {
  readonly heading: ResultHeading;
  readonly context: FitContext;
  readonly withScans?: boolean;
}

const NO_EVENTS: Notice = { code: "no-events", message: "The data are 0 in every bin of this part of the table." };

const addPrior = (context: FitContext, prior: NormalPrior): FitContext => ({
  ...context,
  nuisances: { ...context.nuisances!, ...prior },
});

function createHeading(
  { split }: HistogramInput,
  { group, slice, counts }: HistogramPart,
  estimator: string,
): ResultHeading {
  return {
    estimator,
    ...(group !== undefined && { group }),
    ...(slice !== undefined && { slice: `${split.sliceBy} = ${slice}`, sliceRange: [slice, slice] }),
    events: sum(counts?.data ?? []),
  };
}

const buildSliceResult = (
  { heading, counts, context, withScans }: SliceProblem,
  work: () => Promise<Fit>,
): Promise<Result> => buildResult(heading, computeHistogramTotal(counts), context, work, { withScans });

/** The local minima of the slices' joint likelihood, the best first. The constraints count in that ranking. */
function findMinima(
  problems: readonly SliceProblem[],
  fitters: readonly MorphedFitter[],
): AtMinimum<JointMeasurement>[] {
  const minima = measureJointly(
    fitters.map(({ likelihood }) => likelihood),
    problems[0].context,
  );
  const computeTension = ({ values, slicePriors }: JointMeasurement): number =>
    sum(
      problems.map(({ context, counts }, slice) =>
        fitters[slice].computeTension(values, addPrior(context, slicePriors[slice]), computeHistogramTotal(counts)),
      ),
    );
  return rankMinima(
    minima.length > 1
      ? minima.map((minimum) => ({ ...minimum, cost: minimum.cost + computeTension(minimum) }))
      : minima,
  );
}

/** Fits slices that share their nuisance parameters. */
async function fitWithNuisances(problems: readonly SliceProblem[], { fitCounts }: CountsFitter): Promise<Result[]> {
  const [{ context }] = problems;
  const nuisances = context.nuisances!;
  const fitters = problems.map((problem) => new MorphedFitter(problem, context.fixed, fitCounts));
  let minima: AtMinimum<JointMeasurement>[];
  try {
    minima = findMinima(problems, fitters);
  } catch (error) {
    const notice = await describeFailure(error, context);
    return problems.map(({ heading }) => ({ ...heading, error: notice, warnings: [] }));
  }
  const [best] = minima;
  const widened = minima.map((minimum) => allowForTemplateNoise(minimum, nuisances));
  /** One slice at the minimum `index`. A `prior` replaces what the other slices measure there. */
  const fitAtMinimum = (slice: number, index: number, prior?: NormalPrior): Promise<Fit> => {
    const { values, slicePriors, getSliceCorrections } = minima[index];
    const sliceContext = addPrior(problems[slice].context, prior ?? widened[index] ?? slicePriors[slice]);
    return widened[index]
      ? fitters[slice].propagate(widened[index].centre, sliceContext)
      : fitters[slice].profile(values, sliceContext, prior ? [] : getSliceCorrections(slice));
  };
  /** `prior` is that of the best minimum. */
  const fitSlice = (slice: number, prior?: NormalPrior, isFinal: boolean = true): Promise<Result> => {
    const problem = problems[slice];
    const sliceContext = addPrior(problem.context, prior ?? widened[0] ?? best.slicePriors[slice]);
    return buildSliceResult(
      { ...problem, context: sliceContext, withScans: isFinal && problem.withScans },
      async () => {
        const fits = await Array.fromAsync(isFinal ? minima : [best], async ({ rise }, index) => ({
          rise,
          fit: await fitAtMinimum(slice, index, index === 0 ? prior : undefined),
        }));
        return combineMinima(fits, sliceContext);
      },
    );
  };
  if (problems.length === 1) return [await fitSlice(0)];
  const spread = computeSpread(minima);
  // Constraints act on a slice's fit, and through it on the parameters, so the slices must then be iterated.
  if (context.constrained || context.constrainedYields) {
    const fits = problems.map(({ heading }, slice): SliceFit => ({
      heading,
      fit: (prior, isFinal) => fitSlice(slice, prior, isFinal),
    }));
    const start = widened[0]?.centre ?? best.values;
    return await fitSimultaneously(fits, widened[0] ?? nuisances, { start, spread });
  }
  const [values, covariance] = widened[0]
    ? [widened[0].centre, new Cholesky(widened[0].precision).invert()]
    : [best.values, best.covariance];
  const total = combineMatrices([covariance, spread], [1, 1]);
  return await Array.fromAsync(problems.keys(), async (slice) => shareParameters(await fitSlice(slice), values, total));
}

function fitSlices(problems: readonly SliceProblem[], fitter: CountsFitter): Promise<Result[]> {
  if (problems[0].context.nuisances) return fitWithNuisances(problems, fitter);
  return Array.fromAsync(problems, (problem) =>
    buildSliceResult(problem, () => fitter.fitCounts(problem.counts, problem.context)),
  );
}

/** The results of one group: for each of its slices, the nominal result and then those of the variations. */
export async function estimateGroup(
  input: HistogramInput,
  parts: readonly HistogramPart[],
  fitter: CountsFitter,
  context: FitContext,
  plotted?: ReadonlySet<HistogramPart>,
): Promise<Result[][]> {
  const slices = parts.filter(({ counts }) => counts);
  const results = new Map(slices.map((part): [HistogramPart, Result[]] => [part, []]));
  const model =
    slices.length > 0 && (slices.length > 1 || input.parameters.length > 0)
      ? createNuisanceModel(input, slices)
      : undefined;
  const versions = slices.length > 0 ? [undefined, ...input.variations] : [];
  for (const [versionIndex, variation] of versions.entries()) {
    const problems = slices.map((part, slice): SliceProblem => {
      const nominal = { counts: part.counts!, variations: part.nuisanceTemplates };
      const heading = createHeading(input, part, fitter.name);
      const sliceContext = { ...context, ...createSliceOptions(context, model, slice) };
      if (!variation) return { ...nominal, heading, context: sliceContext, withScans: plotted?.has(part) };
      const templates = part.variedTemplates[versionIndex - 1];
      return {
        counts: { ...nominal.counts, templates },
        variations: transferVariations(nominal, templates),
        heading: { ...heading, variation: variation.name, ...(variation.alternative && { alternative: true }) },
        context: sliceContext,
      };
    });
    for (const [slice, result] of (await fitSlices(problems, fitter)).entries())
      results.get(slices[slice])!.push(result);
    await context.progress((versionIndex + 1) / versions.length);
  }
  return parts.map((part) =>
    part.counts
      ? combineVariations(results.get(part)!, input.classes)
      : [{ ...createHeading(input, part, fitter.name), error: NO_EVENTS, warnings: [] }],
  );
}
