import { heartbeatOf } from "../core/definition.ts";
import { toMs } from "../core/duration.ts";
import { absorb, isOff } from "../core/lifecycle.ts";
import type { Execution, Message } from "../core/records.ts";
import { keepsToItself } from "../core/routing.ts";
import { inboxMessageOf } from "../core/transcript.ts";
import * as agents from "../store/agents.ts";
import * as entries from "../store/entries.ts";
import { emit } from "../store/events.ts";
import * as executions from "../store/executions.ts";
import { oneBatch } from "../store/large.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { close } from "./close.ts";
import { route } from "./route.ts";
import { restate, wake } from "./status.ts";

/** Starts a queued execution for its first worker, if it is its turn. */
export async function admit(tx: Tx, queued: Execution): Promise<Execution | undefined> {
  const { id, agent_id, definition } = queued;
  const agent = await agents.get(tx, agent_id);
  if (isOff(agent)) {
    await close(tx, [queued], { status: "killed", error: `Cancelled, as ${agent_id} is ${agent.idle}.`, silent: true });
    return undefined;
  }
  if ((await executions.ahead(tx, queued)).length) return undefined;

  const leftOver = keepsToItself(queued) ? [] : await claimInbox(tx, queued);
  const changes = {
    status: "running",
    epoch: queued.epoch + 1,
    started_at: tx.now,
    opened_by: await messages.newestFor(tx, id),
    provenance: definition.mode === "pipeline" ? await readInbox(tx, queued) : queued.provenance,
  } as const;
  await executions.update(tx, id, changes);
  emit(tx, "execution.started", queued, {
    origin: queued.origin,
    started_by: queued.started_by,
    conversation: definition.steps ? null : queued.conversation,
  });
  if (agent.status !== "running") await restate(tx, agent);

  const { timeout, heartbeat } = definition;
  if (timeout) await timers.set(tx, { kind: "timeout", subject: id, due: tx.now + toMs(timeout) });
  if (heartbeat) {
    await timers.ensure(tx, { kind: "heartbeat", subject: agent_id, due: tx.now + heartbeatOf(heartbeat).interval });
  }
  for (const message of leftOver) await route(tx, await agents.get(tx, agent_id), message);
  const next = queued.pooled && (await executions.nextInPool(tx, agent_id));
  if (next) await tx.wake(next);
  return { ...queued, ...changes };
}

/** Takes what waited in the inbox. A pipeline reads it all at once, so it takes one batch, and hands back the rest. */
async function claimInbox(tx: Tx, execution: Execution): Promise<Message[]> {
  const { id, definition } = execution;
  const own = definition.steps ? (await messages.unread(tx, id)).sort((a, b) => a.id - b.id) : [];
  const all = [...own, ...(await messages.claimable(tx, execution))];
  const batch = definition.steps ? oneBatch(all) : all;
  const claimed = batch.slice(own.length);
  const newest = claimed.at(-1);
  if (newest) await messages.claim(tx, execution, newest.id);
  // A sender may be in a `collect` step, waiting to learn who reads its message.
  const senders = new Map(
    claimed.map(({ kind, source, source_execution }) => [kind === "post" && source_execution, source]),
  );
  for (const [id, agent_id] of senders) if (id && (await executions.findOpen(tx, id))) await wake(tx, { id, agent_id });

  const leftOver = own.slice(batch.length);
  for (const message of leftOver) await messages.update(tx, message.id, { execution_id: null });
  return leftOver;
}

async function readInbox(tx: Tx, execution: Execution): Promise<Execution["provenance"]> {
  const { id, provenance, definition } = execution;
  const inbox = await messages.unread(tx, id);
  for (const message of inbox)
    await entries.appendRead(tx, execution, inboxMessageOf(message, definition.prompt), message.bytes);
  await messages.markRead(tx, id);
  return absorb(provenance, inbox);
}
