import { join } from "node:path";
import { sum } from "@mixfit/core";
import { run } from "mixfit";
import { expect, test } from "vitest";
import { openTable, readColumns } from "../../packages/sources/test/helpers.ts";

const DATA = join(import.meta.dirname, "../../../shared/data");
const SETTINGS = { folder: DATA, threads: 1 };
const ESTIMATORS = { linear: { use: "nn-projection", projector: "logistic" } };

function expectClosure({ fractions, errors, truth }, maxError) {
  expect(errors[0]).toBeLessThan(maxError);
  expect(Math.abs(fractions[0] - truth[0])).toBeLessThan(3 * errors[0]);
}

test("FACT's HDF5 file has the sum that h5py gives", async () => {
  const table = await openTable(join(DATA, "physics/fact/gamma.hdf5"));
  expect([table.rows, table.columns.length]).toEqual([1000, 263]);
  expect(sum((await readColumns(table, { numbers: ["width"] }))[0])).toBeCloseTo(7280.0208, 3);
});

test("a closure test on FACT's gammas and protons", async () => {
  const pipeline = {
    training: { file: "physics/fact/*.hdf5", label: "corsika_run_header_particle_id" },
    mixture: { holdout: 0.3 },
    features: ["size", "width", "length", "concentration_core", "leakage1", "num_islands", "timespread"],
    estimators: ESTIMATORS,
  };
  const [result] = (await run(pipeline, SETTINGS)).results;
  expectClosure(result, 0.1);
});

test("a closure test on the leading jet of a ROOT file with jagged branches", async () => {
  const pipeline = {
    training: { file: "formats/root/uproot-HZZ.root", label: "isMultijet" },
    mixture: { holdout: 0.3 },
    derive: {
      pt: "hypot(Jet_Px, Jet_Py)[0]",
      energy: "Jet_E[0]",
      btag: "Jet_btag[0]",
      isMultijet: "length(Jet_E) > 1",
    },
    features: ["pt", "energy", "btag"],
    estimators: ESTIMATORS,
  };
  const [result] = (await run(pipeline, SETTINGS)).results;
  expectClosure(result, 0.1);
});
