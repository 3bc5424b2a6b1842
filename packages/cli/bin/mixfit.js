#!/usr/bin/env node
import { existsSync, readFileSync } from "node:fs";
import { enableCompileCache } from "node:module";

// Threads find the cache through the environment.
const { directory } = enableCompileCache();
if (directory) process.env.NODE_COMPILE_CACHE ??= directory;

// Under `ulimit -v`, WebAssembly needs options that Node.js reads only at start-up. Other runs do not load core for this.
const LIMITS_FILE = "/proc/self/limits";
if (existsSync(LIMITS_FILE) && /^Max address space +\d/m.test(readFileSync(LIMITS_FILE, "latin1")))
  await import("../dist/restart.js");

await import("../dist/main.js");
