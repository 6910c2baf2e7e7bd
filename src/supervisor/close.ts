/** However an execution ends, it ends here, in one transaction with all that follows from it. */

import { hasCodeStep, OWNER } from "../core/definition.ts";
import { msBetween } from "../core/duration.ts";
import { type EndingFacts, isRecovery, whoIsTold } from "../core/endings.ts";
import { awaitingOwner, idleAfter, isOff } from "../core/lifecycle.ts";
import type { Agent, ClosedStatus, Execution, Output } from "../core/records.ts";
import { keepsToItself } from "../core/routing.ts";
import { glimpse, outputText } from "../core/text.ts";
import { inboxMessageOf } from "../core/transcript.ts";
import * as agents from "../store/agents.ts";
import * as conversations from "../store/conversations.ts";
import * as entries from "../store/entries.ts";
import { emit } from "../store/events.ts";
import * as executions from "../store/executions.ts";
import * as follows from "../store/follows.ts";
import * as messages from "../store/messages.ts";
import * as spend from "../store/spend.ts";
import type { Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { cancelApprovals, runOf } from "./approvals.ts";
import { tellOfStoppedJobs } from "./jobs.ts";
import { announceRecovery, notify, outcomeOf } from "./notice.ts";
import { tellChatOfEnd } from "./outbox.ts";
import { route } from "./route.ts";
import { restate, wake } from "./status.ts";

export interface Ending {
  status: ClosedStatus;
  output?: Output | undefined;
  error?: string;
  /** Who ended it, if not its own work. */
  by?: EndingFacts["endedBy"];
  /** It has nothing to say to a parent that does not wait for it. */
  silent?: boolean | undefined;
  /** Agents that are stopped along with it, and are told nothing. */
  among?: ReadonlySet<string>;
}

interface Closed {
  execution: Execution;
  /** As it was before. */
  agent: Agent;
  ending: Ending;
  followers: follows.Follower[];
}

/** Ends some open executions, and those that they started. */
export async function close(tx: Tx, targets: Execution[], ending: Ending): Promise<void> {
  const doomed = new Map(targets.map((execution) => [execution.id, { execution, ending }]));
  // A map's iterator also visits what is added on the way.
  for (const { execution } of doomed.values()) {
    const swept: Ending = { status: "killed", error: `Interrupted, as ${execution.id} ended.` };
    for (const started of await executions.openStartedBy(tx, execution.id)) {
      if (!doomed.has(started.id)) doomed.set(started.id, { execution: started, ending: swept });
    }
  }

  // All are closed before anybody is told, so that nothing is delivered to one that is about to end.
  const closed: Closed[] = [];
  for (const each of [...doomed.values()].reverse()) closed.push(await end(tx, each.execution, each.ending));
  for (const each of closed) {
    await announce(tx, each, each.ending !== ending || Boolean(ending.among?.has(each.agent.parent_id)));
    await reroute(tx, each, (id) => doomed.has(id));
    await wakeNext(tx, each.execution);
  }
}

/** Whichever was queued behind an execution: in its conversation, and in its agent's pool. */
async function wakeNext(tx: Tx, { agent_id, conversation, pooled }: Execution): Promise<void> {
  const { status, idle } = await agents.get(tx, agent_id);
  if (status === idle) return;
  const next = [await executions.firstOpenIn(tx, conversation), pooled && (await executions.nextInPool(tx, agent_id))];
  for (const id of next) if (id && (await executions.get(tx, id)).status === "queued") await tx.wake(id);
}

async function end(tx: Tx, open: Execution, ending: Ending): Promise<Closed> {
  const { status } = ending;
  const { output = null, error = null } = tx.settings.secrets.mask({ output: ending.output, error: ending.error });
  const execution = { ...open, status, output, error, ended_at: tx.now };
  const { id, agent_id, definition } = execution;
  await executions.update(tx, id, { status, output, error, ended_at: tx.now, progress: {} });
  if (!definition.steps) await conversations.update(tx, open.conversation, { active_at: tx.now });
  await timers.clear(tx, id);
  // One that completes has no call in flight. Otherwise its worker settles that, and if it is dead, another must.
  const call = status === "completed" ? undefined : await spend.reservationOf(tx, id);
  if (call) await tx.wake(id);
  await cancelApprovals(tx, execution);
  await tellOfStoppedJobs(tx, open);
  await tellChatOfEnd(tx, execution);
  tx.signal({ type: "closed", execution_id: id });
  // Events outlive the row, which goes when its agent is removed.
  const about = {
    duration_ms: open.started_at && msBetween(open.started_at, tx.now),
    run_id: runOf(open),
    started_by: open.started_by,
    mode: definition.mode,
  };
  if (status === "completed") emit(tx, "execution.completed", open, { preview: glimpse(outputText(output)), ...about });
  else if (status === "failed") emit(tx, "execution.failed", open, { error: error ?? "", ...about });
  else
    emit(tx, "execution.killed", open, {
      error: error ?? "",
      ...about,
      call_ms: call ? msBetween(call.created_at, tx.now) : null,
    });

  const agent = await agents.get(tx, agent_id);
  const { activity, changed } = open.progress;
  await restate(tx, agent, {
    idle: idleAfter(agent, definition, status),
    last_outcome: outcomeOf(execution),
    failures: failuresAfter(agent, execution),
    ...(output && { output_execution: id }),
    // A step whose outcome is unknown must not run again on the same value, until the owner says so.
    ...(activity?.is === "in_flight" && changed && { seen: { ...agent.seen, ...awaitingOwner(changed) } }),
  });
  return { execution, agent, ending, followers: await follows.release(tx, id) };
}

function failuresAfter({ failures }: Agent, { status, attended }: Execution): number {
  if (status === "completed") return 0;
  return status === "failed" && !attended ? failures + 1 : failures;
}

/** Tells those who are to know, and wakes those who waited. */
async function announce(tx: Tx, { execution, agent, ending, followers }: Closed, isSwept: boolean): Promise<void> {
  const open: (Execution & { holds: boolean })[] = [];
  for (const { id, holds } of followers) {
    const follower = await executions.findOpen(tx, id);
    if (follower) open.push({ ...follower, holds });
  }
  const failures = failuresAfter(agent, execution);
  const parent = execution.definition.report_to === OWNER && !execution.started_by ? OWNER : agent.parent_id;
  const facts = {
    execution,
    parent: mayTellParent(execution, agent) ? parent : OWNER,
    // A pipeline reads no messages while it runs. It takes an outcome with a `collect` step.
    waiting: open.filter(
      ({ agent_id, holds, definition }) => agent_id === agent.parent_id || (holds && !definition.steps),
    ),
    endedBy: isSwept ? undefined : ending.by,
    isSwept,
    isSilent: Boolean(ending.silent),
    sameAsLast: outcomeOf(execution) === agent.last_outcome,
    failures,
  };
  let listeners = whoIsTold(facts);
  if (facts.parent !== OWNER && listeners.some(({ reader }) => !reader))
    listeners = whoIsTold({ ...facts, parent: await pastScripts(tx, execution, agent) });
  if (!execution.started_by && isRecovery(execution, agent.failures))
    await announceRecovery(tx, { ...agent, parent_id: parent }, execution);
  for (const listener of listeners) await notify(tx, listener, execution, failures);
  for (const follower of open) await wake(tx, follower);
}

/** What was done for a guest goes to no agent that has others to serve. */
function mayTellParent({ provenance }: Execution, { one_shot }: Agent): boolean {
  return provenance.guest === undefined || one_shot;
}

/** News of a script's child, such as a follow-up's result, goes to whoever is above. It would start the script again. */
async function pastScripts(tx: Tx, execution: Execution, agent: Agent): Promise<string> {
  if (!mayTellParent(execution, agent)) return OWNER;
  const parent = agent.one_shot && agent.parent_id !== OWNER ? await agents.get(tx, agent.parent_id) : undefined;
  return parent && hasCodeStep(parent.spec) ? pastScripts(tx, execution, parent) : agent.parent_id;
}

/** Hands back what an execution did not read. Only what is news to the agent may start it again. */
async function reroute(tx: Tx, { execution, ending }: Closed, isClosing: (id: string) => boolean): Promise<void> {
  for (const message of await messages.unread(tx, execution.id)) {
    const agent = await agents.get(tx, execution.agent_id);
    const { origin, run } = message.provenance;
    const hadItsChance = message.id <= execution.opened_by && !isOff(agent);
    const isCancelled = run && hadItsChance && ending.by?.id === OWNER;
    const isPrivate =
      (message.kind === "job" && execution.pooled) ||
      (origin === "webhook" ? !isOff(agent) : keepsToItself(execution) && execution.origin !== "webhook");
    if (origin === "timer" || isCancelled || isPrivate) {
      await messages.update(tx, message.id, { is_read: true });
      // A delivery, a command's end, or what is a guest's, belongs in no other conversation, so the record of this one keeps it.
      if (!isPrivate) continue;
      const kept = inboxMessageOf(await messages.whole(tx, message));
      await entries.append(tx, execution, execution.conversation, { kind: "message", message: kept });
      continue;
    }
    const quiet = message.quiet || hadItsChance || isClosing(message.source_execution ?? "");
    const stays = !execution.pooled || (run && hadItsChance && !execution.definition.steps);
    const conversation = message.conversation ?? (stays ? execution.conversation : null);
    await messages.update(tx, message.id, { execution_id: null, quiet, conversation });
    if (!quiet) await route(tx, agent, { ...message, execution_id: null, conversation });
  }
}
