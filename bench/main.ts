// usage: npm run bench -- [--setup] [--rounds N] [SECTION...]
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { formatSuggestion } from "@mixfit/core";
import { alignColumns } from "@mixfit/report";
import { measureBootstrapCoverage } from "./bootstrap-toys.ts";
import { measureCalibration } from "./calibration/grid.ts";
import { compareExportedWorkspaces } from "./exported-workspaces.ts";
import { measureMemory, measureStreaming } from "./memory.ts";
import { hasPeers, installPeers } from "./processes.ts";
import { COMPARISON_HEADINGS, runComparison, type Comparison } from "./comparison.ts";
import { measureStudyScaling } from "./study.ts";
import { measureAllComponents } from "./wide.ts";
import * as accuracy from "./jobs/accuracy.ts";
import * as features from "./jobs/features.ts";
import * as parzen from "./jobs/parzen.ts";
import * as fit from "./jobs/fit.ts";
import * as fitters from "./jobs/fitters.ts";
import * as projection from "./jobs/projection.ts";
import * as startUp from "./jobs/start-up.ts";
import * as training from "./jobs/training.ts";
import * as workspace from "./jobs/workspace.ts";

const COMPARISONS: Record<string, () => Comparison[] | Promise<Comparison[]>> = {
  training: training.createComparisons,
  projection: projection.createComparisons,
  fit: fit.createComparisons,
  fitters: fitters.createComparisons,
  accuracy: accuracy.createComparisons,
  features: features.createComparisons,
  parzen: parzen.createComparisons,
  workspace: workspace.createComparisons,
  "start-up": startUp.createComparisons,
};

/** Separate tables, which take longer and run only when named. */
const TABLES: Record<string, () => Promise<string[][]>> = {
  memory: measureMemory,
  streaming: measureStreaming,
  study: measureStudyScaling,
  wide: measureAllComponents,
  calibration: measureCalibration,
  "exported-workspaces": compareExportedWorkspaces,
  screening: features.measureScreening,
  "parzen-scaling": parzen.measureScaling,
  "workspace-scaling": workspace.measureScaling,
  "bootstrap-coverage": measureBootstrapCoverage,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { setup: { type: "boolean" }, rounds: { type: "string", default: "3" } },
});
const sections = positionals.length > 0 ? positionals : Object.keys(COMPARISONS);
const unknown = sections.find((name) => !(name in COMPARISONS || name in TABLES));
if (unknown !== undefined) {
  console.error(`No such section. ${formatSuggestion(unknown, Object.keys({ ...COMPARISONS, ...TABLES }))}`);
  process.exit(2);
}

if (values.setup) installPeers();
if (!hasPeers()) console.error("No peers: pass --setup to install them with micromamba, or set MIXFIT_PEER_PYTHON.");
console.log(`${cpus()[0].model}, ${availableParallelism()} cores, Node.js ${process.versions.node}\n`);

const rows = [];
for (const name of sections.filter((section) => section in COMPARISONS)) {
  for (const comparison of await COMPARISONS[name]()) {
    rows.push(runComparison(comparison, Number(values.rounds)));
    console.error(rows.at(-1)!.join("  "));
  }
}
if (rows.length > 0) console.log(`${alignColumns([COMPARISON_HEADINGS, ...rows], 2).join("\n")}\n`);
for (const name of sections.filter((section) => section in TABLES))
  console.log(`${alignColumns(await TABLES[name]()).join("\n")}\n`);
