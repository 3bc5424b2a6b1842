// Packs every package, the root included, and checks each tarball with publint and arethetypeswrong.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempDisposableSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { publint } from "publint";
import { formatMessage } from "publint/utils";

const root = join(import.meta.dirname, "..");

// The root's tarball holds the other packages and depends on them by path, which publint takes for a mistake.
// The checks in test/install show that it installs.
const ALLOWED_IN_ROOT = ["LOCAL_DEPENDENCY", "NESTED_PACKAGE_JSON_FIELD_IGNORED"];

async function runPublint(file: string, allowed: readonly string[]): Promise<string[]> {
  const tarball = new Uint8Array(readFileSync(file)).buffer;
  const { messages, pkg } = await publint({ pack: { tarball }, strict: true, level: "warning" });
  return messages
    .filter(({ code }) => !allowed.includes(code))
    .map((message) => `${message.code}: ${formatMessage(message, pkg)}`);
}

function checkTypes(file: string): string[] {
  const attw = join(root, "node_modules/.bin/attw");
  const { status, stdout, stderr } = spawnSync(attw, ["--profile", "esm-only", file], { encoding: "utf8" });
  return status === 0 ? [] : [stdout + stderr];
}

using directory = mkdtempDisposableSync(join(tmpdir(), "mixfit-packages-"));
const flags = ["--workspaces", "--include-workspace-root", "--ignore-scripts", "--pack-destination", directory.path];
execFileSync("npm", ["pack", ...flags], { cwd: root, stdio: "pipe" });

for (const name of readdirSync(directory.path)) {
  const file = join(directory.path, name);
  const problems = [...(await runPublint(file, /^mixfit-\d/.test(name) ? ALLOWED_IN_ROOT : [])), ...checkTypes(file)];
  process.stdout.write(`${[`${name} ${problems.length === 0 ? "passes" : "fails"}`, ...problems].join("\n")}\n`);
  if (problems.length > 0) process.exitCode = 1;
}
