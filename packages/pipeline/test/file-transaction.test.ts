import { mkdirSync, mkdtempDisposableSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FileTransaction } from "../src/output/atomic.ts";

const readFiles = (directory) =>
  Object.fromEntries(
    readdirSync(directory, { withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ name }) => [name, readFileSync(join(directory, name), "utf8")]),
  );

async function stageChanges(directory) {
  for (const name of ["replaced", "removed"]) writeFileSync(join(directory, name), "old");
  const transaction = new FileTransaction();
  transaction.remove(join(directory, "removed"));
  for (const name of ["replaced", "created", "last"]) await transaction.write(join(directory, name), "new");
  return transaction;
}

test("a commit applies every change", async () => {
  using directory = mkdtempDisposableSync(join(tmpdir(), "mixfit-test-"));
  (await stageChanges(directory.path)).commit();
  expect(readFiles(directory.path)).toEqual({ replaced: "new", created: "new", last: "new" });
});

test("a rename that fails rolls back the earlier ones, and names its target", async () => {
  using directory = mkdtempDisposableSync(join(tmpdir(), "mixfit-test-"));
  {
    using transaction = await stageChanges(directory.path);
    mkdirSync(join(directory.path, "last"));
    expect(() => transaction.commit()).toThrow(`Cannot write ${join(directory.path, "last")} (E`);
  }
  expect(readFiles(directory.path)).toEqual({ replaced: "old", removed: "old" });
});
