/** Bundles the command with the libraries that most runs load. As hundreds of files, they take twice as long to start. */
import { defineConfig } from "vite";

/** A bundled library that only the command uses is a development dependency, so users do not install it. */
const BUNDLED = [
  "@agentclientprotocol/sdk",
  /^@ai-sdk\//,
  "@exodus/bytes",
  "@workflow/serde",
  "commander",
  "croner",
  "eventsource-parser",
  "leven",
  "yaml",
  "zod",
];

/**
 * Node takes about a millisecond to find and load a file, however small. So each of these is one file, with all that
 * its sources import and no earlier one has taken. What they import with `import()` stays apart.
 */
const CHUNKS = {
  // `atn --help` and the worker threads need these, and nothing below.
  package: /src\/(system\/package|core\/(errors|workflow))\.ts$/,
  files: /src\/tools\/(encoding|files|signatures|text)\.ts$/,
  command: /src\/(cli\/(invoke|input|work)|host\/session)\.ts$/,
  host: /src\/(host\/become-host|providers\/(call|wires\/compatible))\.ts$/,
};
const groups = Object.entries(CHUNKS).map(([name, test]) => ({ name, test }));

export default defineConfig({
  logLevel: "warn",
  ssr: { noExternal: BUNDLED },
  build: {
    ssr: true,
    target: "node22",
    outDir: "dist/cli",
    license: { fileName: "licenses.md" },
    rolldownOptions: {
      input: {
        main: "src/cli/main.ts",
        "thread-jobs": "src/tools/thread-jobs.ts",
        "script-thread": "src/engine/workflows/script-thread.ts",
      },
      output: {
        chunkFileNames: "[name]-[hash].js",
        codeSplitting: { groups },
        // One character outside ASCII makes a whole file slower to read and compile. Names and lines stay as they are.
        minify: { compress: false, mangle: false, codegen: { removeWhitespace: false, asciiOnly: true } },
        comments: false,
      },
      // An import() that gains nothing here still does in the library, which is not bundled.
      checks: { ineffectiveDynamicImport: false },
      preserveEntrySignatures: "exports-only",
    },
  },
});
