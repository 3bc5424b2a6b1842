import { registry, run, type ChoiceInput, type PipelineInput } from "mixfit";
import { convertFile, getTemporaryPath, writeSampleFile, writeJsonFile, type SampleShape } from "./inputs.ts";
import { measureCommand, hasPeers } from "./processes.ts";

const BASELINE = { events: 10_000 };

function createPipeline(
  training: SampleShape,
  mixture: Partial<SampleShape> = {},
  estimator: ChoiceInput = "nn-projection",
): PipelineInput {
  return {
    training: { file: writeSampleFile("training", training), label: "class" },
    mixture: { file: writeSampleFile("mixture", { ...training, ...mixture }), by: mixture.runs ? "run" : undefined },
    estimators: { timed: estimator },
  };
}

/** Through the command, then through the library in this process, where the code is warm. */
async function measurePipeline(title: string, pipeline: PipelineInput): Promise<string[]> {
  const row = measureCommand(title, "run", writeJsonFile(pipeline));
  const start = performance.now();
  await run(pipeline);
  return [...row, ((performance.now() - start) / 1000).toPrecision(3)];
}

/** Every component and command, changing one thing at a time from 3 classes, 10 features and 10,000 + 10,000 events. */
export async function measureAllComponents(): Promise<string[][]> {
  const rows = [["Job", "Seconds", "Peak MB", "Library (s)"]];
  const addPipelineRow = async (title: string, pipeline: PipelineInput): Promise<void> =>
    void rows.push(await measurePipeline(title, pipeline));
  const formatCount = (value: number): string => value.toLocaleString("en");

  for (const events of [1000, 10_000, 100_000])
    await addPipelineRow(`${formatCount(events)} events in each sample`, createPipeline({ events }));
  for (const classes of [2, 10, 50])
    await addPipelineRow(`${classes} classes`, createPipeline({ ...BASELINE, classes }));
  for (const features of [1, 50, 200])
    await addPipelineRow(`${features} features`, createPipeline({ ...BASELINE, features }));
  for (const runs of [1, 100, 10_000])
    await addPipelineRow(
      `500,000 events in ${formatCount(runs)} groups`,
      createPipeline(BASELINE, { events: 500_000, runs }),
    );

  const listNames = (kind: "projector" | "fitter"): string[] => registry.list(kind).map(({ part }) => part.name);
  const scores = { use: "scores", columns: { C0: "x1", C1: "x2", C2: "x3" } };
  for (const name of listNames("projector"))
    await addPipelineRow(
      `projector ${name}`,
      createPipeline(BASELINE, {}, { projector: name === "scores" ? scores : name }),
    );
  await addPipelineRow("bootstrap-bayes", createPipeline(BASELINE, {}, "bootstrap-bayes"));
  for (const fitter of listNames("fitter")) {
    await addPipelineRow(`fitter ${fitter}`, createPipeline(BASELINE, {}, { projector: "logistic", fitter }));
    await addPipelineRow(
      `fitter ${fitter}, 100,000 events`,
      createPipeline({ events: 100_000 }, {}, { projector: "logistic", fitter }),
    );
  }

  const baselineFile = writeJsonFile(createPipeline(BASELINE));
  const model = getTemporaryPath("wide.mixfit");
  const addCommandRow = (title: string, ...parameters: string[]): void =>
    void rows.push([...measureCommand(title, ...parameters), ""]);
  addCommandRow("run --out", "run", baselineFile, "--out", getTemporaryPath("report"));
  addCommandRow(
    "run --out, 50 classes",
    "run",
    writeJsonFile(createPipeline({ ...BASELINE, classes: 50 })),
    "--out",
    getTemporaryPath("report"),
  );
  addCommandRow("train", "train", baselineFile, "--model", model);
  addCommandRow("apply", "apply", model, writeSampleFile("mixture", BASELINE));
  addCommandRow("features", "features", baselineFile);
  const largeFile = writeSampleFile("mixture", { events: 1e6 });
  for (const extension of ["csv", "csv.gz", ...(hasPeers() ? (["parquet", "feather", "npy"] as const) : [])] as const) {
    addCommandRow(
      `check, a million events from ${extension}`,
      "check",
      baselineFile,
      "--set",
      `mixture.file=${extension === "csv" ? largeFile : await convertFile(largeFile, extension)}`,
    );
  }
  return rows;
}
