// Writes the package in the working directory as a few files, with the libraries named in the arguments inside. Every
// command and thread loads these packages, and as some 200 modules they would take longer to load than a small fit runs.
import { globSync, readFileSync, rmSync } from "node:fs";
import { isAbsolute, posix, relative, sep } from "node:path";
import type { Plugin } from "rolldown";
import { bundle } from "./bundle.ts";

/** A file that passes its own URL to threads must stay importable under that URL. */
const SELF_REFERENCE = /(?:module:|_MODULE =) import\.meta\.url/;

const getModuleName = (file: string): string => relative("src", file).replaceAll(sep, "/").replace(/\.ts$/, "");

/** Gives `import.meta.url` the value that it would have if each source file were compiled to a file of its own. */
const preserveModuleUrls: Plugin = {
  name: "preserve-module-urls",
  transform: (code, id) =>
    id.includes("node_modules") ? null : code.replaceAll("import.meta.url", `__moduleUrl("${getModuleName(id)}")`),
  renderChunk: (code, { fileName }) =>
    code.replaceAll(
      /__moduleUrl\("([^"]+)"\)/g,
      (_, name: string) => `new URL("./${posix.relative(posix.dirname(fileName), name)}.js", import.meta.url).href`,
    ),
};

/** yargs measures only our help, which is ASCII, and string-width spends 40 ms on its table of emoji. */
const replaceStringWidth: Plugin = {
  name: "replace-string-width",
  resolveId: (specifier) => (specifier === "string-width" ? "\0string-width" : null),
  load: (id) => (id === "\0string-width" ? "export default (text) => text.length;" : null),
};

const inlined = process.argv.slice(2);
const { exports } = JSON.parse(readFileSync("package.json", "utf8")) as {
  exports: Record<string, { "@mixfit/source": string }>;
};
const entries = [
  ...Object.values(exports).map((conditions) => conditions["@mixfit/source"]),
  ...globSync("src/{main,restart,worker}.ts"),
  ...globSync("src/**/*.ts").filter((file) => SELF_REFERENCE.test(readFileSync(file, "utf8"))),
];

for (const file of globSync("dist/**/*.js")) rmSync(file);
await bundle({
  input: Object.fromEntries(entries.map((file) => [getModuleName(file), file])),
  external: (specifier, importer) =>
    importer !== undefined &&
    !importer.includes("node_modules") &&
    !specifier.startsWith(".") &&
    !isAbsolute(specifier) &&
    !inlined.some((name) => `${specifier}/`.startsWith(`${name}/`)),
  plugins: [preserveModuleUrls, replaceStringWidth],
  output: {
    dir: "dist",
    chunkFileNames: "[name]-chunk.js",

    comments: false,
  },
});
