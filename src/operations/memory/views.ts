/** Notes and hits, as callers get them. */
import { resolve } from "node:path";
import { dayOf, type Memory, quoted } from "../../core/memory.ts";
import { defused } from "../../core/render.ts";
import { iso } from "../../core/text.ts";
import type { Tx } from "../../store/store.ts";

export function memoryView(tx: Tx, memory: Memory) {
  const { id, text, scope, workspace, agent_id, conversation, untrusted, author, created_at } = memory;
  return {
    id,
    text,
    scope,
    workspace: workspace === null ? null : resolve(tx.settings.home, workspace),
    agent_id,
    conversation,
    untrusted,
    author,
    created_at: iso(created_at),
  };
}

export type MemoryView = ReturnType<typeof memoryView>;

export type Hit =
  | ({ type: "note" } & MemoryView)
  | { type: "conversation"; conversation: string; created_at: string; said: { source: string; text: string }[] };

export function hitsText(hits: Hit[]): string {
  return defused(hits.map(hitText).join("\n\n")) || "Nothing matches. Try other words.";
}

function hitText(hit: Hit): string {
  if (hit.type === "note") return quoted(hit);
  // Further lines are indented, so that none can pass for another speaker's.
  const lines = hit.said.map(({ source, text }) => `${source}: ${text.replace(/^/gm, "  ").trimStart()}`);
  return [`[${dayOf(hit.created_at)}, ${hit.conversation}]`, ...lines].join("\n");
}
