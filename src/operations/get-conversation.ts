import { resolve as resolvePath } from "node:path";
import { z } from "zod";
import { type ModelFields, resolve } from "../core/definition.ts";
import { placeOf } from "../core/places.ts";
import type { Conversation } from "../core/records.ts";
import { destinationOf } from "../core/routing.ts";
import { weightOf } from "../core/transcript.ts";
import * as agents from "../store/agents.ts";
import * as entries from "../store/entries.ts";
import * as executions from "../store/executions.ts";
import * as setups from "../store/setups.ts";
import type { Tx } from "../store/store.ts";
import { conversationView, existing, Named, usual } from "./conversations.ts";
import { Cwd, defineHostOperation, OfAgent } from "./operation.ts";
import { modelChoice } from "./start-run.ts";

const MOST_OPEN = 20;
/** The engine reckons with fewer, since it must never count too little. */
const USUAL_BYTES_PER_TOKEN = 4;

export const getConversation = defineHostOperation({
  description:
    "Show a conversation, by default the one that a run would go on with: its open executions, whether its last " +
    "run was making a plan, and how much of its model's context window it fills.",
  input: OfAgent.extend({
    conversation: Named,
    cwd: Cwd,
    model: z.string().min(1).optional().describe("A model, or provider:model, in place of the agent's own"),
  }),
  route: "GET /agents/:agent_id/conversation",
  async run({ store, providers }, { agent_id, conversation, cwd, model }) {
    const { definition, ...state } = await store.read(async (tx) => {
      const agent = await agents.get(tx, agent_id);
      const found = await (conversation ? existing(tx, agent, conversation) : usual(tx, agent, cwd, true));
      const { home } = tx.settings;
      const folder = found ? found.cwd : destinationOf(agent, { is: "owner", cwd, isRun: true }).folder;
      return {
        workspace: resolvePath(home, placeOf(agent, folder, home).root),
        definition: resolve(agent_id, agent.spec, {}),
        conversation: found ? await conversationView(tx, found) : null,
        open: found ? (await executions.openIn(tx, found.id, MOST_OPEN)).map(({ id }) => id) : [],
        ...(await lastState(tx, found)),
      };
    });
    const fields: ModelFields = { ...definition, ...(model && modelChoice(model, store.settings.config)) };
    // A conversation can be read while its provider cannot be used.
    const [first] = definition.steps ? [] : await providers.chain(fields).catch(() => []);
    return {
      ...state,
      model: first ? `${first.provider}:${first.id}` : null,
      context_window: first?.contextWindow ?? null,
    };
  },
});

/** The tokens are those of the last reply. Straight after a compaction, they are an estimate. */
async function lastState(tx: Tx, conversation: Conversation | undefined) {
  if (!conversation) return { plan: false, context_tokens: 0 };
  const recent = await entries.page(tx, "conversation", conversation.id, { limit: 200, isAbridged: true });
  const last = recent.findLast(({ body }) => body.kind !== "summary");
  const execution = last && (await executions.findListed(tx, last.execution_id));
  const plan = Boolean(execution?.provenance.read_only);
  const counted = recent.findLast(({ body }) => body.kind === "reply" || body.kind === "summary")?.body;
  if (counted?.kind === "reply") return { plan, context_tokens: counted.tokens.input + counted.tokens.output };
  const setup = execution && (await setups.of(tx, execution)).at(-1);
  const bytes = weightOf(await entries.current(tx, conversation.id)) + Buffer.byteLength(JSON.stringify(setup ?? ""));
  return { plan, context_tokens: last ? Math.ceil(bytes / USUAL_BYTES_PER_TOKEN) : 0 };
}
