import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseSync } from "rolldown/utils";
import { describe, expect, test } from "vitest";
import { ROOT } from "./support/cli.ts";

// These names are public. Removing one breaks users' programs, and needs an upgrade step in the changelog.

const COMMON = {
  values: `
    FitError InputError ResourceError createRandom defineEstimator defineFitter defineGenerator defineMeasure
    definePlugin defineProjector defineProtocol defineSource normalised projectAndFit sum z
  `,
  types: `
    Awaitable Axis Band Categories Choice Chunks ClassVariation ColumnInfo Combination Constraint Context Contour
    Corrected Counts Covariance Defaults Details Discovery ErrorParts Estimate EstimateContext Estimator
    EstimatorPart EventCounts Failure FeatureChoice Fit FitContext FittedParameters Fitter FitterPart Formula
    Generator GeneratorPart GoodnessOfFit HeldOut HoldOutProjector HypothesisTestResult InputRecord Interval
    JsonNumber KeyPath LabelledSample Labels Language LearningCurve Matrix Measure MeasurePart MeasuredTrial Merged
    Minimiser Mixture ModelSelection Notice NuisanceContext NuisanceParameter Objective ObjectiveFitter
    ObjectiveValue Options ParallelOptions ParameterBlock ParameterEstimate Part PartKind PartKinds PartLists Plane
    PlotDetails Plugin Populations Posteriors ProfileCorrection ProfileScan Progress ProjectedChunk ProjectedMixture
    ProjectedTraining Projection Projector ProjectorPart Protocol ProtocolData ProtocolPart Provenance Purpose
    Random Result ResultDocument ResultHeading Reweighing Sample ScanPoint ScoreDirection Selection SelectionReport
    Slot Source SourceContext SourceFile SourcePart Stack StateVersioning Table TableChunk Task Template TextColumn
    TotalUncertainty TrainContext TrainingNuisances Uncertainty VariedEvents WeightSets WorkspaceChannel
    WorkspaceParameter WorkspaceSummary
  `,
};
const LIBRARY = {
  values: `
    apply check checkStudy estimate features fit formatResults list loadModel registry run runReport saveModel study
    studyReport train withPipelineFile work writeReport
  `,
  types: `
    BinTableInput CheckReport ChoiceInput Columns ComponentDescription CountsInput EstimateOptions EventRows
    FeatureReport FitInput ForecastInput MixtureInput Model PipelineInput Registry Report Settings StudyCheckReport
    StudyInput StudyOptions StudySummary TrialRows WorkOptions WorkspaceFitInput WorkspaceInput
  `,
};
const HELPERS = {
  values: `
    LIMITS OTHER_CATEGORY Registry assignFolds chooseFoldCount computeBootstrapCovariance computeResampledCovariance
    countGroups createChunks createNamedValuesSchema createSharedArray formatCount formatList formatSuggestion
    gather gatherPosteriors getErrorMessage groupRowsByCode ignoreFitError isInputError listIndicatorCodes mapChunks
    quote sortRowsByCode splitAtFold splitIntoChunks sumClassWeights
  `,
  types: "PreparedFitter",
};
const TESTING = { values: "checkPlugin checksFor", types: "Check CheckSettings CheckedKind PartSettings SkipContext" };

const readText = (file) => readFileSync(join(ROOT, file), "utf8");
const listNames = (groups, kind) => groups.flatMap((group) => group[kind].trim().split(/\s+/)).toSorted();

describe.each([
  ["mixfit", "packages/cli/src/index.ts", [COMMON, LIBRARY]],
  ["@mixfit/core", "packages/core/src/index.ts", [COMMON, HELPERS]],
  ["@mixfit/core/testing", "packages/core/src/testing/index.ts", [TESTING]],
  ["mixfit/testing", "packages/core/src/testing/index.ts", [TESTING]],
])("%s", (specifier, file, groups) => {
  test("exports exactly the pinned values and types", async () => {
    expect(Object.keys(await import(specifier)).toSorted()).toEqual(listNames(groups, "values"));
    const entries = parseSync(file, readText(file)).module.staticExports.flatMap((statement) => statement.entries);
    expect(new Set(entries.map(({ exportName }) => exportName.name))).toEqual(
      new Set([...listNames(groups, "values"), ...listNames(groups, "types")]),
    );
  });

  test("has every value in the manual", () => {
    const manual = readText("docs/library.md") + readText("docs/plugins.md");
    expect(listNames(groups, "values").filter((name) => !new RegExp(`\`${name}[\`(]`).test(manual))).toEqual([]);
  });
});
