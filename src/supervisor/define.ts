/** Creating and changing an agent's row, whether a file, the owner or an agent asks. */
import { heartbeatOf, OWNER, resolve, type Spec } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { isOff, titleOf } from "../core/lifecycle.ts";
import type { Agent, IdleStatus } from "../core/records.ts";
import { isPooled } from "../core/routing.ts";
import { nextFire } from "../core/schedule.ts";
import { fingerprint } from "../core/text.ts";
import * as agents from "../store/agents.ts";
import { emit } from "../store/events.ts";
import * as executions from "../store/executions.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import * as timers from "../store/timers.ts";
import { close } from "./close.ts";
import { route } from "./route.ts";
import { restate } from "./status.ts";
import { completeKills } from "./stop-finished.ts";

export type Source = Partial<
  Pick<Agent, "files" | "file" | "has_file" | "authors" | "granted" | "one_shot" | "created_in">
>;

async function ancestorsUnder(tx: Tx, parentId: string, id: string): Promise<string[]> {
  if (parentId === OWNER) return [];
  const parent = await agents.find(tx, parentId);
  if (!parent) throw new AtnError("invalid", `parent_id: there is no agent "${parentId}"`);
  const ancestors = [...parent.ancestors, parentId];
  if (ancestors.includes(id)) throw new AtnError("invalid", `parent_id: ${id} would be its own ancestor`);
  const { depth } = tx.settings.config.limits;
  if (ancestors.length >= depth) {
    throw new AtnError("refused", `The tree may be ${depth} agents deep (limits.depth), and ${id} would be deeper.`);
  }
  return ancestors;
}

export async function define(tx: Tx, id: string, parentId: string, spec: Spec, source: Source): Promise<Agent> {
  const idle = spec.active === false ? "registered" : "active";
  const agent: Agent = {
    id,
    parent_id: parentId,
    ancestors: await ancestorsUnder(tx, parentId, id),
    spec,
    files: {},
    file: null,
    has_file: false,
    authors: [],
    granted: null,
    one_shot: false,
    exposed: spec.expose_as_tool ?? false,
    idle,
    status: idle,
    output_execution: null,
    last_outcome: null,
    failures: 0,
    seen: {},
    created_in: null,
    created_by: source.authors?.[0] ?? OWNER,
    created_at: tx.now,
    defined_at: tx.now,
    active_at: tx.now,
    ...source,
  };
  await agents.insert(tx, agent);
  emit(tx, "agent.created", id, { parent_id: parentId, title: titleOf(agent), status: idle });
  await arm(tx, agent);
  return agent;
}

/** Open executions keep the definition that they were queued with. */
export async function redefine(tx: Tx, before: Agent, parentId: string, spec: Spec, source: Source): Promise<Agent> {
  const { id } = before;
  const differs = (key: keyof Spec) => fingerprint([before.spec[key]]) !== fingerprint([spec[key]]);
  if (parentId !== before.parent_id) await move(tx, before, parentId);
  if (differs("schedule")) await timers.clear(tx, id, "schedule");
  if (differs("heartbeat")) await timers.clear(tx, id, "heartbeat");
  const hasPool = (of: Spec) => isPooled(resolve(id, of, {}), "timer");
  if (hasPool(spec) && !hasPool(before.spec)) await messages.moveToPool(tx, id);
  const seen = differs("steps") ? {} : before.seen;
  await agents.update(tx, id, { ...source, spec, seen, defined_at: tx.now, exposed: spec.expose_as_tool ?? false });
  const agent = await agents.get(tx, id);
  emit(tx, "agent.updated", id, { parent_id: parentId, title: titleOf(agent) });

  const isOn = spec.active !== false;
  if (isOn !== (before.spec.active !== false)) return isOn ? switchOn(tx, agent) : switchOff(tx, agent, "registered");
  await arm(tx, agent);
  return agent;
}

async function move(tx: Tx, agent: Agent, parentId: string): Promise<void> {
  const above = await ancestorsUnder(tx, parentId, agent.id);
  for (const each of await agents.subtree(tx, agent.id)) {
    await agents.update(tx, each.id, { ancestors: [...above, ...each.ancestors.slice(agent.ancestors.length)] });
  }
  await agents.update(tx, agent.id, { parent_id: parentId });
}

/** Sets the timers that an agent should have and lacks. A timer of one that is off ends when it next fires. */
async function arm(tx: Tx, agent: Agent): Promise<void> {
  if (isOff(agent)) return;
  const { id: subject, spec } = agent;
  const due = spec.schedule === undefined ? undefined : nextFire(spec.schedule, tx.now);
  if (due) await timers.ensure(tx, { kind: "schedule", subject, due });
  if (spec.heartbeat) {
    await timers.ensure(tx, { kind: "heartbeat", subject, due: tx.now + heartbeatOf(spec.heartbeat).interval });
  }
}

export async function switchOn(tx: Tx, agent: Agent): Promise<Agent> {
  const off = await completeKills(tx, agent);
  if (!isOff(off)) return off;
  await timers.clear(tx, off.id, "schedule");
  await timers.clear(tx, off.id, "heartbeat");
  await arm(tx, await restate(tx, off, { idle: "active" }));
  for (const message of await messages.unclaimed(tx, off.id)) await route(tx, await agents.get(tx, off.id), message);
  return agents.get(tx, off.id);
}

/** Work that has begun goes on to its end. Work that has not is cancelled, and its messages are kept. */
export async function switchOff(
  tx: Tx,
  agent: Agent,
  idle: Extract<IdleStatus, "stopped" | "registered">,
): Promise<Agent> {
  await restate(tx, agent, { idle });
  await timers.clear(tx, agent.id, "schedule");
  const queued = (await executions.openOf(tx, agent.id)).filter(({ status }) => status === "queued");
  await close(tx, queued, { status: "killed", error: `Cancelled, as ${agent.id} is ${idle}.`, silent: true });
  return agents.get(tx, agent.id);
}
