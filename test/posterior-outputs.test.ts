import type { ResultDocument } from "@mixfit/core";
import { expect, test } from "vitest";
import { formatDrawsCsv } from "../packages/report/src/csv/draws.ts";
import { createRunView } from "../packages/report/src/figures/run/run-view.ts";
import { createSpectraFigure } from "../packages/report/src/figures/run/spectra.ts";

function createDocument(classes, label, details?) {
  const result = {
    estimator: "e",
    group: "=1,2",
    events: 9,
    fractions: classes.map(() => 1 / classes.length),
    warnings: [],
    details,
  };
  return {
    format: 1,
    classes,
    results: [result],
    provenance: { pipeline: { training: { label } }, inputs: [] },
  } as never as ResultDocument;
}

test("draws.csv has a row for each draw, and keeps names as text", () => {
  const table = {
    columns: ["a", "b"],
    rows: [
      [0.25, 0.75],
      [0.5, 0.5],
    ],
  };
  expect(formatDrawsCsv(createDocument(["a", "b"], "class", { posterior: { chains: 2, table } }))).toBe(
    `estimator,group,chain,draw,a,b\ne,"'=1,2",1,1,0.25,0.75\ne,"'=1,2",2,1,0.5,0.5\n`,
  );
  expect(formatDrawsCsv(createDocument(["a", "b"], "class"))).toBeUndefined();
});

test.for([
  [["group", "bin"], ["1", "2", "3"], 2],
  [["group", "bin"], ["low", "middle", "high"], 2],
  ["class", ["1", "2", "3"], undefined],
] as const)("the label %j with the bins %j gives %s spectra", ([label, bins, panelCount]) => {
  const view = createRunView(
    createDocument(
      ["p", "Fe"].flatMap((group) => bins.map((bin) => `${group} / ${bin}`)),
      label,
    ),
  );
  const figure = createSpectraFigure(view, view.nominal);
  expect(figure?.panels.length).toBe(panelCount);
  expect(JSON.stringify(figure ?? "")).not.toContain("NaN");
});
