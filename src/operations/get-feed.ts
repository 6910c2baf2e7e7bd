import { resolve } from "../core/definition.ts";
import type { Execution } from "../core/records.ts";
import { isPooled } from "../core/routing.ts";
import { iso } from "../core/text.ts";
import { inboxMessageOf } from "../core/transcript.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { conversationView, existing, usual } from "./conversations.ts";
import { IdList } from "./get-outline.ts";
import { getTranscript, transcriptPage } from "./history.ts";
import { defineOperation, ownerOnly, pageSize } from "./operation.ts";
import { type entryView, executionView } from "./views.ts";

const MOST_RECENT = 20;
/** How many of an agent's newest executions and unread messages are searched for those of one conversation. */
const MOST_SEARCHED = 200;

async function withSteps(tx: Tx, execution: Execution) {
  const { output: _, ...view } = await executionView(tx, execution);
  const steps = (execution.definition.steps ?? []).map(({ type, name }) => ({ type, name }));
  return { ...view, steps, step: execution.progress.step ?? null, cut_off: execution.progress.cut_off };
}

/** The newest, of one conversation or of all. */
async function recentExecutions(tx: Tx, agentId: string, conversation: string | undefined): Promise<Execution[]> {
  if (!conversation) return executions.history(tx, agentId, MOST_RECENT);
  const recent = (await executions.history(tx, agentId, MOST_SEARCHED)).filter(
    (each) => each.conversation === conversation,
  );
  return [...recent.slice(0, MOST_RECENT), ...(await executions.openIn(tx, conversation, MOST_RECENT))];
}

/** Oldest first, each with the conversation that will read it. One that is for none in particular goes to `usualId`. */
async function unreadMessages(
  tx: Tx,
  agentId: string,
  conversation: string | undefined,
  usualId: string | null,
  most: number,
) {
  const limit = conversation ? most + MOST_SEARCHED : most;
  const found = [];
  for (const message of await messages.inbox(tx, agentId, false, limit, Number.MAX_SAFE_INTEGER)) {
    const reader = message.execution_id ? await executions.findListed(tx, message.execution_id) : undefined;
    const readIn = reader?.conversation ?? message.conversation ?? usualId;
    if (conversation && readIn !== conversation) continue;
    const { created_at, source_execution } = message;
    found.unshift({ ...inboxMessageOf(message), at: iso(created_at), source_execution, conversation: readIn });
    if (found.length === most) break;
  }
  return found;
}

/** An entry is made when its message is read, which can be long after that was sent. */
async function withSending(tx: Tx, entry: ReturnType<typeof entryView>) {
  if (entry.kind !== "message") return entry;
  const sent = await messages.find(tx, entry.message.id);
  return {
    ...entry,
    sent_at: sent ? iso(sent.created_at) : entry.at,
    source_execution: sent?.source_execution ?? null,
  };
}

export const getFeed = defineOperation({
  description:
    "Read a page of a transcript and, as of the same instant, its executions, the latest executions and unread " +
    "messages of that conversation or agent, and the id of the conversation that a message would go on with.",
  input: getTranscript.input.extend({
    also: IdList.optional().describe("More executions to include, with commas between their ids"),
    unread: pageSize(MOST_RECENT).describe("How many of the newest unread messages to give"),
  }),
  route: "GET /agents/:agent_id/feed",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { also, unread, ...page }) {
    const agent = await agents.get(tx, page.agent_id);
    const { id, spec } = agent;
    const shown = page.conversation && !spec.steps ? await existing(tx, agent, page.conversation) : undefined;
    const usualId = (await usual(tx, agent, undefined, false))?.id ?? null;
    const entries = await transcriptPage(tx, { ...page, isAbridged: true });
    const found = new Map((await recentExecutions(tx, id, shown?.id)).map((each) => [each.id, each]));
    for (const named of [page.execution_id, ...(also?.split(",") ?? []), ...entries.map((each) => each.execution_id)]) {
      const execution = named && !found.has(named) && (await executions.findListed(tx, named));
      if (execution && (execution.agent_id === id || page.conversation)) found.set(execution.id, execution);
    }
    return {
      conversation: usualId,
      /** Its triggers each begin empty, so its runs are best read together. */
      pooled: isPooled(resolve(id, spec, {}), spec.webhook ? "webhook" : "owner"),
      /** The conversation that was asked for. */
      shown: shown ? await conversationView(tx, shown) : null,
      entries: await Promise.all(entries.map((each) => withSending(tx, each))),
      executions: await Promise.all([...found.values()].map((each) => withSteps(tx, each))),
      unread: await unreadMessages(tx, id, shown?.id, usualId, unread),
    };
  },
});
