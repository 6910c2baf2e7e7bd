import { z } from "zod";
import { Cwd, defineHostOperation, ExecutionId, OfAgent, pageSize } from "./operation.ts";

const actions = () => import("../undo/actions.ts");

const Which = z.strictObject({
  execution_id: ExecutionId.optional().describe("Any execution of the run"),
  cwd: Cwd.describe("Without an execution_id, the call acts on the last run in this folder"),
});

const Overwrite = z
  .array(z.string())
  .default([])
  .describe("Files or folders to put back even if somebody else has changed them");

export const listChanges = defineHostOperation({
  description: "List the runs of an agent that changed files and are still on record, the latest first.",
  input: OfAgent.extend({ limit: pageSize(100) }),
  route: "GET /agents/:agent_id/changes",
  run: async (host, input) => (await actions()).listChanges(host, input),
});

export const getDiff = defineHostOperation({
  description: "List the files that a run and its whole tree changed in its workspace, with a unified diff.",
  input: Which.extend({ patch: z.boolean().default(true).describe("Whether to include the diff's text") }),
  route: "GET /diff",
  run: async (host, input) => (await actions()).getDiff(host, input),
});

export const undoRun = defineHostOperation({
  description:
    "Put back the files that a run changed. A file that somebody else has changed too is left alone, and listed in `kept`.",
  input: Which.extend({
    even_if_head_moved: z.boolean().default(false).describe("Go ahead even if HEAD has moved. Commits stay"),
    overwrite: Overwrite,
  }),
  route: "POST /undo",
  run: async (host, input) => (await actions()).undoRun(host, input),
});

export const redoRun = defineHostOperation({
  description: "Take back the last undo in a folder, or the undo of one run.",
  input: Which.extend({ overwrite: Overwrite }),
  route: "POST /redo",
  run: async (host, input) => (await actions()).redoRun(host, input),
});
