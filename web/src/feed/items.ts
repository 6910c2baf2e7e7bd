/** Turns a transcript into what the feed shows, one item a row. */

import { type Entry, type Execution, type InboxMessage, OWNER, type ToolResult } from "../api/types.ts";
import type { Scope, ThreadState } from "../state/thread.ts";
import { type Fleet, fleetIn } from "./reports.tsx";

export interface Call {
  kind: "call";
  id: string;
  name: string;
  input: string;
  result?: ToolResult;
  /** How it stands for as long as it has no result. */
  state: Execution["status"];
}

export interface Step {
  kind: "step";
  index: number;
  execution: Execution;
  output?: Record<string, unknown>;
}

export interface Message {
  kind: "message";
  message: InboxMessage & { source_execution: string | null };
  /** When it was sent. */
  at: string;
  isUnread?: boolean;
  /** The execution that it began, if it is the owner's. */
  began?: string | undefined;
}

export type Item = { key: string } & (
  | Message
  | { kind: "briefing"; fleet: Fleet }
  /** Stands for unread messages that are not on the page. */
  | { kind: "unread" }
  | { kind: "text" | "thinking"; text: string }
  | { kind: "aside"; label: string; text: string }
  | { kind: "ending"; execution: Execution }
  | { kind: "fork" }
  | Call
  | Step
);

type Source = Pick<ThreadState, "entries" | "executions" | "shown" | "hasOlder" | "unread" | "hasOlderUnread">;

export function isWithin(scope: Scope, execution: Execution | undefined): boolean {
  if (scope.execution_id) return execution?.id === scope.execution_id;
  return !scope.conversation || execution?.conversation === scope.conversation;
}

function partsOf(entry: Entry, state: Call["state"]): Item[] {
  const key = String(entry.id);
  switch (entry.kind) {
    case "message": {
      const message = { ...entry.message, source_execution: entry.source_execution };
      const began = message.source === OWNER && entry.task === "opening" ? entry.execution_id : undefined;
      return [{ key: `m${message.id}`, kind: "message", message, at: entry.sent_at, began }];
    }
    case "prompt":
      return [{ key, kind: "aside", label: "Prompt", text: entry.text }];
    case "note": {
      const fleet = fleetIn(entry.text);
      if (fleet) return [{ key, kind: "briefing", fleet }];
      // A note with a topic is routine: the agent's name, its workspace, the date.
      return entry.topic ? [] : [{ key, kind: "aside", label: "Note from ATN", text: entry.text }];
    }
    case "summary":
      return [{ key, kind: "aside", label: "Earlier turns were summarised for the model", text: entry.text }];
    case "reply":
      return entry.parts.flatMap((part, index): Item[] => {
        const key = `${entry.id}.${index}`;
        if (part.type === "call")
          return [{ key, kind: "call", id: part.id, name: part.name, input: part.input, state }];
        return part.text.trim() ? [{ key, kind: part.type, text: part.text }] : [];
      });
    default:
      return [];
  }
}

export function itemsOf(source: Source, scope: Scope): Item[] {
  const { entries, shown } = source;
  const known = [...source.executions.values()];
  const since = source.hasOlder ? (entries[0]?.at ?? "") : "";
  const lastOf = new Map(entries.map(({ execution_id, id }) => [execution_id, id]));
  // What a fork's source did after the fork is no part of the fork's history.
  const isInherited = ({ id, ended_at }: Execution) => shown && lastOf.has(id) && (ended_at ?? "") <= shown.created_at;
  const endings = known
    .filter((each) => each.ended_at && each.ended_at >= since && (isWithin(scope, each) || isInherited(each)))
    .sort((a, b) => Date.parse(b.ended_at ?? "") - Date.parse(a.ended_at ?? ""));

  const items: Item[] = [];
  const calls = new Map<string, Call>();
  const steps = new Map<string, Step>();

  function stepOf(execution: Execution, index: number): Step {
    const key = `${execution.id}/${index}`;
    const known = steps.get(key);
    if (known) return known;
    const step = { key, kind: "step", index, execution } as const;
    steps.set(key, step);
    items.push(step);
    return step;
  }

  function endBefore(entry?: Pick<Entry, "id" | "at">): void {
    for (let next = endings.at(-1); next; next = endings.at(-1)) {
      if (entry && ((next.ended_at ?? "") > entry.at || (lastOf.get(next.id) ?? 0) >= entry.id)) return;
      // A step that fails leaves no entry. It is the one after the last that did.
      const failed = next.steps.findLastIndex((_, index) => steps.get(`${next.id}/${index}`)?.output) + 1;
      if (next.error && next.started_at && next.steps[failed] && lastOf.has(next.id)) stepOf(next, failed);
      if (next.cut_off) items.push({ key: `${next.id} cut off`, kind: "text", text: next.cut_off });
      items.push({ key: next.id, kind: "ending", execution: next });
      endings.pop();
    }
  }

  const lastInherited = shown && entries.findLast(({ conversation }) => conversation !== shown.id);

  for (const entry of entries) {
    endBefore(entry);
    const execution = source.executions.get(entry.execution_id);
    const inStep = entry.conversation.split("/")[1];
    if (execution && inStep) stepOf(execution, Number(inStep));
    if (execution && entry.kind === "step") stepOf(execution, entry.index).output = entry.output;
    // A fork may hold the result of a call that its source made.
    const thread = shown?.id ?? entry.conversation;
    if (entry.kind === "result") {
      const call = calls.get(`${thread} ${entry.result.call_id}`);
      if (call) call.result = entry.result;
    }
    const isAtWork = execution && !execution.ended_at && isWithin(scope, execution);
    for (const item of partsOf(entry, isAtWork ? execution.status : "killed")) {
      if (item.kind === "call") calls.set(`${thread} ${item.id}`, item);
      items.push(item);
    }
    if (shown && entry === lastInherited) {
      endBefore({ id: entry.id + 1, at: shown.created_at });
      items.push({ key: "fork", kind: "fork" });
    }
  }

  // What is still unread takes its place by time among the endings, so that a message comes before its failure.
  const unread = scope.execution_id ? [] : source.unread.filter(({ kind }) => kind !== "heartbeat");
  for (const message of unread) {
    endBefore({ id: Number.MAX_SAFE_INTEGER, at: message.at });
    if (source.hasOlderUnread && message === unread[0]) items.push({ key: "unread", kind: "unread" });
    items.push({ key: `m${message.id}`, kind: "message", message, at: message.at, isUnread: true });
  }
  endBefore();
  for (const execution of known)
    if (execution.step !== null && isWithin(scope, execution)) stepOf(execution, execution.step);
  return items;
}
