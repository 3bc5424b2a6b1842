/// <reference types="node" />
import { existsSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build, type BuildOptions } from "rolldown";
import { parseSync } from "rolldown/utils";

const PACKAGE_DIRECTORY = /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;
const NOTICE = /copyright|©|@licen[sc]e|\blicen[sc]ed\b|SPDX-License/i;

/** The copyright and licence comments in third-party modules. A library's vendored code has its notice only there. */
function extractNotices(moduleIds: readonly string[]): string[] {
  const notices = moduleIds
    .filter((id) => PACKAGE_DIRECTORY.test(id) && existsSync(id))
    .flatMap((id) => {
      const source = readFileSync(id, "utf8");
      return NOTICE.test(source) ? parseSync(id, source).comments : [];
    })
    .map(({ value }) => value.replaceAll(/^[ \t]*[*!]* ?/gm, "").trim())
    .filter((text) => NOTICE.test(text));
  return [...new Set(notices)];
}

/** Replaces the comments that bundling and minifying drop. */
function createBanner({ moduleIds }: { moduleIds: readonly string[] }): string {
  if (!moduleIds.some((id) => PACKAGE_DIRECTORY.test(id))) return "";
  const paragraphs = [
    "Contains third-party code, whose licences are in dist/LICENSES.txt.",
    ...extractNotices(moduleIds),
  ];
  return `/*! ${paragraphs.join("\n\n").replaceAll("*/", "* /")}\n*/`;
}

function readLicence(packageDirectory: string): string {
  const [name] = globSync("{LICENSE,license}*", { cwd: packageDirectory });
  return `${packageDirectory.replace(/^.*node_modules./, "")}\n\n${readFileSync(join(packageDirectory, name), "utf8")}`;
}

/** Bundles into a package's `dist`, with the licence and the notices of each library that goes in. */
export async function bundle(options: BuildOptions): Promise<void> {
  const { output } = await build({
    platform: "node",
    ...options,
    output: { ...options.output, postBanner: createBanner },
  });
  const moduleIds = output.flatMap((file) => (file.type === "chunk" ? file.moduleIds : []));
  const packageDirectories = new Set(moduleIds.flatMap((id) => PACKAGE_DIRECTORY.exec(id) ?? []));
  const licences = [...packageDirectories].toSorted().map(readLicence);
  writeFileSync("dist/LICENSES.txt", [...licences, ...extractNotices(moduleIds)].join("\n\n"));
}
