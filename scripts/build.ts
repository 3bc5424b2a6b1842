// Builds every package, after installing the tools where a fresh clone lacks them.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";

const root = join(import.meta.dirname, "..");

function runCommand(command: string): void {
  const env = { ...process.env, NX_DAEMON: "false", NX_NO_CLOUD: "true" };
  const { status, stdout, stderr } = spawnSync(command, { cwd: root, env, shell: true, encoding: "utf8" });
  if (status === 0) return;
  process.stderr.write(`${command} failed:\n${stdout}${stderr}`);
  process.exit(status ?? 1);
}

if (!existsSync(join(root, "node_modules/nx"))) {
  process.stderr.write("Installing dependencies\n");
  runCommand("npm ci --ignore-scripts --include=dev --global=false");
}
runCommand("npm exec --no --global=false -- nx run-many --target=build --output-style=static");

// For `npm install -g GIT_URL`, npm builds in a temporary clone and leaves the global entry as a link to it,
// so the package would be unpacked into a directory that is about to be deleted. This works only because
// `bundleDependencies` is not empty, which makes npm unpack the package before its dependencies.
const { npm_config_global: isGlobal, npm_config_global_prefix: prefix } = process.env;
if (isGlobal === "true" && prefix && basename(root).startsWith("git-clone")) {
  const entry = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules/mixfit");
  if (existsSync(entry) && realpathSync(entry) === root) {
    unlinkSync(entry);
    mkdirSync(entry);
  }
}
