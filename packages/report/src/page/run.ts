import { type Estimate, formatCount, type ResultDocument } from "@mixfit/core";
import type { Content } from "../drawing/markup.ts";
import { createContoursFigure } from "../figures/run/contours.ts";
import { createFractionsFigure } from "../figures/run/fractions.ts";
import { createCorrelationFigure, createErrorMatrixFigure, createPlaneFigure } from "../figures/run/heatmaps.ts";
import { createClsFigure, createLimitsFigure } from "../figures/run/limits.ts";
import { createParametersFigure } from "../figures/run/parameters.ts";
import { createProfileFigure } from "../figures/run/profile-scans.ts";
import { createRunView, type RunView } from "../figures/run/run-view.ts";
import { createSpectraFigure } from "../figures/run/spectra.ts";
import { createFeaturesFigure, createStackFigure, createTemplatesFigure } from "../figures/run/stacks.ts";
import { createBootstrapFigure, createLearningCurveFigure } from "../figures/run/training.ts";
import { createTrendFigure } from "../figures/run/trend.ts";
import { formatMixtureLabel, formatResultTitle } from "../formatting/labels.ts";
import { createCombinedTestTables, createMixtureTables, isCompact } from "../tables/mixtures.ts";
import { getSharedParameters } from "../tables/parameters.ts";
import {
  filterSuccessfulResults,
  formatMixtureName,
  selectTestedEstimates,
  sumFractions,
} from "../tables/result-view.ts";
import { renderDisclosure, renderParagraph, renderSection, renderTables } from "./elements.ts";
import { renderVariedWarnings } from "./notices.ts";
import { Page, type Report } from "./page.ts";
import { renderInputs, renderProvenance } from "./provenance.ts";
import { renderSummary } from "./summary.ts";
import { renderModelSelections, renderResultTables, renderSelectionTable } from "./tables.ts";
import { renderWorkspaceSections } from "./workspace.ts";

/** The most figures of one kind that are open on the page. */
const MAX_OPEN_FIGURES = 24;
/** The most results that get figures besides their stack. */
const MAX_DETAILED_RESULTS = 48;
const MAX_PANELS_PER_STACK_FIGURE = 24;
const MAX_TABLE_ROWS = 300;
/** A longer summary table goes to the end of the page. */
const MAX_ROWS_AT_TOP = 60;

const dedupeEstimates = (estimates: readonly Estimate[], getKey: (estimate: Estimate) => unknown): Estimate[] =>
  Array.from(Map.groupBy(estimates, (entry) => JSON.stringify(getKey(entry))).values(), ([first]) => first);

/** Builds the sections of a page of fractions. Figures are numbered in the order of the calls. */
class RunSections {
  readonly #run: RunView;
  readonly #page: Page;
  /** The nominal estimates that get figures. */
  readonly #drawn: readonly Estimate[];
  /** The estimates whose parameters have a figure already. */
  readonly #withParameterFigure = new Set<Estimate>();

  constructor(run: RunView, page: Page) {
    const withPlots = run.nominal.filter(({ details }) => details?.stack);
    [this.#run, this.#page] = [run, page];
    this.#drawn = withPlots.length > 0 ? withPlots : run.nominal.slice(0, MAX_OPEN_FIGURES);
  }

  #formatSubject(estimate: Estimate): string | undefined {
    return this.#run.nominal.length > 1 ? formatResultTitle(estimate) : undefined;
  }

