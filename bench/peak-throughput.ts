import { writeFileSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import { getTemporaryPath } from "./inputs.ts";
import { measureCpuSeconds, runCommand } from "./processes.ts";

/** Enough independent sums to keep every multiply-add unit busy, and few enough to stay in registers. */
const ACCUMULATOR_COUNT = 12;
const LANES = 4;
const STEPS = 1e8;

/** Single-precision multiply-adds for each second of CPU time, in WebAssembly's 128-bit vectors. */
export async function createPeakThroughputMeter(): Promise<() => number> {
  const repeatLine = (formatLine: (sum: string, index: number) => string): string =>
    Array.from({ length: ACCUMULATOR_COUNT }, (_, index) => formatLine(`sum${index}`, index)).join("\n");
  const source = `export function runMultiplyAdds(steps: i32, seed: f32): f32 {
    const factor = f32x4.splat(seed), term = f32x4.splat(seed * 0.5);
    ${repeatLine((sum, index) => `let ${sum} = f32x4.splat(seed + ${index});`)}
    for (let step = 0; step < steps; step++) { ${repeatLine((sum) => `${sum} = f32x4.relaxed_madd(factor, term, ${sum});`)} }
    let total: f32 = 0;
    ${repeatLine((sum) => `total += f32x4.extract_lane(${sum}, 0);`)}
    return total;
  }`;
  const [sourceFile, binaryFile] = [getTemporaryPath("peak.ts"), getTemporaryPath("peak.wasm")];
  writeFileSync(sourceFile, source);
  const compiler = fileURLToPath(import.meta.resolve("assemblyscript/bin/asc.js"));
  runCommand([
    process.execPath,
    compiler,
    sourceFile,
    "-O3",
    "--runtime",
    "stub",
    "--enable",
    "simd,relaxed-simd",
    "--outFile",
    binaryFile,
  ]);
  const { runMultiplyAdds } = (await import(pathToFileURL(binaryFile).href)) as {
    runMultiplyAdds: (steps: number, seed: number) => number;
  };
  // The optimised code replaces the first only between calls.
  for (let round = 0; round < 20; round++) runMultiplyAdds(STEPS / 20, 0.5);
  return () => (STEPS * ACCUMULATOR_COUNT * LANES) / measureCpuSeconds(() => runMultiplyAdds(STEPS, 0.5));
}
