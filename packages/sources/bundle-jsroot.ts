// Puts jsroot's file reader into `dist`, so that users need not install jsroot, which wants a native
// canvas. For the same reason the workspace's `overrides` point its drawing packages at a tiny one.
import { bundle } from "../../scripts/bundle.ts";

await bundle({
  input: "src/root/jsroot.ts",
  external: ["@oneidentity/zstd-js", "tmp", "xhr2", /zstd\.mjs$/],
  output: {
    file: "dist/root/jsroot.js",
    codeSplitting: false,
    // jsroot logs what it also throws, and would do so into the results on stdout.
    minify: { compress: { dropConsole: true }, mangle: false },
  },
});
