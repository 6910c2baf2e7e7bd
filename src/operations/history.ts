/** The operations that show what agents have done. */

import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import { agentIdOf } from "../core/lifecycle.ts";
import type { Execution } from "../core/records.ts";
import { describe } from "../core/render.ts";
import { head, iso, outputText, withoutMiddle } from "../core/text.ts";
import * as agents from "../store/agents.ts";
import * as entries from "../store/entries.ts";
import * as events from "../store/events.ts";
import * as executions from "../store/executions.ts";
import { oneBatch } from "../store/large.ts";
import * as setups from "../store/setups.ts";
import type { Tx } from "../store/store.ts";
import { existing, Named } from "./conversations.ts";
import {
  AgentId,
  aboveOrSelf,
  anyone,
  defineOperation,
  ExecutionId,
  OfAgent,
  ownerOnly,
  pageSize,
} from "./operation.ts";
import { entryView, executionView } from "./views.ts";

const Cursor = z.number().int().min(0).optional();

export async function lastOutput(tx: Tx, agentId: string) {
  const { output_execution } = await agents.get(tx, agentId);
  if (!output_execution) throw new AtnError("missing", `${agentId} has no output yet.`);
  const { id, output, ended_at } = await executions.get(tx, output_execution);
  return { agent: agentId, execution_id: id, data: output, timestamp: iso(ended_at ?? 0) };
}

export const getOutput = defineOperation({
  description: "Get the whole of an agent's last good result.",
  input: OfAgent.extend({ offset: z.number().int().min(0).optional().describe("Characters of a long one to skip") }),
  route: "GET /agents/:agent_id/output",
  access: "read",
  allowed: anyone,
  run: (tx, _, { agent_id }) => lastOutput(tx, agent_id),
  tell: ({ data }, { offset }) => outputText(data).slice(offset) || "[Empty]",
});

export const getHistory = defineOperation({
  description: "List the executions of yourself or an agent beneath you, newest first.",
  input: OfAgent.extend({
    limit: pageSize(20),
    before: ExecutionId.optional().describe("The last id on the previous page"),
  }),
  route: "GET /agents/:agent_id/history",
  access: "read",
  allowed: aboveOrSelf,
  async run(tx, _, { agent_id, limit, before }) {
    const page = oneBatch(await executions.history(tx, agent_id, limit, before));
    return Promise.all(page.map(async ({ id }) => executionView(tx, await executions.get(tx, id))));
  },
  tell: (history) =>
    JSON.stringify(
      history.map(({ id, status, origin, created_at, usage, output, error }) => ({
        ...{ id, status, origin, created_at, tokens: usage.total_tokens, cost_usd: usage.cost_usd },
        outcome: head(error ?? outputText(output), 500),
      })),
    ),
});

export const getExecutionTree = defineOperation({
  description: "List an execution and all that it started, oldest first.",
  input: z.strictObject({ execution_id: ExecutionId, limit: pageSize(1000) }),
  route: "GET /executions/:execution_id/tree",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { execution_id, limit }) {
    await executions.get(tx, execution_id);
    const tree = await executions.tree(tx, execution_id, limit);
    return Promise.all(tree.map(async (each) => ({ ...(await executionView(tx, each)), output: undefined })));
  },
});

type TranscriptQuery = entries.Page & {
  agent_id: string;
  execution_id?: string | undefined;
  conversation?: string | undefined;
};

export async function transcriptPage(tx: Tx, { agent_id, execution_id, conversation, ...page }: TranscriptQuery) {
  if (execution_id) await executionOf(tx, agent_id, execution_id);
  // A pipeline's entries are stored under its execution, and those of a cognitive step under that and its index.
  const isOfRun = conversation?.startsWith(`${agent_id}@`);
  const thread =
    conversation && !isOfRun ? (await existing(tx, await agents.get(tx, agent_id), conversation)).id : conversation;
  const by = execution_id ? "execution_id" : thread ? "conversation" : "agent_id";
  return (await entries.page(tx, by, execution_id ?? thread ?? agent_id, page)).map(entryView);
}

async function executionOf(tx: Tx, agentId: string, id: string): Promise<Execution> {
  const execution = await executions.get(tx, id);
  if (execution.agent_id !== agentId) throw new AtnError("missing", `${id} is not an execution of ${agentId}.`);
  return execution;
}

export const getSetup = defineOperation({
  description: "Show the system text and tools that an execution's model was given. A pipeline has them for each step.",
  input: z.strictObject({ execution_id: ExecutionId }),
  route: "GET /executions/:execution_id/setup",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { execution_id }) {
    const found = await setups.of(tx, await executions.get(tx, execution_id));
    return found.map((setup) => ({ ...setup, system: setups.systemText(setup) }));
  },
});

export const getTranscript = defineOperation({
  description: "Read the last entries of the transcript of yourself or an agent beneath you, oldest first.",
  input: OfAgent.extend({
    execution_id: ExecutionId.optional(),
    conversation: Named,
    limit: pageSize(50),
    before: Cursor.describe("Only entries before this id"),
    after: Cursor.describe("The first entries after this id"),
  }),
  route: "GET /agents/:agent_id/transcript",
  access: "read",
  allowed: aboveOrSelf,
  async run(tx, caller, input) {
    const page = await transcriptPage(tx, input);
    // A child that began with its creator's conversation has no right to what that had compacted away.
    return caller.execution ? page.filter(({ execution_id }) => agentIdOf(execution_id) === input.agent_id) : page;
  },
  tell: (page) => page.map((entry) => `#${entry.id} ${withoutMiddle(describe(entry), 2000)}`).join("\n") || "[Empty]",
});

export const listEvents = defineOperation({
  description: "List stored events, oldest first: the last ones, or the first after a cursor.",
  input: z.strictObject({ agent_id: AgentId.optional(), after: Cursor, limit: pageSize(100) }),
  route: "GET /log",
  access: "read",
  allowed: ownerOnly,
  run: (tx, _, page) => events.page(tx, page),
});
