/** What ATN itself tells a model. None of it is system text, which must stay the same for the prompt cache. */
import { amountOf, isLow, nameOf, type Standing } from "../../core/budget.ts";
import { callsOf, type Turn } from "../../core/conversation.ts";
import { prompt } from "../../core/package.ts";
import { worktreeOf } from "../../core/places.ts";
import type { Execution } from "../../core/records.ts";
import { iso } from "../../core/text.ts";
import type { Workspace } from "../../sandbox/workspace.ts";
import type { Tx } from "../../store/store.ts";
import { workspaceNotes } from "../../tools/workspace-notes.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import type { Thread } from "./thread.ts";

/** Notes by topic. Each is said again only when it changes, or when compaction has dropped it. */
export type Notes = Record<string, string | undefined>;

const REPEATS = 3;

export async function surroundings(
  execution: Execution,
  toolbox: Toolbox,
  workspace: Workspace,
  home: string,
): Promise<Notes> {
  const hasFiles = toolbox.has("read_file") || toolbox.has("bash");
  const { agentsMd, skills } = hasFiles ? await workspaceNotes(workspace, home) : {};
  const branch =
    execution.place.base &&
    `It is a git worktree on the branch ${worktreeOf(execution.agent_id).branch}. Commit your work there.`;
  return {
    place: hasFiles ? [`Your workspace is ${workspace.root}`, branch].filter(Boolean).join("\n") : undefined,
    agents_md: agentsMd && `The workspace's AGENTS.md says:\n\n${agentsMd}`,
    skills: toolbox.has("load_skill") ? skills && `${prompt("skills")}\n\n${skills}` : undefined,
    connectors: aboutConnectors(toolbox),
  };
}

function aboutConnectors({ trouble, instructions }: Toolbox): string | undefined {
  // Every line is marked, so that a server cannot end its quotation and go on in ATN's voice.
  const quotations = instructions.map(
    ({ connector, text }) => `The connector ${connector} says:\n${text.replace(/^/gm, "> ")}`,
  );
  if (quotations.length) quotations.unshift(prompt("connector-instructions"));
  return [...trouble, ...quotations].join("\n\n") || undefined;
}

export function identity(agentId: string, parentId: string, now: number): string {
  return `Your id is ${agentId}, and your parent is ${parentId}. Today is ${iso(now).slice(0, 10)} (UTC).`;
}

export async function tell(tx: Tx, thread: Thread, notes: Notes): Promise<void> {
  for (const [topic, text] of Object.entries(tx.settings.secrets.mask(notes))) {
    if (text && thread.notes.get(topic) !== text) await thread.add(tx, { kind: "note", topic, text });
  }
}

/** Says once that a budget is nearly spent, so that the agent can wrap up. */
export async function warnOfBudgets(tx: Tx, thread: Thread, standings: Standing[]): Promise<void> {
  for (const { limit, spent } of standings.filter(isLow)) {
    const topic = `budget ${limit.scope} ${limit.key} ${limit.period ? iso(tx.now).slice(0, 10) : ""}`;
    if (thread.notes.has(topic)) continue;
    const left = amountOf(limit, Math.max(0, limit.amount - spent));
    await thread.add(tx, {
      kind: "note",
      topic,
      text: `Only ${left} are left of ${nameOf(limit)}. ${prompt("low-budget")}`,
    });
  }
}

export async function warnOfRepeats(tx: Tx, thread: Thread): Promise<void> {
  const recent = thread.turns.slice(-2 * REPEATS).map(essence);
  const isStuck = recent.length === 2 * REPEATS && recent.every((each, index) => each && each === recent[index % 2]);
  if (isStuck) await thread.add(tx, { kind: "note", text: prompt("repeating") });
}

function essence(turn: Turn): string | undefined {
  if (turn.role === "user") return undefined;
  if (turn.role === "tool") return JSON.stringify(turn.results.map(({ text }) => text));
  return JSON.stringify(callsOf(turn.parts).map(({ name, input }) => [name, input]));
}
