import { spawnSync } from "node:child_process";
import { cpSync, existsSync, globSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { BIN, createTemporaryDirectory, runCli, ROOT } from "../support/cli.ts";

const PAGES = globSync(["*.md", "docs/*.md"], { cwd: ROOT });
const readPage = (page) => readFileSync(join(ROOT, page), "utf8");
const parseCodeBlocks = (page) =>
  [...readPage(page).matchAll(/^```(\w+) ?(.*)\n([^]*?)^```$/gm)].map(([, language, mark, text]) => ({
    language,
    mark,
    text,
  }));

/** A directory in which mixfit is installed, with a copy of the examples. */
function createProject() {
  const directory = createTemporaryDirectory({ "package.json": '{ "type": "module" }' });
  mkdirSync(join(directory, "node_modules"));
  symlinkSync(ROOT, join(directory, "node_modules/mixfit"));
  symlinkSync(join(ROOT, "node_modules/@mixfit"), join(directory, "node_modules/@mixfit"));
  cpSync(join(ROOT, "examples"), join(directory, "examples"), { recursive: true });
  return directory;
}

test.each(PAGES.filter((page) => parseCodeBlocks(page).some(({ mark }) => mark === "run")))(
  "the commands of %s work",
  (page) => {
    const directory = createProject();
    const env = { ...process.env, PATH: `${dirname(BIN)}:${process.env.PATH}` };
    for (const { mark, text } of parseCodeBlocks(page)) {
      if (mark.startsWith("file=")) writeFileSync(join(directory, mark.slice("file=".length)), text);
      if (mark !== "run") continue;
      const { status, stderr } = spawnSync("bash", ["-euo", "pipefail", "-c", text], {
        cwd: directory,
        env,
        encoding: "utf8",
      });
      expect(status === 0 ? "" : `${text}${stderr}`).toBe("");
    }
  },
);

test.each(PAGES)("the YAML of %s parses, and its links resolve", (page) => {
  for (const { text } of parseCodeBlocks(page).filter(({ language }) => language === "yaml"))
    expect(parse(text)).toBeTypeOf("object");
  const links = [...readPage(page).matchAll(/\]\((?!https?:|#)([^)#\s]+)[^)]*\)/g)].map(([, target]) => target);
  expect(links.filter((target) => !existsSync(join(ROOT, dirname(page), target)))).toEqual([]);
});

// Other tests run these, which are slow or need more than the checkout, and check their answers.
const EXAMPLES = globSync("examples/**/*.yaml", {
  cwd: ROOT,
  exclude: [
    "examples/paper/original.yaml",
    "examples/showers/spectrum.yaml",
    "examples/study/ordinal.yaml",
    "examples/plugin-sklearn/pipeline.yaml",
  ],
});

test.each(EXAMPLES)("%s runs", (example) => {
  const command = "data" in parse(readPage(example)) ? "study" : "run";
  const { status, stderr } = runCli(createProject(), command, example, "--out", "out", "--quiet");
  expect(status === 0 ? "" : stderr).toBe("");
});
