import { fit } from "mixfit";
import { describe, expect, test } from "vitest";

const A = [600, 300, 100];
const B = [200, 300, 500];
const TEMPLATE_FITTERS = ["barlow-beeston", "poisson", "chi2"];

const toTemplate = (sumw, sumw2 = sumw.map(Math.abs)) => ({ sumw, sumw2 });
const toExactTemplate = (sumw) => ({ sumw, sumw2: sumw.map(() => 0) });
const getCodes = ({ warnings }) => warnings.map(({ code }) => code);

async function fitHistograms(fitter, data, templates, more = {}) {
  const [result] = (await fit({ data, templates, ...more }, { fitter })).results;
  if (result.error) throw new Error(result.error.message);
  return result;
}

describe.for(TEMPLATE_FITTERS)("%s", (fitter) => {
  test.for([
    [0, 1, -1],
    [1, 1, -1],
    [0, 4, -5],
    [2, 12, -6],
  ])("a bin of %i events with the template contents %i and %i does not bound the fit", async ([count, a, b]) => {
    const templates = [toTemplate([6000, 3000, 1000, a]), toTemplate([2000, 3000, 5000, b])];
    const { fractions, errors } = await fitHistograms(fitter, [3200, 3000, 3800, count], templates);
    expect(fractions[0]).toBeCloseTo(0.3, 2);
    expect(errors![0]).toBeCloseTo(0.013, 3);
  });

  test.for([
    [1e-5, 1e-10],
    [1e-3, 1e-3],
    [1e-9, 0],
  ])("padding of %f with the variance %f gives the result of zeros", async ([content, variance]) => {
    const fitWith = (last, lastVariance) =>
      fitHistograms(
        fitter,
        [32_000, 30_000, 38_000, 60],
        [A, B].map((row) => toTemplate([...row, last], [...row, lastVariance])),
      );
    const padded = await fitWith(content, variance);
    expect(padded).toEqual(await fitWith(0, 0));
    expect(padded.fractions[0]).toBeCloseTo(0.3, 2);
    expect(padded.errors![0]).toBeCloseTo(0.023, 2);
  });

  test("an analytic tail gives the result of zeros, and exact templates have no training error", async () => {
    const fitWith = (tail) =>
      fitHistograms(
        fitter,
        [520, 300, 180, 0],
        [A, B].map((row, k) => toExactTemplate([...row, tail / 10 ** (20 * k)])),
      );
    const result = await fitWith(1e-200);
    expect(result).toEqual(await fitWith(0));
    expect(result.fractions[0]).toBeCloseTo(0.8, 6);
    // The Fisher information of a multinomial: N Σ (A - B)² / p.
    expect(result.errors![0]).toBeCloseTo((1000 * (0.16 / 0.52 + 0.16 / 0.18)) ** -0.5, 6);
    expect(result.errorParts!.training).toEqual([0, 0]);
    expect(result.goodnessOfFit!.pValue).toBeCloseTo(1, 3);
  });

  test("data outside exact templates fail the goodness of fit", async () => {
    const result = await fitHistograms(
      fitter,
      [520, 300, 180, 5],
      [A, B].map((row) => toExactTemplate([...row, 0])),
    );
    expect(getCodes(result)).toEqual(["dropped-bins", "poor-fit"]);
  });

  test("one event in a nearly empty bin barely moves the fit", async () => {
    const templates = [toExactTemplate([0.6, 0.3, 0.1, 1e-7]), toExactTemplate([0.2, 0.3, 0.5, 1e-9])];
    expect((await fitHistograms(fitter, [520, 300, 180, 1], templates)).fractions[0]).toBeCloseTo(0.8, 2);
  });

  test("weighted data give the result of the counts that they scale", async () => {
    const [counts, templates] = [[520, 300, 180], [A, B].map((row) => toTemplate(row))];
    const [plain, weighted] = [
      await fitHistograms(fitter, counts, templates),
      await fitHistograms(
        fitter,
        counts.map((count) => count * 37.31),
        templates,
        { dataSumw2: counts.map((count) => count * 37.31 ** 2) },
      ),
    ];
    expect(weighted.fractions[0]).toBeCloseTo(0.8, 6);
    expect(weighted.errors![0]).toBeCloseTo(plain.errors![0], 4);
    expect(weighted.yieldErrors![0] / plain.yieldErrors![0]).toBeCloseTo(37.31, 1);
  });
});

test("soft confusion matches the mean posteriors of the bins", async () => {
  const data = [500, 350, 150];
  const posteriors = A.map((content, bin) => content / (content + B[bin]));
  const [mixture, first, second] = [data, A, B].map(
    (row) => row.reduce((total, content, bin) => total + content * posteriors[bin], 0) / 1000,
  );
  const templates = [A, B].map((row) => toTemplate(row));
  const soft = await fitHistograms({ use: "confusion", soft: true }, data, templates);
  expect(soft.fractions[0]).toBeCloseTo((mixture - second) / (first - second), 8);
  expect(soft.fractions[0]).not.toBeCloseTo((await fitHistograms("confusion", data, templates)).fractions[0], 3);
});
