import type { Execution } from "../core/records.ts";
import { iso } from "../core/text.ts";
import { inboxMessageOf } from "../core/transcript.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { usual } from "./conversations.ts";
import { IdList } from "./get-outline.ts";
import { getTranscript, transcriptPage } from "./history.ts";
import { defineOperation, ownerOnly } from "./operation.ts";
import { executionView } from "./views.ts";

const MOST_RECENT = 20;

async function withSteps(tx: Tx, execution: Execution) {
  const { output: _, ...view } = await executionView(tx, execution);
  const steps = (execution.definition.steps ?? []).map(({ type, name }) => ({ type, name }));
  return { ...view, steps, step: execution.progress.step ?? null };
}

export const getFeed = defineOperation({
  description:
    "Read a page of a transcript and, as of the same instant, its executions, the agent's latest ones, " +
    "its newest unread messages, and the id of the conversation that a message to it would go on with.",
  input: getTranscript.input.extend({ also: IdList.optional().describe("Further executions to report on") }),
  route: "GET /agents/:agent_id/feed",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { also, ...page }) {
    const agent = await agents.get(tx, page.agent_id);
    const { id } = agent;
    const entries = await transcriptPage(tx, { ...page, isAbridged: true });
    const found = new Map<string, Execution>(
      (await executions.history(tx, id, MOST_RECENT)).map((each) => [each.id, each]),
    );
    for (const named of [page.execution_id, ...(also?.split(",") ?? []), ...entries.map((each) => each.execution_id)]) {
      const execution = named && !found.has(named) && (await executions.findListed(tx, named));
      if (execution && (execution.agent_id === id || page.conversation)) found.set(execution.id, execution);
    }
    const unread = await messages.inbox(tx, id, false, MOST_RECENT, Number.MAX_SAFE_INTEGER);
    return {
      conversation: (await usual(tx, agent, undefined, false))?.id ?? null,
      entries,
      executions: await Promise.all([...found.values()].map((each) => withSteps(tx, each))),
      unread: unread.reverse().map((message) => ({
        ...inboxMessageOf(message),
        at: iso(message.created_at),
        conversation: message.conversation,
      })),
    };
  },
});
