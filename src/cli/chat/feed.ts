import type { AtnEvent } from "../../core/events.ts";
import { isOpen } from "../../core/lifecycle.ts";
import { outputText } from "../../core/text.ts";
import type { Client, ResultOf } from "../../runtime/client.ts";
import { stepText } from "../events.ts";
import { failureOf } from "../results.ts";
import { dim, type Text, yellow } from "../terminal/text.ts";
import type { CallItem, Item } from "./items.ts";

type Entry = ResultOf<"get_transcript">[number];

/** A chat opens with no more of its history than this. */
const PAGE = 200;

export interface Source {
  agent: string;
  /** A pipeline has none, and nor has a chat before its first message. */
  conversation: string | null;
  /** Those to follow, or to show the end of. With no conversation, the first is what is read. */
  executions: string[];
}

interface Sent {
  message_id: number | null;
  execution_id: string | null;
  conversation: string | null;
}

export interface Feed {
  readonly agent: string;
  readonly conversation: string | null;
  /** Oldest first. An item that changes is replaced, so that its lines can be kept by its identity. */
  readonly items: Item[];
  /** The executions that are at work in it. */
  readonly open: ReadonlySet<string>;
  /** Of the last reply. */
  contextTokens: number;
  hear(event: AtnEvent): void;
  /** Shows a message as waiting until it is read, and follows the work that it starts. */
  expect(text: string, sending: Promise<Sent>): void;
  /** Adds it after all that has been heard so far. */
  add(item: Item): void;
  /** Resolves when all that has been heard is in `items`. */
  shown(): Promise<void>;
}

interface Listeners {
  onChange(): void;
  onError(error: unknown): void;
}