  #formatEstimator({ estimator }: Estimate): string | undefined {
    return this.#run.estimators.length > 1 ? estimator : undefined;
  }

  #renderTrends(): Content {
    const run = this.#run;
    const compared = [...run.nominal, ...run.alternatives];
    const [groups, slices] = (["group", "slice"] as const).map((key) => Map.groupBy(compared, (entry) => entry[key]));
    // With both, the one that has more values runs along the axis.
    const [by, sets] =
      compared[0].slice === undefined || groups.size > slices.size
        ? (["group", slices] as const)
        : (["slice", groups] as const);
    return [...sets].slice(0, MAX_OPEN_FIGURES).map(([name, members]) => {
      const subject = name && (by === "slice" ? `group ${name}` : name);
      const byEstimator = Map.groupBy(
        members.filter(({ variation }) => variation === undefined),
        ({ estimator }) => estimator,
      );
      return [
        !run.isBlind && this.#page.addFigure(createTrendFigure(run, members, by), subject),
        !run.isTestCombined &&
          Array.from(byEstimator.values(), (estimates) =>
            this.#page.addFigure(
              createLimitsFigure(run, estimates, by),
              [this.#formatEstimator(estimates[0]), subject].filter(Boolean).join(", "),
            ),
          ),
      ];
    });
  }

  /** The figure of the parameters that `estimates` share, if they do and it is not drawn yet. */
  #renderParameters(estimates: readonly Estimate[], subject: string | undefined): Content {
    const parameters = getSharedParameters(estimates);
    if (!parameters || this.#withParameterFigure.has(estimates[0])) return undefined;
    for (const estimate of estimates) this.#withParameterFigure.add(estimate);
    const { classes, layers } = this.#run;
    const totals = sumFractions(classes, estimates);
    // The impacts on two classes are opposite.
    const targets =
      classes.length === 2
        ? [layers[Number(totals[1] < totals[0])]]
        : layers.filter(({ members }) => members.length === 1);
    const note =
      estimates.length > 1 ? " The slices share the parameters, and each impact is the largest in any slice." : "";
    return this.#page.addFigure(
      createParametersFigure(this.#run, parameters, targets, { impactTitle: "Δ fraction", note }),
      subject,
    );
  }

  #renderStacks(): Content {
    return Array.from(Map.groupBy(this.#drawn, ({ estimator }) => estimator).values(), (estimates) =>
      Array.from({ length: Math.ceil(estimates.length / MAX_PANELS_PER_STACK_FIGURE) }, (_, part) => {
        const members = estimates.slice(part * MAX_PANELS_PER_STACK_FIGURE, (part + 1) * MAX_PANELS_PER_STACK_FIGURE);
        const subject = members.length > 1 ? this.#formatEstimator(members[0]) : this.#formatSubject(members[0]);
        return this.#page.addFigure(createStackFigure(this.#run, members), subject);
      }),
    );
  }

  /** Estimators that agree on the fractions would draw the same features, so only the first does. */
  #renderFeatures([first]: readonly Estimate[]): Content {
    return first && this.#page.addFigure(createFeaturesFigure(this.#run, first), this.#formatSubject(first));
  }

  #renderTests(estimates: readonly Estimate[]): Content {
    return estimates.map((estimate) =>
      this.#page.addFigure(createClsFigure(this.#run, estimate), this.#formatSubject(estimate)),
    );
  }

  /** Of the estimates of one mixture. */
  #renderErrors(estimates: readonly Estimate[]): Content {
    const [run, page] = [this.#run, this.#page];
    const correlated = estimates.find(({ correlation }) => correlation);
    return [
      estimates.map((estimate) => page.addFigure(createProfileFigure(run, estimate), this.#formatSubject(estimate))),
      estimates.map((estimate) => this.#renderParameters([estimate], this.#formatSubject(estimate))),
      page.addFigure(
        createContoursFigure(run, estimates),
        run.mixtures.length > 1 ? formatMixtureLabel(estimates[0]) : undefined,
      ),
      correlated &&
        page.addFigure(createCorrelationFigure(run.classLabels, correlated), this.#formatSubject(correlated)),
      estimates.map((estimate) => page.addFigure(createBootstrapFigure(run, estimate), this.#formatSubject(estimate))),
    ];
  }

  #renderTraining(estimates: readonly Estimate[]): Content {
    const [run, page] = [this.#run, this.#page];
    const selectDistinct = (getDetail: (estimate: Estimate) => unknown): Estimate[] =>
      dedupeEstimates(estimates.filter(getDetail), getDetail).slice(0, MAX_OPEN_FIGURES);
    const formatSubject = (estimate: Estimate): string | undefined =>
      this.#formatSubject({ ...estimate, group: undefined });
    return [
      selectDistinct(({ details }) => details?.plane).map((entry) =>
        page.addFigure(createPlaneFigure(run, entry.details!.plane!), formatSubject(entry)),
      ),
      run.classes.length === 2 &&
        dedupeEstimates(
          selectDistinct(({ details }) => details?.stack?.shapes),
          formatSubject,
        ).map((entry) => page.addFigure(createTemplatesFigure(run, entry.details!.stack!), formatSubject(entry))),
      selectDistinct(({ details }) => details?.confusion).map((entry) =>
        page.addFigure(createErrorMatrixFigure(run.classLabels, entry), formatSubject(entry)),
      ),
      selectDistinct(({ details }) => details?.learningCurves).map((entry) =>
        page.addFigure(createLearningCurveFigure(entry), formatSubject(entry)),
      ),
    ];
  }

  renderOneMixture(): Content {
    const [run, drawn] = [this.#run, this.#drawn.slice(0, MAX_OPEN_FIGURES)];
    return [
      renderSection("Fractions", [
        drawn.length > 0 &&
          !run.isBlind &&
          this.#page.addFigure(createFractionsFigure(run, filterSuccessfulResults(run.results))),
        drawn.length > 0 && !run.isBlind && this.#page.addFigure(createSpectraFigure(run, drawn)),
        renderResultTables(run),
        renderVariedWarnings(run.results),
      ]),
      renderSection("Limits", this.#renderTests(drawn)),
      renderSection("Does the model fit?", [this.#renderStacks(), this.#renderFeatures(drawn)]),
      renderSection("The errors", drawn.length > 0 && this.#renderErrors(drawn)),
      renderSection("What training found", this.#renderTraining(run.nominal)),
    ];
  }

  renderManyMixtures(): Content {
    const [run, drawn] = [this.#run, this.#drawn];
    const { mixtures, nominal } = run;
    const tables = createMixtureTables(run, MAX_TABLE_ROWS);
    const summary = [
      mixtures.length > MAX_TABLE_ROWS &&
        renderParagraph(
          `These are the first ${MAX_TABLE_ROWS} of ${formatCount(mixtures.length, "mixture")}; result.json has them all.`,
        ),
      renderTables(tables.summary),
    ];
    const isLong = nominal.length > MAX_ROWS_AT_TOP;
    const detailed = drawn.slice(0, MAX_DETAILED_RESULTS);
    const isSliced = nominal[0].slice !== undefined;
    const describeSelection = ({ length }: readonly Estimate[], selection: string): Content =>
      length < nominal.length &&
      renderParagraph(`Of the ${formatCount(nominal.length, "result")}, these are ${selection}.`);
    return [
      renderSection("Fractions", [
        isLong ? renderParagraph("The numbers are in the tables at the end.") : summary,
        this.#renderTrends(),
      ]),
      run.isTestCombined &&
        renderSection("Limits", [
          renderTables(createCombinedTestTables(run, MAX_TABLE_ROWS)),
          this.#renderTests(selectTestedEstimates(run, nominal).slice(0, MAX_OPEN_FIGURES)),
        ]),
      renderSection(
        "Does the model fit?",
        drawn[0].details?.stack && [
          describeSelection(drawn, `the ${drawn.length} of the largest groups`),
          this.#renderStacks(),
        ],
      ),
      renderSection(
        "Nuisance parameters",
        Array.from(Map.groupBy(nominal, ({ estimator }) => estimator).values(), (estimates) =>
          this.#renderParameters(estimates, this.#formatEstimator(estimates[0])),
        ),
      ),
      renderSection("What training found", !isSliced && this.#renderTraining(nominal)),
      renderSection(`More figures of each ${isSliced ? "slice" : "group"}`, [
        detailed.length < drawn.length &&
          describeSelection(detailed, `the first ${detailed.length} that are drawn above`),
        Array.from(Map.groupBy(detailed, formatMixtureLabel).values(), (estimates) =>
          renderDisclosure(formatMixtureName(run, estimates[0]), [
            this.#renderFeatures(estimates),
            !run.isTestCombined && this.#renderTests(estimates),
            this.#renderErrors(estimates),
            isSliced && this.#renderTraining(estimates),
          ]),
        ),
      ]),
      renderSection("Tables", [
        isLong && summary,
        isCompact(run) ? renderTables([...tables.results, ...tables.details]) : renderResultTables(run),
        renderVariedWarnings(run.results),
      ]),
    ];
  }
}

/** The page and the figures of a result document. */
export function renderRunReport(document: ResultDocument): Report {
  const run = createRunView(document);
  const { classes, mixtures, nominal, provenance, selection } = run;
  const page = new Page();
  const workspace = nominal[0]?.workspace;
  const sections = workspace
    ? renderWorkspaceSections(run, nominal[0], workspace, page)
    : new RunSections(run, page)[
        mixtures.length > 1 && nominal.length > 0 ? "renderManyMixtures" : "renderOneMixture"
      ]();
  const inputs = [
    renderInputs(provenance.inputs, provenance.features),
    selection && renderSelectionTable(selection, classes),
  ];
  return page.toReport(classes.length > 0 ? "Class fractions, by mixfit" : "Workspace fit, by mixfit", [
    renderSummary(run),
    sections,
    renderSection("Model selection", renderModelSelections(run)),
    renderProvenance(provenance, inputs, provenance.pipeline),
  ]);
}
