import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { InputError, loadModel, saveModel } from "mixfit";
import { expect, test } from "vitest";
import { createTemporaryDirectory, runCli } from "./support/cli.ts";

const FIXTURES = join(import.meta.dirname, "fixtures");
const [FILE_1, FILE_2] = [1, 2].map((format) => readFileSync(join(FIXTURES, `model-${format}.mixfit`)));
const [BODY_1, BODY_2] = [FILE_1, FILE_2].map((file) => file.subarray(file.indexOf("\n") + 1));

const addSignature = (format, body) =>
  Buffer.concat([Buffer.from(`mixfit model ${format} ${hash("sha256", body)}\n`), body]);
const changeFormat1 = (keys) => addSignature(1, serialize({ ...deserialize(BODY_1), ...keys }));
const changeFormat2 = (text, replacement) =>
  addSignature(2, Buffer.from(BODY_2.toString("latin1").replace(text, replacement), "latin1"));

test.each([
  ["a newer V8", addSignature(1, BODY_1.with(1, 99)), /written by a newer Node\.js: its V8 serialisation format is 99/],
  ["a truncated clone", addSignature(1, BODY_1.subarray(0, 1000)), /does not hold a valid model/],
  ["an empty clone", addSignature(1, Buffer.alloc(0)), /does not hold a valid model/],
  ["null", addSignature(1, serialize(null)), /does not hold a valid model \(model: .*expected object/],
  ["no slices", changeFormat1({ slices: [] }), /\(model\.slices: /],
  ["an estimator with no choice", changeFormat1({ slices: [[{ name: "a" }]] }), /\(model\.slices\.0\.0\.choice: /],
  ["classes as text", changeFormat1({ classes: "ab" }), /\(model\.classes: /],
  ["no overlap reference", changeFormat1({ sketch: undefined }), /\(model\.overlapReference: /],
  ["a later format", addSignature(3, BODY_2), /model format 3, .* formats 1 to 2\. Upgrade mixfit/],
  ["a changed byte", FILE_2.with(-20, FILE_2.at(-20) ^ 1), /checksum does not match/],
  ["missing bytes", FILE_2.subarray(0, -8), /checksum does not match/],
  ["missing arrays", addSignature(2, BODY_2.subarray(0, -1000)), /valid model \(the array at offset \d+ /],
  ["a state version of 0", changeFormat2('"stateVersion":1', '"stateVersion":0'), /\(model\.slices\..*stateVersion: /],
  ["a missing key", changeFormat2('"preprocessing"', '"other"'), /\(model\.preprocessing: /],
])("a model file with %s is refused with the cause", (_, bytes, cause) => {
  const file = join(createTemporaryDirectory({ "bad.mixfit": bytes }), "bad.mixfit");
  expect(() => loadModel(file)).toThrow(InputError);
  expect(() => loadModel(file)).toThrow(cause);
});

test("the command reports an invalid model in one line, with exit code 2", () => {
  const directory = createTemporaryDirectory({ "bad.mixfit": addSignature(2, Buffer.from("{\n")) });
  const { status, stderr } = runCli(directory, "apply", "bad.mixfit", join(FIXTURES, "mixture.csv"));
  expect(stderr).toBe("error: bad.mixfit does not hold a valid model (its header is not valid JSON). Train again.\n");
  expect(status).toBe(2);
});

test("a model that is not plain data is refused with the path, and no file is written", async () => {
  const directory = createTemporaryDirectory();
  const model = loadModel(join(FIXTURES, "model-2.mixfit"));
  model.slices[0][0].trainedStates[0].model.predict = () => 0;
  await expect(saveModel(model, join(directory, "model.mixfit"))).rejects.toThrow(
    /model\.slices\.0\.0\.trainedStates\.0\.model\.predict is not plain data/,
  );
  expect(readdirSync(directory)).toEqual([]);
});
