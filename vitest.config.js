import { configDefaults, defineConfig } from "vitest/config";
import { postgresPrograms } from "./test/support/programs.ts";

/** These start a browser, servers or many processes, or try thousands of cases. `npm run test:slow` runs them. */
const SLOW = [
  "test/{channels,claude,cli,cluster,eval,examples,guides,simulation,web}/**/*.test.ts",
  "test/engine/{*crashes,size,undo,workflows,worktrees}.test.ts",
  "test/host/processes.test.ts",
  "test/{authority,month,stored-home}.test.ts",
  "test/providers/real-servers.test.ts",
  "test/server/mcp.test.ts",
  "src/sandbox/{git-reach,process,shell,worktree}.test.ts",
  "src/connectors/{conformance,official-servers}.test.ts",
  "bench/*.test.js",
];

const main = { name: "main", include: ["{src,test,web}/**/*.test.ts"], exclude: [...configDefaults.exclude, ...SLOW] };
const slow = { name: "slow", include: SLOW };
/** The store's conformance suite, and the tests of the engine and the channels, run on both databases. */
const postgres = {
  name: "postgres",
  include: ["test/{channels,engine,store}/**/*.test.ts"],
  globalSetup: "test/support/postgres-setup.ts",
};

export default defineConfig({
  test: {
    setupFiles: ["test/support/setup.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // By default one core is left free, and the tests often wait for the disk or a process.
    maxWorkers: "100%",
    // Without PostgreSQL, the cluster's suite says so.
    projects: [main, slow, ...(postgresPrograms() ? [postgres] : [])].map((test) => ({ extends: true, test })),
  },
});
