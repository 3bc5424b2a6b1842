import { lstatSync, mkdirSync, readdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { basename, dirname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { InputError, quote, type Registry } from "@mixfit/core";
import { VERSION } from "@mixfit/core/host";
import { formatJson, prepareOutput } from "../files/output.ts";

const TEMPLATES = fileURLToPath(new URL("../../templates/plugin", import.meta.url));
const PACKAGE_NAME = /^(@[a-z\d][a-z\d._-]{0,99}\/)?[a-z][a-z\d._-]{0,99}$/;

/** Writes a plugin's package in a new directory under `parent`. Returns the lines to print. */
export function initPlugin(name: string, parent: string, registry: Registry): string[] {
  const componentName = deriveComponentName(name, registry);
  const directory = join(parent, basename(name));
  if (lstatSync(directory, { throwIfNoEntry: false }))
    throw new InputError(`${directory} already exists. Choose another name, or another directory with --out.`);
  const manifest = join(directory, "package.json");
  prepareOutput(manifest);

  for (const file of readdirSync(TEMPLATES)) {
    const text = readFileSync(join(TEMPLATES, file), "utf8").replaceAll(/PLUGIN|PART/g, (placeholder) =>
      placeholder === "PART" ? componentName : name,
    );
    writeFileSync(join(directory, file), text, { flag: "wx" });
  }
  writeFileSync(join(directory, ".gitignore"), "node_modules/\nresults/\n*.tgz\n", { flag: "wx" });
  writeFileSync(manifest, formatJson(createManifest(name, linkMixfit(directory))), { flag: "wx" });
  return [
    `Wrote the plugin ${quote(name)} in ${directory}, with the projector and the estimator ${quote(componentName)}.`,
    `Next, in that directory: npm test, and mixfit run pipeline.yaml`,
  ];
}

function deriveComponentName(name: string, registry: Registry): string {
  const componentName = basename(name).replace(/^mixfit-(plugin-)?(?=[a-z])/, "");
  if (!PACKAGE_NAME.test(name) || /^(mixfit$|@mixfit\/)|\.[cm]?[jt]s$/.test(name)) {
    throw new InputError(
      `${quote(name)} cannot name a plugin's package. Use lowercase letters, digits and hyphens, as in "mixfit-plugin-forest".`,
    );
  }
  if ([...registry.list("projector"), ...registry.list("estimator")].some((entry) => entry.part.name === componentName))
    throw new InputError(`mixfit has a component named ${quote(componentName)} already. Choose another name.`);
  return componentName;
}

/** Links the packages of this installation, as npm would, so that tests and editors work with no registry. */
function linkMixfit(directory: string): Record<string, string> {
  const packageDirectories = {
    "@mixfit/cli": join(TEMPLATES, "../.."),
    "@mixfit/core": dirname(findPackageJSON("@mixfit/core", import.meta.url)!),
  };
  mkdirSync(join(directory, "node_modules/@mixfit"), { recursive: true });
  const links = Object.entries(packageDirectories).map(([name, packageDirectory]) => {
    symlinkSync(realpathSync(packageDirectory), join(directory, "node_modules", name), "junction");
    return [
      name,
      `file:${relative(realpathSync(directory), realpathSync(packageDirectory)).replaceAll(sep, "/")}`,
    ] as const;
  });
  return Object.fromEntries(links);
}

function createManifest(name: string, devDependencies: Record<string, string>): object {
  return {
    name,
    version: "0.1.0",
    description: "A plugin for mixfit",
    keywords: ["mixfit-plugin"],
    type: "module",
    exports: "./index.js",
    files: ["index.js"],
    scripts: { test: "node --test" },
    devDependencies,
    peerDependencies: { "@mixfit/core": `^${VERSION}` },
    // mixfit provides its own copy, so npm must not fetch one.
    peerDependenciesMeta: { "@mixfit/core": { optional: true } },
    engines: { node: ">=26" },
  };
}
