/** Deleting history. Each function does a bounded share and says how much, so that no transaction is long. */

import { agentIdOf } from "../core/lifecycle.ts";
import type { Link } from "../core/records.ts";
import * as conversations from "./conversations.ts";
import * as counters from "./counters.ts";
import * as executions from "./executions.ts";
import * as outbox from "./outbox.ts";
import type { Sql } from "./store.ts";
import { column } from "./table.ts";
import * as texts from "./texts.ts";

export const SHARE = 500;
const KEPT_PER_AGENT = 1000;

export const KEPT_MS = 30 * 86_400_000;
const HORIZON = "expired_until";
const LONGEST_STRIDE_MS = 2 * 86_400_000;

/**
 * The time before which history may be deleted now. It moves on by two days at most in one round, so that a clock that
 * jumps ahead does not take everything.
 */
export async function horizon(sql: Sql, wanted: number): Promise<number> {
  return Math.min(wanted, ((await lastHorizon(sql)) ?? wanted) + LONGEST_STRIDE_MS);
}

async function lastHorizon(sql: Sql): Promise<number | undefined> {
  const last = await counters.get(sql, HORIZON);
  if (last) return last;
  // Before the first round, it stands where a round at the time of the first event would have left it.
  const [oldest] = await column<number>(sql, "select at from events order by id limit 1");
  return oldest === undefined ? undefined : oldest - KEPT_MS;
}

/** The time to record on what must be kept for its full term. A clock that is far behind would have it expire at once. */
export async function keptFrom(sql: Sql, now: number): Promise<number> {
  return Math.max(now, ((await lastHorizon(sql)) ?? 0) + KEPT_MS);
}

/** The horizon goes back no faster than it moves on, so that `keptFrom` outlasts a round with a clock that is behind. */
export async function reached(sql: Sql, time: number): Promise<void> {
  await counters.set(sql, HORIZON, Math.max(time, ((await lastHorizon(sql)) ?? time) - LONGEST_STRIDE_MS));
}

/** A one-shot pipeline's first run holds the input for its later ones, and goes with its agent. */
const NOT_THE_INPUT = `not (conversation = executions.id
  and exists (select 1 from agents where agents.id = executions.agent_id and one_shot = 1)
  and not exists (select 1 from executions as older where older.agent_id = executions.agent_id and older.seq < executions.seq))`;
/** An agent's last good output stays, whatever its age. */
const NOT_THE_OUTPUT = "id <> coalesce((select output_execution from agents where agents.id = agent_id), '')";

/** One that got no reply may still have answered an earlier one's calls, or compacted their conversation. */
const NOT_NEEDED =
  "not exists (select 1 from entries where execution_id = executions.id and kind in ('result', 'summary'))";

const NOT_FORKED = `not exists (select 1 from entries join conversations on forked_from = entries.conversation
  where execution_id = executions.id and entries.id < fork_at)`;

/** Up to `limit` of an agent's executions, with all that is theirs. */
export async function eraseHistory(sql: Sql, agentId: string, limit: number): Promise<number> {
  return erase(sql, await column(sql, "select id from executions where agent_id = ? limit ?", agentId, limit));
}

/** Some of what a removed conversation holds and no fork reads. Its row goes last. */
export async function eraseConversation(sql: Sql, { id, agent_id }: Link): Promise<number> {
  await sql.write("delete from memories where conversation = ?", id);
  const shared = await conversations.sharedBelow(sql, id);
  const own = `select id from entries where conversation = ? and id >= ? limit ${10 * SHARE}`;
  const empty = `select id from executions where conversation = ? and ended_at is not null
    and not exists (select 1 from entries where execution_id = executions.id) limit ${SHARE}`;
  const erased =
    (await sql.run(`delete from entries where id in (${own})`, id, shared)) ||
    (await erase(sql, await column(sql, empty, id))) ||
    (await sql.run("delete from messages where agent_id = ? and is_read = 0 and conversation = ?", agent_id, id));
  const isGone = "not exists (select 1 from executions where executions.id = output_execution)";
  await sql.write(`update agents set output_execution = null where id = ? and ${isGone}`, agent_id);
  sql.known?.clear();
  if (erased || shared) return erased;
  await conversations.erase(sql, id);
  return 1;
}

