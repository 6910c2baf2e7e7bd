/** The operations that list, archive, fork and delete conversations. */

import { resolve as resolvePath } from "node:path";
import { z } from "zod";
import { resolve } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { statusOf } from "../core/lifecycle.ts";
import { guestFolder, placeOf } from "../core/places.ts";
import type { Agent, Conversation } from "../core/records.ts";
import { destinationOf, isConversationId, isPooled } from "../core/routing.ts";
import { iso } from "../core/text.ts";
import { statOf } from "../definitions/disk.ts";
import * as agents from "../store/agents.ts";
import * as conversations from "../store/conversations.ts";
import * as entries from "../store/entries.ts";
import { emit } from "../store/events.ts";
import * as executions from "../store/executions.ts";
import * as messages from "../store/messages.ts";
import * as outbox from "../store/outbox.ts";
import * as reminders from "../store/reminders.ts";
import type { Tx } from "../store/store.ts";
import { begin, findAt, findNamed, noSuchConversation, reset } from "../supervisor/conversations.ts";
import { sweepConversations } from "../supervisor/remove.ts";
import { AgentId, above, Cwd, defineOperation, ExecutionId, Label, OfAgent, ownerOnly, pageSize } from "./operation.ts";

export const Named = Label.optional().describe("A conversation's id or name");

/** Which conversation the owner, or a program for its guest, means. */
export interface Choice {
  conversation?: string | undefined;
  from?: string | undefined;
  cwd?: string | undefined;
}

/** One that must exist. */
export async function existing(tx: Tx, agent: Agent, wanted: string): Promise<Conversation> {
  const own = await findNamed(tx, agent, wanted);
  return (
    own ?? theOnly(await conversations.allNamed(tx, wanted, agent.id), wanted, noSuchConversation(agent.id, wanted))
  );
}

/** A guest's name, or one of another agent, will do if only one conversation has it. */
function theOnly([found, ...others]: Conversation[], name: string, missing: AtnError): Conversation {
  if (!found) throw missing;
  if (!others.length) return found;
  const ids = [found, ...others].map(({ id }) => id).join(", ");
  throw new AtnError("invalid", `Several conversations are named "${name}". Give an id: ${ids}.`);
}

/** The conversation that a message names. A new name begins one, and an archived one is taken up again. */
export async function takeUp(tx: Tx, agent: Agent, { from, cwd, conversation }: Choice) {
  const name = conversation ?? (agent.spec.steps ? undefined : from);
  if (name === undefined) return undefined;
  const found = await findNamed(tx, agent, name, from ?? null);
  if (found?.state === "archived") await conversations.update(tx, found.id, { state: "current" });
  if (found) return found;
  if (from !== undefined) return begin(tx, agent.id, { name, guest: from, cwd: cwd ?? guestFolder(agent.id, from) });
  return begin(tx, agent.id, { name, cwd: destinationOf(agent, { is: "owner", cwd, isRun: true }).folder });
}

/** The conversation that the owner's message would go on with, if it named none. */
export async function usual(tx: Tx, agent: Agent, cwd: string | undefined, isRun: boolean) {
  if (isPooled(resolve(agent.id, agent.spec, {}), "owner")) return undefined;
  return findAt(tx, agent.id, destinationOf(agent, { is: "owner", cwd, isRun }));
}

/** The title of a conversation that has a history, for a command to say that it goes on with it. */
export async function continued(tx: Tx, id: string | null): Promise<string | null> {
  const hasHistory = id && (await entries.page(tx, "conversation", id, { limit: 1, isAbridged: true })).length;
  return hasHistory ? ((await conversations.find(tx, id))?.title ?? "") : null;
}

/** For a command that takes no agent. */
export async function anywhere(tx: Tx, wanted: string, agentId: string | undefined): Promise<Conversation> {
  if (agentId) return existing(tx, await agents.get(tx, agentId), wanted);
  const missing = new AtnError("missing", `There is no conversation "${wanted}". \`atn conversations\` lists them.`);
  return (await conversations.find(tx, wanted)) ?? theOnly(await conversations.allNamed(tx, wanted), wanted, missing);
}

export async function conversationView(tx: Tx, conversation: Conversation) {
  const { id, agent_id, name, guest, title, cwd, state, forked_from } = conversation;
  const { home } = tx.settings;
  const status = statusOf("active", await conversations.openStatuses(tx, id));
  return {
    id,
    agent: agent_id,
    name,
    guest,
    title,
    workspace: resolvePath(home, placeOf(await agents.get(tx, agent_id), cwd, home).root),
    status: status === "running" || status === "waiting" ? status : ("idle" as const),
    archived: state === "archived",
    forked_from,
    created_at: iso(conversation.created_at),
    active_at: iso(conversation.active_at),
  };
}

export const listConversations = defineOperation({
  description: "List conversations, the most recently active first.",
  input: z.strictObject({
    agent_id: AgentId.optional().describe("List only this agent's. Default: every agent but one-shots"),
    before: Label.optional().describe("The last id on the previous page"),
    limit: pageSize(100),
  }),
  route: "GET /conversations",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, page) {
    if (page.agent_id) await agents.get(tx, page.agent_id);
    return Promise.all((await conversations.page(tx, page)).map((each) => conversationView(tx, each)));
  },
});

