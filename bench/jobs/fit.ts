import { fit } from "@mixfit/cli";
import { type Counts, createRandom, type Template } from "@mixfit/core";
import { writeJsonFile } from "../inputs.ts";
import { type CommandResult, createPeerCommand, runCommand } from "../processes.ts";
import type { Comparison } from "../comparison.ts";

/** V8 goes on compiling for some thousands of calls. */
const WARM_UP_FITS = 4000;
const TIMED_FITS = 1000;

/** Three overlapping peaks, with 100 events a bin in the mixture and 200 in each template. */
function generateHistograms(bins: number, weighted: boolean): Counts {
  const { normal, pick, uniform } = createRandom(1, "histograms");
  const drawBin = (label: number): number => Math.floor(bins * ((1.25 + 0.25 * label + 0.15 * normal()) % 1));
  const data = Array.from({ length: bins }, () => 0);
  for (let event = 0; event < 100 * bins; event++) data[drawBin(pick([0.5, 0.3, 0.2]))]++;
  const templates = ["a", "b", "c"].map((name, label): Template => {
    const [sumw, sumw2] = [data.map(() => 0), data.map(() => 0)];
    for (let event = 0; event < 200 * bins; event++) {
      const [bin, weight] = [drawBin(label), weighted ? 0.5 + uniform() : 1];
      sumw[bin] += weight;
      sumw2[bin] += weight ** 2;
    }
    return { name, sumw, sumw2 };
  });
  return { data, templates };
}

/** The whole library call, from checking the input to the result document. */
async function timeLibraryFit(counts: Counts): Promise<number> {
  for (let round = 0; round < WARM_UP_FITS; round++) await fit(counts);
  const start = process.cpuUsage();
  for (let round = 0; round < TIMED_FITS; round++) await fit(counts);
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6 / TIMED_FITS;
}

/** mixfit has no fit without profile intervals, so the same call stands against both of iminuit's. */
function createComparison(bins: number, weighted: boolean, errors: "hesse" | "minos"): Comparison {
  const runPeer = (): CommandResult =>
    runCommand(createPeerCommand("template.py", writeJsonFile(generateHistograms(bins, weighted)), errors));
  return {
    job: `One fit of 3 ${weighted ? "weighted " : ""}templates in ${bins.toLocaleString("en")} bins, with intervals`,
    peer: `iminuit's Template, HESSE${errors === "minos" ? " and MINOS" : " alone"}`,
    targetRatio: 10,
    timeMixfit: () => Number(runCommand([process.execPath, import.meta.filename, `${bins}`, `${weighted}`]).stdout),
    timePeer: () => Number(runPeer().stdout),
  };
}

export const createComparisons = (): Comparison[] =>
  (["hesse", "minos"] as const).flatMap((errors) =>
    [100, 1000].flatMap((bins) => [false, true].map((weighted) => createComparison(bins, weighted, errors))),
  );

if (import.meta.main)
  console.log(await timeLibraryFit(generateHistograms(Number(process.argv[2]), process.argv[3] === "true")));
