import { expect, test } from "vitest";
import { parseScriptReferences } from "../src/plan/script-references.ts";

test("every form of import is found, in TypeScript and in CommonJS", () => {
  const typeScript = `import { a } from "alpha"; import /* why */ "@scope/beta"; export * from "./c.ts";
    import { join } from "path"; const d: Promise<unknown> = import("../d.js");`;
  expect(parseScriptReferences(typeScript)).toEqual({
    paths: ["./c.ts", "../d.js"],
    packages: ["alpha", "@scope/beta"],
    canAccessFiles: false,
  });
  expect(parseScriptReferences(`module.exports = [require("alpha"), module.require("./b")]; return;`)).toEqual({
    paths: ["./b"],
    packages: ["alpha"],
    canAccessFiles: false,
  });
});

test("a path is found in a template and in a command line", () => {
  const source = "[`${import.meta.dirname}/a.py`, \"python '../b.py'\"]";
  expect(parseScriptReferences(source).paths).toEqual(["a.py", "../b.py"]);
});

test("comments and prose are not imports", () => {
  const source = `// import "node:fs" from "./a.ts"
    export const description = 'taken from "alpha", with no import(x)';`;
  expect(parseScriptReferences(source)).toEqual({ paths: [], packages: [], canAccessFiles: false });
});

test.each([
  'import { readFile } from "node:fs/promises"',
  'require("child_process")',
  "await import(name)",
  "require(`./${name}`)",
  "const { getBuiltinModule } = process",
  "{ unbalanced",
])("%s may access files", (source) => {
  expect(parseScriptReferences(source).canAccessFiles).toBe(true);
});
