import { readFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { VERSION } from "../version.ts";
import { quote } from "../message-formatting.ts";

/** These are released with one version number. */
const MIXFIT_PACKAGES = ["@mixfit/core", "@mixfit/cli", "mixfit"];

/** Throws if the `peerDependencies` of the module's package exclude this version of mixfit. */
export async function checkPeerVersions(module: string): Promise<void> {
  const peers = readPeerDependencies(module);
  for (const name of MIXFIT_PACKAGES.filter((packageName) => packageName in peers)) {
    const { default: semver } = await import("semver");
    const range = semver.validRange(peers[name]);
    if (range === null || semver.satisfies(VERSION, range, { includePrerelease: true })) continue;
    throw new Error(
      `it needs ${name} ${quote(peers[name])}, and this is ${VERSION}. Install versions of the plugin and of mixfit that match.`,
    );
  }
}

function readPeerDependencies(module: string): Readonly<Record<string, string>> {
  const file = findPackageJSON(module);
  if (!file?.endsWith("package.json")) return {};
  // Node.js reads a manifest with a byte-order mark, which the decoder drops.
  const manifest: { peerDependencies?: Record<string, string> } = JSON.parse(
    new TextDecoder().decode(readFileSync(file)),
  );
  return manifest.peerDependencies ?? {};
}
