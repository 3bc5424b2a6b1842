import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parquetReadObjects } from "hyparquet";
import { parquetWriteBuffer } from "hyparquet-writer";
import { run } from "mixfit";
import { expect, test } from "vitest";
import { BIN, createTemporaryDirectory, formatCsv, generateTwoClassRows, runCli } from "./support/cli.ts";

const TRAINING = generateTwoClassRows(300, 0.5, 1).toSorted((a, b) => a[2].localeCompare(b[2]));
const MIXTURE = generateTwoClassRows(200, 0.3, 2).map(([x, y]) => [x, y]);
const PIPELINE = {
  training: { file: "training.csv", label: "class" },
  mixture: { file: "mixture.csv" },
  estimators: { linear: { use: "nn-projection", projector: "logistic" } },
};
const FILES = {
  "pipeline.yaml": JSON.stringify(PIPELINE),
  "training.csv": formatCsv([["x", "y", "class"], ...TRAINING]),
  "mixture.csv": formatCsv([["x", "y"], ...MIXTURE]),
};

function encodeParquet(rows) {
  const columnData = ["x", "y"].map((name, index) => ({
    name,
    type: "DOUBLE",
    data: rows.map((row) => Number(row[index])),
  }));
  return Buffer.from(parquetWriteBuffer({ columnData }));
}

async function getFractions(keys = {}, files = {}) {
  const folder = createTemporaryDirectory({ ...FILES, ...files });
  return (await run({ ...PIPELINE, ...keys }, { folder, threads: 1 })).results[0].fractions;
}

const DATASET = {
  "data/_SUCCESS": "",
  "data/class=iron/.part-0.parquet.crc": "crc",
  "data/class=iron/part-0.parquet": encodeParquet(TRAINING.filter((row) => row[2] === "iron")),
  "data/class=pr%6Fton/000000_0": encodeParquet(TRAINING.filter((row) => row[2] === "proton")),
};

test("a partitioned directory gives the result of one file", async () => {
  expect(await getFractions({ training: { file: "data", label: "class" } }, DATASET)).toEqual(await getFractions());
});

test.each([
  ["data/notes.csv", /notes.csv is not a Parquet file/],
  ["data/_delta_log/0.json", /Delta Lake/],
])("a directory with %s is refused", async (name, message) => {
  await expect(
    getFractions({ training: { file: "data", label: "class" } }, { ...DATASET, [name]: "x\n1\n" }),
  ).rejects.toThrow(message);
});

test.each([
  ["events.dat", "SIMPLE  =                    T", "a FITS file"],
  ["events.pkl", Buffer.from([0x80, 5, 0x95]), "a Python pickle"],
  ["events.rds", Buffer.from([0x1f, 0x8b, 8, 0]), "an R data file"],
  ["events.json", '[{"x": 1, "y": 2}]', "a JSON document"],
])("%s is refused by the name of its format", async (file, content, description) => {
  await expect(getFractions({ mixture: { file } }, { [file]: content })).rejects.toThrow(`${file} is ${description}`);
});

test("expressions on jagged lists give the result of flat columns, with sentinels missing", async () => {
  const formatRecords = (rows) =>
    rows
      .map(([x, y, label], row) =>
        JSON.stringify({
          a: [Number(x), ...Array(row % 3).fill(-999)],
          b: [-999, Number(y)].slice(row % 2),
          class: label,
        }),
      )
      .join("\n");
  const keys = {
    training: { file: "training.jsonl", label: "class", missing: [-999] },
    mixture: { file: "mixture.json", missing: [-999] },
    derive: { x: "a[0]", y: "sum(b)" },
    cuts: ["length(a) > 0 and missing(a[3])"],
  };
  const files = { "training.jsonl": formatRecords(TRAINING), "mixture.json": formatRecords(MIXTURE) };
  expect(await getFractions(keys, files)).toEqual(await getFractions());
  await expect(getFractions({ ...keys, derive: { x: "sum(a * b)" } }, files)).rejects.toThrow("different lengths");
  await expect(getFractions({ derive: { z: "x[0]" } })).rejects.toThrow("cannot be indexed");
});

test("standard input and a pipe give the result of the files, and leave no copy", async () => {
  const directory = createTemporaryDirectory(FILES);
  const script = `"$0" run pipeline.yaml --json --threads 1 --set 'mixture.file="-"' --set training.file=/dev/fd/3 3< <(cat training.csv)`;
  const env = { ...process.env, TMPDIR: directory };
  const { stdout } = spawnSync("bash", ["-c", script, BIN], {
    cwd: directory,
    env,
    input: encodeParquet(MIXTURE),
    encoding: "utf8",
  });
  expect(JSON.parse(stdout).results[0].fractions).toEqual(await getFractions());
  expect(readdirSync(directory).filter((name) => name.startsWith("mixfit-input"))).toEqual([]);
});

test("--per-event writes the format that its extension names", async () => {
  const directory = createTemporaryDirectory(FILES);
  const writeEvents = (name) => runCli(directory, "run", "pipeline.yaml", "--threads", "1", "--per-event", name);
  const [gzip, parquet] = ["events.csv.gz", "events.parquet"].map((name) => {
    expect(writeEvents(name).status).toBe(0);
    return readFileSync(join(directory, name));
  });
  const [header, ...lines] = String(gunzipSync(gzip)).trim().split("\n");
  const records = await parquetReadObjects({ file: new Uint8Array(parquet).buffer });
  expect([Object.keys(records[0]).join(), records.length]).toEqual([header, MIXTURE.length]);
  expect(records.map((record) => Object.values(record).map(Number))).toEqual(
    lines.map((line) => line.split(",").map((cell) => expect.closeTo(Number(cell), 6))),
  );
  expect(writeEvents("events.root")).toMatchObject({ status: 2, stderr: expect.stringContaining(".parquet") });
});