export function openFeed(client: Client, source: Source, { onChange, onError }: Listeners): Feed {
  const { agent } = source;
  const items: Item[] = [];
  const open = new Set<string>();
  let { conversation } = source;
  let [execution] = source.executions;
  let writing: Extract<Item, { is: "text" | "thinking" }> | undefined;
  let unread: { item: Item; sent?: Sent }[] = [];
  /** Entries that were read from the store before their events came. */
  const ahead: Entry[] = [];
  let lastId = 0;
  let queue = Promise.resolve();

  /** One at a time, so that what is shown keeps the order of the events. */
  function inTurn(act: () => unknown): void {
    queue = queue.then(act).then(onChange, onError);
  }

  async function read(page: { after?: number }): Promise<Entry[]> {
    const where = conversation ? { conversation } : { execution_id: execution };
    if (!conversation && !execution) return [];
    const entries = await client.call("get_transcript", { agent_id: agent, limit: PAGE, ...where, ...page });
    lastId = entries.at(-1)?.id ?? lastId;
    return entries;
  }

  /** Shows the stored entries, up to the first that is not yet due. */
  async function advance(isDue: (entry: Entry) => boolean): Promise<void> {
    for (;;) {
      if (!ahead.length) ahead.push(...(await read({ after: lastId })));
      const [next] = ahead;
      if (!next || !isDue(next)) return;
      take(next);
      ahead.shift();
    }
  }

  function take(entry: Entry): void {
    switch (entry.kind) {
      case "message":
        unread = unread.filter(({ sent }) => sent?.message_id !== entry.message.id);
        items.push({ is: "message", message: entry.message });
        break;
      case "reply":
        writing = undefined;
        feed.contextTokens = entry.tokens.input + entry.tokens.output;
        for (const part of entry.parts) {
          if (part.type === "call") items.push({ is: "call", id: part.id, name: part.name, input: part.input });
          else if (part.text.trim()) items.push({ is: part.type, text: part.text });
        }
        break;
      case "result":
        changeCall(entry.result.call_id, { result: entry.result });
        break;
      case "summary":
        items.push({ is: "output", title: "The conversation was compacted to these notes", text: entry.text });
        break;
      case "step":
        items.push({ is: "output", title: stepText(entry), text: outputText(entry.output) });
        break;
    }
  }

  function changeCall(id: string, change: Partial<CallItem>): void {
    const index = items.findLastIndex((item) => item.is === "call" && item.id === id);
    const call = items[index];
    if (call?.is === "call") items[index] = { ...call, ...change };
  }

  function stopCalls(): void {
    for (const [index, item] of items.entries()) {
      if (item.is === "call" && !item.result && item.state !== "stopped") items[index] = { ...item, state: "stopped" };
    }
  }

  const note = (line: Text) => void items.push({ is: "lines", lines: [line] });

  async function end(id: string, words?: Text): Promise<void> {
    await advance(({ execution_id }) => execution_id === id || !open.has(execution_id));
    open.delete(id);
    if (writing?.is === "text") items.push(writing);
    writing = undefined;
    stopCalls();
    if (!words) return;
    unread = unread.filter(({ sent }) => sent?.execution_id !== id);
    note(words);
  }

  async function apply({ type, data, execution_id: id }: AtnEvent): Promise<void> {
    if (type === "execution.started" && id && conversation && data.conversation === conversation) open.add(id);
    if (!id || !open.has(id)) return;
    switch (type) {
      case "model.delta":
        if (data.type !== "call")
          writing = { is: data.type, text: (writing?.is === data.type ? writing.text : "") + data.text };
        return;
      case "model.retried":
        if (writing) note(dim(`The model failed, and is asked again: ${data.error}`));
        writing = undefined;
        return;
      case "message.read":
        return advance(({ kind }) => kind !== "reply" && kind !== "result");
      case "model.completed":
      case "tool.completed":
        await advance((entry) => entry.id <= (data.entry_id ?? 0));
        writing = undefined;
        return;
      case "tool.started":
        return changeCall(data.call_id, { state: "running" });
      case "step.completed":
        return advance(() => true);
      case "execution.restarted":
        return note([yellow(`${agent} failed, and starts again: `), data.error]);
      case "execution.completed":
        return end(id);
      case "execution.failed":
        return end(id, failureOf({ agent, status: "failed", error: data.error }));
      case "execution.killed":
        return end(id, failureOf({ agent, status: "killed", error: data.error }));
    }
  }

  const feed: Feed = {
    agent,
    open,
    contextTokens: 0,
    get conversation() {
      return conversation;
    },
    get items() {
      return [...items, ...(writing ? [{ ...writing, isWriting: true }] : []), ...unread.map(({ item }) => item)];
    },
    hear(event) {
      if (event.agent_id === agent) inTurn(() => apply(event));
    },
    expect(text, sending) {
      const waiting: (typeof unread)[number] = { item: { is: "unread", text } };
      unread.push(waiting);
      onChange();
      // Whoever sent it reports a failure.
      const outcome = sending.catch(() => undefined);
      inTurn(async () => {
        const sent = await outcome;
        const isRead = items.some((item) => item.is === "message" && item.message.id === sent?.message_id);
        if (!sent || isRead) unread = unread.filter((each) => each !== waiting);
        if (!sent?.execution_id) return;
        waiting.sent = sent;
        conversation = sent.conversation;
        execution = sent.execution_id;
        open.add(execution);
      });
    },
    add: (item) => inTurn(() => items.push(item)),
    shown: () => queue,
  };

  inTurn(async () => {
    // One that has just ended may have had its last event before this feed began to listen.
    const ends: Text[] = [];
    for (const execution_id of source.executions) {
      const [found] = await client.call("get_execution_tree", { execution_id, limit: 1 });
      if (found && isOpen(found.status)) open.add(execution_id);
      else if (found?.error) ends.push(failureOf({ agent, status: found.status, error: found.error }));
    }
    const entries = await read({});
    if (entries.length === PAGE) note(dim(`\`atn transcript ${agent}\` has what came before this.`));
    for (const entry of entries) take(entry);
    const next = items.find((item) => item.is === "call" && !item.result);
    if (!open.size) stopCalls();
    else if (next?.is === "call") changeCall(next.id, { state: "running" });
    ends.forEach(note);
  });
  return feed;
}
