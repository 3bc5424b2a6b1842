import { type Estimate, sum, type WorkspaceSummary } from "@mixfit/core";
import type { Content } from "../drawing/markup.ts";
import { FILL_COLOURS } from "../drawing/style.ts";
import { createChannelsFigure } from "../figures/run/channels.ts";
import { createClsFigure } from "../figures/run/limits.ts";
import { createParametersFigure } from "../figures/run/parameters.ts";
import { createProfileFigure } from "../figures/run/profile-scans.ts";
import { getLabel, type RunView } from "../figures/run/run-view.ts";
import { formatSignificant } from "../formatting/numbers.ts";
import { createTestTable } from "../tables/hypothesis-test.ts";
import { createParameterTable, MAX_RANKED_PARAMETERS, type Parameter } from "../tables/parameters.ts";
import { renderColumns, renderDisclosure, renderSection, renderTables } from "./elements.ts";
import type { Page } from "./page.ts";

const MAX_TABLE_ROWS = 1000;

function renderChannelTable({ measurement, channels }: WorkspaceSummary): Content {
  const shown = channels.slice(0, MAX_TABLE_ROWS);
  return (
    shown.length > 0 &&
    renderColumns(`${measurement}: events in each channel`, [
      ["channel", shown.map(({ name }) => name)],
      ["bins", shown.map(({ observed }) => String(observed.length))],
      ["observed", shown.map(({ observed }) => String(Number(sum(observed).toPrecision(10))))],
      ["expected after the fit", shown.map(({ expected }) => formatSignificant(sum(expected), 4))],
    ])
  );
}

/** The sections of a HistFactory workspace's page. */
export function renderWorkspaceSections(
  run: RunView,
  estimate: Estimate,
  workspace: WorkspaceSummary,
  page: Page,
): Content {
  const { measurement, poi, channels } = workspace;
  const { hypothesisTest } = estimate;
  const parameters = ((estimate.parameters ?? []) as readonly Parameter[]).filter(
    ({ name, state }) => name !== poi?.name && state !== "fixed",
  );
  const targets = poi && parameters.some(({ impacts }) => impacts.length > 0) ? [poi.name] : [];
  const labels = targets.map((name) => getLabel(run.plots, name));
  const layers = labels.map((name) => ({ name, colour: FILL_COLOURS[0], members: [0] }));
  const table = renderTables(
    [createParameterTable(parameters, targets, { maxCount: MAX_TABLE_ROWS })],
    `${measurement}: `,
  );
  return [
    renderSection("The parameter of interest", [
      page.addFigure(createProfileFigure(run, estimate)),
      page.addFigure(createClsFigure(run, estimate)),
      hypothesisTest && renderTables([createTestTable(hypothesisTest, run.testedQuantity)], `${measurement}: `),
    ]),
    renderSection("Does the model fit?", [
      page.addFigure(createChannelsFigure(channels, run.plots)),
      renderChannelTable(workspace),
    ]),
    parameters.length > 0 &&
      renderSection("Nuisance parameters", [
        page.addFigure(createParametersFigure(run, parameters, layers, { impactTitle: `Δ${labels[0]}` })),
        parameters.length > MAX_RANKED_PARAMETERS
          ? renderDisclosure(`Table of the ${parameters.length} fitted parameters`, table)
          : table,
      ]),
  ];
}
