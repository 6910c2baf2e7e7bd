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
  const shared = sharedPart(system.builtIn, tools);
  const own = JSON.stringify(system.own);
  const text = "insert into setups values (?, ?, ?, ?, ?) on conflict do nothing";
  await tx.write(text, id, conversation, shared.hash, await texts.put(tx, agent_id, own), tx.now);
  if (shared.storedIn.has(tx.settings)) return;
  const put = (sql: Sql) => texts.put(sql, texts.SHARED, shared.json);
  if (tx.tree === undefined) await put(tx);
  else tx.atCommit(put);
  tx.afterCommit(() => shared.storedIn.add(tx.settings));
}

interface SharedPart {
  json: string;
  hash: string;
  /** It is never deleted. */
  storedIn: WeakSet<Settings>;
}

/** Agents with the same tools share one list of them, and so what is derived from it. */
const sharedParts = new WeakMap<ToolSpec[], Map<string, SharedPart>>();

function sharedPart(builtIn: string, tools: ToolSpec[]): SharedPart {
  const known = sharedParts.get(tools) ?? new Map<string, SharedPart>();
  sharedParts.set(tools, known);
  if (!known.has(builtIn)) {
    const json = JSON.stringify([builtIn, tools]);
    known.set(builtIn, { json, hash: texts.hashOf(json), storedIn: new WeakSet() });
  }
  return known.get(builtIn) as SharedPart;
}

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