export const createConversation = defineOperation({
  description: "Begin an empty conversation, which by default is reached only by its id.",
  input: OfAgent.extend({
    cwd: Cwd,
    only_by_id: z.boolean().default(true).describe("If false, it becomes its folder's latest once it is written to"),
  }),
  route: "POST /agents/:agent_id/conversations",
  access: "write",
  allowed: ownerOnly,
  async run(tx, _, { agent_id, cwd, only_by_id }) {
    const agent = await agents.get(tx, agent_id);
    if (agent.spec.steps) throw new AtnError("invalid", `${agent_id} is a pipeline, and has no conversations.`);
    const { folder } = destinationOf(agent, { is: "owner", cwd, isRun: true });
    // A workspace is fixed for good, so a mistyped one is caught now.
    if (cwd && !statOf(cwd)?.isDirectory()) throw new AtnError("missing", `${cwd} is not a folder.`);
    // With a `last_message`, it expires if nobody ever writes to it.
    const apart = only_by_id && { is_fresh: true, last_message: 0 };
    return { conversation: (await begin(tx, agent_id, { cwd: folder, ...apart })).id };
  },
});

export const resetConversation = defineOperation({
  description: "Archive the conversation of an agent beneath you. Its next execution starts with an empty one.",
  input: OfAgent.extend({
    conversation: Named,
    cwd: Cwd,
    only_here: z.boolean().default(false).describe("Reset the conversation only if it is in `cwd`"),
  }),
  shown: OfAgent.extend({ conversation: Named }),
  route: "POST /agents/:agent_id/reset",
  access: "write",
  allowed: above,
  async run(tx, caller, { agent_id, conversation, only_here, cwd = caller.execution?.provenance.cwd }) {
    const agent = await agents.get(tx, agent_id);
    const old = await (conversation ? existing(tx, agent, conversation) : usual(tx, agent, cwd, only_here));
    if (old?.state === "archived") throw new AtnError("refused", `${old.id} is archived already.`);
    return { agent_id, archived: old?.id ?? null, conversation: old ? (await reset(tx, old)).id : null };
  },
});

export const OfConversation = z.strictObject({
  conversation: Label.describe("The conversation's id or name"),
  agent_id: AgentId.optional().describe("The conversation's agent. Give it if several agents have one with that name"),
});

/** Refuses a name that a conversation like this one cannot take. */
export async function checkName(tx: Tx, { agent_id, guest }: Conversation, name: string): Promise<void> {
  if (isConversationId(agent_id, name))
    throw new AtnError("invalid", `"${name}" looks like a conversation's id. Choose another name.`);
  if (await conversations.byName(tx, agent_id, name, guest))
    throw new AtnError("refused", `${agent_id} has a conversation named "${name}" already.`);
}

export const forkConversation = defineOperation({
  description: "Begin a new conversation with the history of another, which stays as it is.",
  input: OfConversation.extend({
    before: ExecutionId.or(z.string().regex(/^[0-9]+$/))
      .optional()
      .describe("Leave out this execution, and all after it"),
    name: Label.optional(),
  }),
  route: "POST /conversations/:conversation/fork",
  access: "write",
  allowed: ownerOnly,
  async run(tx, _, { conversation, agent_id, before, name = null }) {
    const source = await anywhere(tx, conversation, agent_id);
    const { id, guest, title, cwd, is_fresh } = source;
    if (name !== null) await checkName(tx, source, name);
    const fork_at = await (before
      ? startOf(tx, source, before.replace(/^\d+$/, `${source.agent_id}@$&`))
      : endOf(tx, source));
    const fork = await begin(tx, source.agent_id, { name, guest, title, cwd, is_fresh, forked_from: id, fork_at });
    emit(tx, "conversation.forked", source.agent_id, { conversation: fork.id, source: id });
    return { conversation: fork.id };
  },
});

async function endOf(tx: Tx, { id }: Conversation): Promise<number> {
  const [last] = await entries.page(tx, "conversation", id, { limit: 1, isAbridged: true });
  return (last?.id ?? 0) + 1;
}

async function startOf(tx: Tx, { id }: Conversation, executionId: string): Promise<number> {
  await executions.get(tx, executionId);
  const [first] = await entries.page(tx, "execution_id", executionId, { limit: 1, after: 0, isAbridged: true });
  const history = await conversations.segmentsOf(tx, id);
  if (first && history.some(({ conversation, before }) => conversation === first.conversation && first.id < before))
    return first.id;
  throw new AtnError("invalid", `${executionId} wrote nothing in the history of ${id}.`);
}

export const removeConversation = defineOperation({
  description: "Delete a conversation, with its executions, its attachments and the one-shots that it created.",
  input: OfConversation,
  route: "DELETE /conversations/:conversation",
  access: "write",
  allowed: ownerOnly,
  async run(tx, _, { conversation, agent_id }) {
    const { id, agent_id: agent } = await anywhere(tx, conversation, agent_id);
    if (await executions.firstOpenIn(tx, id))
      throw new AtnError("refused", `${id} is at work. \`atn interrupt ${agent} --conversation ${id}\` stops it.`);
    await conversations.update(tx, id, { state: "removed", name: null, title: "" });
    await messages.eraseNoticesOf(tx, { id, agent_id: agent });
    await outbox.eraseAnswersOf(tx, id);
    await reminders.eraseIn(tx, id);
    emit(tx, "conversation.removed", agent, { conversation: id });
    return { removed: id };
  },
  rest: sweepConversations,
});
