import { defineConfig } from "vitest/config";
import { postgresPrograms } from "./test/support/programs.ts";

/** The store's conformance suite, and the tests of the engine and the channels, run on both databases. */
const onBoth = ["test/store/**/*.test.ts", "test/engine/**/*.test.ts", "test/channels/**/*.test.ts"];
const onPostgres = { name: "postgres", include: onBoth, globalSetup: "test/support/postgres-setup.ts" };
const main = {
  name: "main",
  include: ["src/**/*.test.ts", "web/**/*.test.ts", "test/**/*.test.ts", "bench/*.test.js"],
};

export default defineConfig({
  test: {
    setupFiles: ["test/support/setup.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Without PostgreSQL, the cluster's suite says so.
    projects: [main, ...(postgresPrograms() ? [onPostgres] : [])].map((test) => ({ extends: true, test })),
  },
});
