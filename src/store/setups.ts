/** The system text and tools that an execution's model was given. */
import type { ToolSpec } from "../core/conversation.ts";
import type { Link } from "../core/records.ts";
import type { Settings, Sql, Tx } from "./store.ts";
import * as texts from "./texts.ts";

export interface Setup {
  /** ATN's own instructions, which many agents share, and then the agent's. */
  system: { builtIn: string; own: string };
  tools: ToolSpec[];
}

export const systemText = ({ system }: Setup) => [system.builtIn, system.own].filter(Boolean).join("\n\n");

export async function record(tx: Tx, { id, agent_id }: Link, conversation: string, { system, tools }: Setup) {
  const [shared, own] = [JSON.stringify([system.builtIn, tools]), JSON.stringify(system.own)];
  const text = "insert into setups values (?, ?, ?, ?, ?) on conflict do nothing";
  if (!(await tx.run(text, id, conversation, texts.hashOf(shared), texts.hashOf(own), tx.now))) return;
  await texts.put(tx, agent_id, own);
  const known = stored.get(tx.settings) ?? new Set();
  if (known.has(shared)) return;
  tx.atCommit((sql) => texts.put(sql, texts.SHARED, shared));
  tx.afterCommit(() => stored.set(tx.settings, known.add(shared)));
}

/** The shared texts that this process has stored. They are few, and are never deleted. */
const stored = new WeakMap<Settings, Set<string>>();

/** One for each cognitive step, and another if its tools changed while it waited. Oldest first. */
export async function of(sql: Sql, { id, agent_id }: Link): Promise<(Setup & { conversation: string })[]> {
  const text = "select * from setups where execution_id = ? order by created_at, conversation";
  const found = await sql.all<{ conversation: string; shared: string; own: string }>(text, id);
  return Promise.all(
    found.map(async ({ conversation, shared, own }) => {
      const [builtIn, tools] = await texts.get<[string, ToolSpec[]]>(sql, texts.SHARED, shared);
      return { conversation, system: { builtIn, own: await texts.get<string>(sql, agent_id, own) }, tools };
    }),
  );
}
