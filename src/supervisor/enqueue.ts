import { limitsIn } from "../core/budget.ts";
import { type ModelFields, OWNER, resolve } from "../core/definition.ts";
import { placeOf } from "../core/places.ts";
import type { Agent, Conversation, Execution, Message, Progress } from "../core/records.ts";
import * as agents from "../store/agents.ts";
import * as counters from "../store/counters.ts";
import * as executions from "../store/executions.ts";
import * as follows from "../store/follows.ts";
import type { Tx } from "../store/store.ts";
import { authorsOf } from "./authority.ts";
import { setStatus } from "./status.ts";

export interface RunOptions {
  /** Used in place of the agent's own, for this execution alone. */
  model?: Pick<ModelFields, "provider" | "model"> | undefined;
  attended?: boolean;
  compact?: Progress["compact"];
}

export interface Start extends RunOptions {
  /** The execution that will wait for it. */
  above: Execution | undefined;
  /** A pipeline has none. */
  conversation: Conversation | undefined;
  pooled: boolean;
  cwd: string | null;
  schema: Record<string, unknown> | undefined;
  context: unknown;
}

/** Queues a new execution for a message, and pins all that it begins with. */
export async function enqueue(tx: Tx, agent: Agent, message: Message, start: Start): Promise<Execution> {
  const { above, conversation, pooled, cwd, schema, context = null } = start;
  // No agent's id has an @, so the two kinds can share the table of spend.
  const id = `${agent.id}@${await counters.next(tx, `executions:${agent.id}`)}`;
  const definition = { ...resolve(agent.id, agent.spec, agent.files), ...start.model, output_schema: schema };
  const { is_output: _, typed: __, run: ___, ...provenance } = message.provenance;
  const { origin, run_id = id } = provenance;
  const guest = conversation?.guest ?? provenance.guest;
  const lineage = above ? [...above.lineage, { id: above.id, agent_id: above.agent_id }] : [];

  // An agent cannot escape its budget per execution by making a child that starts by itself.
  const absent = agent.authors.filter((author) => !lineage.some((link) => link.agent_id === author));
  const limits = [agent, ...(await authorsOf(tx, absent)).found]
    .flatMap((holder) => limitsIn(holder.spec.budgets, holder.id))
    .flatMap((limit) => (limit.period ? [] : [{ ...limit, scope: id }]));

  const execution: Execution = {
    id,
    agent_id: agent.id,
    status: "queued",
    epoch: 0,
    definition,
    authors: agent.authors,
    place: placeOf(agent, cwd, tx.settings.home),
    conversation: conversation?.id ?? id,
    pooled,
    context,
    started_by: above?.id ?? null,
    lineage,
    payers: [...new Set([agent.id, ...agent.ancestors, ...(above?.payers ?? []), OWNER])],
    limits: [...limits, ...(above?.limits ?? [])],
    origin,
    provenance: { ...provenance, run_id, guest, cwd: cwd ?? undefined },
    attended: start.attended ?? false,
    opened_by: message.id,
    progress: { compact: start.compact },
    used_model: false,
    model: null,
    output: null,
    error: null,
    created_at: tx.now,
    started_at: null,
    ended_at: null,
  };
  await executions.insert(tx, execution);
  if (above) await follows.add(tx, above.id, id, true);
  const current = await agents.get(tx, agent.id);
  await setStatus(tx, current, current.status === "waiting" ? "waiting" : "running");
  await tx.wake(id);
  return execution;
}