async function erase(sql: Sql, ids: string[]): Promise<number> {
  for (const id of ids) {
    for (const name of ["entries", "messages", "approvals", "setups"]) {
      await sql.write(`delete from ${name} where execution_id = ?`, id);
    }
    await sql.write("delete from spend where scope = ?", id);
    await sql.write("delete from counters where name in (?, ?)", `spawned:${id}`, `alarms:${id}`);
    await sql.write("delete from links where run_id = ?", id);
    await executions.erase(sql, id);
  }
  return ids.length;
}

/** Executions from before `time` that used no model, but for each agent's last thousand. */
export async function expireExecutions(sql: Sql, time: number): Promise<number> {
  const crowded = "select agent_id from executions where used_model = 0 group by agent_id having count(*) > ?";
  for (const agentId of await column<string>(sql, crowded, KEPT_PER_AGENT)) {
    const ofAgent = "from executions where agent_id = ? and used_model = 0";
    const newestLost = `select seq ${ofAgent} order by seq desc limit 1 offset ${KEPT_PER_AGENT}`;
    const text = `select id ${ofAgent} and seq <= (${newestLost}) and ended_at < ?
      and ${NOT_THE_INPUT} and ${NOT_THE_OUTPUT} and ${NOT_NEEDED} and ${NOT_FORKED} limit ${SHARE}`;
    const erased = await erase(sql, await column(sql, text, agentId, agentId, time));
    if (erased) return erased;
  }
  return 0;
}

/** A conversation that nothing leads to unasked. */
const PUT_AWAY =
  "(state = 'archived' or (state = 'current' and is_fresh = 1 and name is null and last_message is not null))";

function dropEmptyConversations(sql: Sql, time: number): Promise<number> {
  const empty = `select id from conversations as one where ${PUT_AWAY} and active_at < ?
    and not exists (select 1 from executions where conversation = one.id)
    and not exists (select 1 from messages where agent_id = one.agent_id and is_read = 0 and conversation = one.id)
    and not exists (select 1 from conversations where forked_from = one.id) limit ${SHARE}`;
  sql.known?.clear();
  return sql.run(`delete from conversations where id in (${empty})`, time);
}

/** Idempotency keys, messages that were read outside any execution, and conversations whose history has gone. */
export async function expireLeftovers(sql: Sql, time: number): Promise<number> {
  const receipts = `select name from receipts where created_at < ? limit ${SHARE}`;
  const read = `select id from messages where is_read = 1 and execution_id is null and created_at < ? limit ${SHARE}`;
  return (
    (await dropEmptyConversations(sql, time)) +
    (await outbox.expire(sql, time, SHARE)) +
    (await sql.run(`delete from receipts where name in (${receipts})`, time)) +
    (await sql.run(`delete from messages where id in (${read})`, time))
  );
}

/** Executions from before `time`, with their transcripts. What the model of a conversation in use sees stays. */
export async function pruneExecutions(sql: Sql, time: number): Promise<number> {
  const inUse = `select id from conversations where not (${PUT_AWAY} and active_at < ?)
    union select conversation from executions where ended_at is null`;
  const followed =
    "select execution_id from messages where source_execution in (select id from executions where ended_at is null) and execution_id is not null";
  const isSummarised = `coalesce((select max(id) from entries where execution_id = executions.id), 0) < (
    select keeps_from from entries where conversation = executions.conversation and kind = 'summary' order by id desc limit 1)`;
  const text = `select id from executions where ended_at < ? and ${NOT_THE_INPUT} and ${NOT_THE_OUTPUT} and ${NOT_FORKED}
    and (conversation not in (${inUse}) or ${isSummarised}) and id not in (${followed}) limit ${SHARE}`;
  // A fork that goes lets go of its source.
  while (await dropEmptyConversations(sql, time));
  const ids = await column<string>(sql, text, time, time);
  await erase(sql, ids);
  for (const agentId of new Set(ids.map(agentIdOf))) await texts.dropUnused(sql, agentId);
  return ids.length;
}

/** One-shots that have been idle since before `time`, with no child or reminder left, and no work going on above them. */
export function finishedOneShots(sql: Sql, time: number): Promise<string[]> {
  const text = `select id from agents as one where one_shot = 1 and status = idle and active_at < ?
    and not exists (select 1 from agents where parent_id = one.id) and id not in (select agent_id from reminders)
    and not exists (select 1 from messages where agent_id = one.id and is_read = 0 and kind = 'post' and quiet = 0)
    and not exists (select 1 from executions where agent_id = one.parent_id and ended_at is null) limit ${SHARE}`;
  return column(sql, text, time);
}
