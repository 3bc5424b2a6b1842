import { globSync, readFileSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { PART_KINDS } from "@mixfit/core/host";
import { registry } from "mixfit";
import { parseSync, Visitor } from "rolldown/utils";
import { expect, test } from "vitest";

const root = join(import.meta.dirname, "..");
const readText = (file) => readFileSync(join(root, file), "utf8");
const packages = globSync("packages/*/package.json", { cwd: root }).map((file) => basename(dirname(file)));
const readManifest = (name) => JSON.parse(readText(`packages/${name}/package.json`));

const BUNDLED_AT_BUILD = ["jsroot", "#jsroot"];

const MAY_IMPORT = {
  core: [],
  kernels: [],
  numeric: [],
  inference: ["core", "numeric"],
  pipeline: ["core", "numeric", "inference"],
  "estimator-nn-projection": ["core", "kernels", "numeric"],
  "estimator-bootstrap-bayes": ["core", "kernels", "numeric"],
  fitters: ["core", "numeric", "inference"],
  sources: ["core"],
  study: ["core", "numeric", "inference", "pipeline"],
  report: ["core", "pipeline", "study"],
  cli: packages,
};

const COMPONENT_PACKAGES = ["estimator-nn-projection", "estimator-bootstrap-bayes", "fitters", "sources"];

/** The import specifiers (static, dynamic and of types) and the string values of a source file. */
function parseSource(file) {
  const { program, errors } = parseSync(file, readText(file));
  if (errors.length > 0) throw new Error(`${file}: ${errors[0].message}`);
  const [specifiers, strings] = [[], []];
  const addSpecifier = ({ source }) => typeof source?.value === "string" && specifiers.push(source.value);
  new Visitor({
    ImportDeclaration: addSpecifier,
    ImportExpression: addSpecifier,
    TSImportType: addSpecifier,
    ExportAllDeclaration: addSpecifier,
    ExportNamedDeclaration: addSpecifier,
    Literal: ({ value }) => typeof value === "string" && strings.push(value),
    TemplateElement: ({ value }) => strings.push(value.cooked),
  }).visit(program);
  return { file, specifiers, strings };
}

const sources = Object.fromEntries(
  packages.map((name) => [name, globSync(`packages/${name}/src/**/*.ts`, { cwd: root }).map(parseSource)]),
);

const listImports = (name) =>
  sources[name].flatMap(({ file, specifiers }) => specifiers.map((specifier) => ({ file, specifier })));

/** Each import as an edge between siblings: the files or directories just below the two paths' common ancestor. */
function buildSiblingGraph(imports) {
  const graph = new Map();
  for (const { file, specifier } of imports.filter(({ specifier }) => specifier.startsWith("."))) {
    const paths = [file, join(dirname(file), specifier)].map((path) => path.split(sep));
    const depth = paths[0].findIndex((segment, index) => segment !== paths[1][index]);
    const [from, to] = paths.map((path) => path.slice(0, depth + 1).join("/"));
    graph.getOrInsert(from, new Set()).add(to);
  }
  return graph;
}

/** A shortest cycle through each directory that is on one. */
function findDirectoryCycles(imports) {
  const graph = buildSiblingGraph(imports);
  return [...graph.keys()]
    .filter((node) => !node.endsWith(".ts"))
    .flatMap((start) => {
      const paths = new Map([[start, start]]);
      for (const [node, path] of paths) {
        if (graph.get(node)?.has(start)) return `${path} > ${basename(start)}`;
        for (const next of graph.get(node) ?? []) paths.getOrInsert(next, `${path} > ${basename(next)}`);
      }
      return [];
    });
}

test.each(packages)("%s imports only lower packages, by name, and declares its dependencies", (name) => {
  const { dependencies = {} } = readManifest(name);
  const violations = listImports(name).filter(({ file, specifier }) => {
    if (specifier.startsWith("node:")) return false;
    if (specifier.startsWith("."))
      return !resolve(root, dirname(file), specifier).startsWith(join(root, "packages", name, "/"));
    const [dependency] = /^(@[^/]+\/)?[^/]+/.exec(specifier);
    const isUpward = dependency.startsWith("@mixfit/") && !MAY_IMPORT[name].includes(basename(dependency));
    return isUpward || !(dependency in dependencies || BUNDLED_AT_BUILD.includes(dependency));
  });
  expect(listImports(name)).not.toEqual([]);
  expect(violations).toEqual([]);
});

test.each(packages)("the directories of %s import one way, types included", (name) => {
  expect(findDirectoryCycles(listImports(name))).toEqual([]);
});

test("a cycle between directories is found where no two files form one", () => {
  const imports = [
    { file: "src/a/deep/one.ts", specifier: "../../shared.ts" },
    { file: "src/shared.ts", specifier: "./a/two.ts" },
    { file: "src/b/three.ts", specifier: "../a/two.ts" },
  ];
  expect(findDirectoryCycles(imports)).toEqual(["src/a > shared.ts > a"]);
});

test.each(COMPONENT_PACKAGES)("%s imports no more of core than a plugin may", (name) => {
  expect(listImports(name).filter(({ specifier }) => specifier.startsWith("@mixfit/core/"))).toEqual([]);
});

test("core names no built-in component", () => {
  // "text" is also a type of column and of value, and "fixed" a state of a parameter.
  const names = PART_KINDS.flatMap((kind) => registry.list(kind).map(({ part }) => part.name)).filter(
    (name) => name !== "text" && name !== "fixed",
  );
  const isName = (text) => names.some((name) => text === name || text.includes(`"${name}"`));
  expect(names).toContain("mlp");
  const findings = sources.core.flatMap(({ file, strings }) => strings.filter(isName).map((text) => ({ file, text })));
  expect(findings).toEqual([]);
});

// An install from the root's tarball or git URL reads only the root's dependencies.
test("the root lists every package, and just their runtime dependencies", () => {
  const externalDependencies = packages.flatMap((name) => Object.entries(readManifest(name).dependencies ?? {}));
  const workspaceDependencies = packages.map((name) => [`@mixfit/${name}`, `file:packages/${name}`]);
  const { dependencies, version } = JSON.parse(readText("package.json"));
  expect(dependencies).toEqual(Object.fromEntries([...externalDependencies, ...workspaceDependencies]));
  expect(new Set(packages.map((name) => readManifest(name).version))).toEqual(new Set([version]));
});

test("the lockfile names no registry", () => {
  expect(readText("package-lock.json")).not.toMatch(/"resolved": "http/);
});

test.each(packages)("%s has the licence, which npm packs with it", (name) => {
  expect(readText(`packages/${name}/LICENSE`)).toBe(readText("LICENSE"));
});
