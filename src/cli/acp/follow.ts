/** Reads the event stream, and shows the editor all that happens in its sessions and beneath them. */
import pLimit from "p-limit";
import type { AtnEvent, EventOf } from "../../core/events.ts";
import { isOpen } from "../../core/lifecycle.ts";
import type { Client, ResultOf } from "../../runtime/client.ts";
import { childPane, type Ending, showChildEnd, showChildStart } from "./children.ts";
import type { Editor } from "./editor.ts";
import { type Entry, failOpenCalls, isShared, type Pane, showCall, showEntry } from "./pane.ts";
import { createRequests, type Requests } from "./requests.ts";

type Execution = ResultOf<"get_execution_tree">[number];

/** One of the editor's sessions, whose id is that of its conversation. */
interface OpenSession {
  pane: Pane;
  /** By conversation. */
  children: Map<string, Pane>;
  /** What each of its executions has cost, with all beneath it. */
  costs: Map<string, number>;
  context?: { used: number; size: number };
}

export interface Following {
  sessions: Map<string, OpenSession>;
  /** The open executions that are shown. */
  panes: Map<string, Pane>;
  requests: Requests;
  /** Follows a conversation from now on, with the work that is open in it. `replay` shows its history first. */
  open(pane: Pane, options: { replay: boolean }): Promise<void>;
  close(sessionId: string): void;
  /** Puts the requests that waited before a session was opened, or that its user dismissed. */
  putWaiting(sessionId: string): Promise<void>;
  /** Resolves once every event so far has been shown. */
  caughtUp(): Promise<void>;
}

export interface Parts {
  client: Client;
  editor: Editor;
  /** Aborted when the editor has gone. */
  signal: AbortSignal;
  fail(error: unknown): void;
}

export async function follow(parts: Parts): Promise<Following> {
  const { client, editor, signal } = parts;
  const sessions = new Map<string, OpenSession>();
  const panes = new Map<string, Pane>();
  const requests = createRequests(parts, panes);
  const inTurn = pLimit(1);
  const lastEventId = async () => (await client.call("get_open_work", {})).last_event_id;
  let cursor = await lastEventId();
  let moved = Promise.withResolvers<void>();

  const treeOf = (execution_id: string, limit?: number) => client.call("get_execution_tree", { execution_id, limit });
  const entriesOf = ({ agent_id, execution_id }: AtnEvent, page: { after?: number; limit: number }) =>
    client.call("get_transcript", { agent_id, execution_id: execution_id as string, ...page });

  async function addChild({ id, agent, conversation, workspace, started_by }: Execution): Promise<void> {
    const parent = panes.get(started_by ?? "");
    const children = parent && sessions.get(parent.root)?.children;
    if (!parent || !children || panes.has(id)) return;
    const pane = children.get(conversation) ?? childPane(editor, parent, agent, conversation, workspace);
    children.set(conversation, pane);
    panes.set(id, pane);
    const [outline] = await client.call("get_outline", { ids: agent });
    await showChildStart(editor, pane, id, outline?.title ?? agent);
  }

  async function onStart(id: string, { conversation, started_by }: EventOf<"execution.started">["data"]) {
    const session = sessions.get(conversation ?? "");
    if (session) panes.set(id, session.pane);
    else if (panes.has(started_by ?? "")) for (const execution of await treeOf(id, 1)) await addChild(execution);
  }

  async function onEnd(id: string, pane: Pane, event: Ending): Promise<void> {
    panes.delete(id);
    await failOpenCalls(editor, pane);
    if (pane.parent) await showChildEnd(editor, pane, event);
    else await showUsage(id, pane);
  }

  async function showUsage(id: string, { root }: Pane, context?: OpenSession["context"]): Promise<void> {
    const session = sessions.get(root);
    if (!session) return;
    session.context = context ?? session.context;
    for (const { usage } of await treeOf(id, 1)) session.costs.set(id, usage.cost_usd);
    if (!session.context) return;
    const amount = [...session.costs.values()].reduce((sum, cost) => sum + cost, 0);
    await editor.update(root, { sessionUpdate: "usage_update", ...session.context, cost: { amount, currency: "USD" } });
  }

  async function showStored(pane: Pane, event: AtnEvent, entryId: number): Promise<void> {
    for (const entry of await entriesOf(event, { after: entryId - 1, limit: 1 })) await showEntry(editor, pane, entry);
  }

  async function hear(event: AtnEvent): Promise<void> {
    const { type, data, execution_id: id } = event;
    if (!id) return;
    if (type === "execution.started") return onStart(id, data);
    const pane = panes.get(id);
    if (!pane) return;
    switch (type) {
      case "message.read": {
        // The editor has shown its user's own messages.
        if (!pane.parent || isShared(pane)) return;
        const isRead = (entry: Entry) => entry.kind === "message" && data.message_ids.includes(entry.message.id);
        const entries = await entriesOf(event, { after: pane.lastEntry, limit: 100 });
        for (const entry of entries.filter(isRead)) await showEntry(editor, pane, entry);
        return;
      }
      case "model.started":
        pane.streamed = { text: "", thinking: "" };
        return;
      case "model.delta":
        if (!pane.streamed || data.type === "call" || isShared(pane)) return;
        pane.streamed[data.type] += data.text;
        return editor.write(pane.sessionId, data.type, data.text);
      case "model.retried":
        if (!isShared(pane)) editor.endParagraph(pane.sessionId);
        return editor.notice(pane.sessionId, `The model of ${pane.agent} failed, and is asked again: ${data.error}`);
      case "model.completed": {
        if (data.entry_id === undefined) return;
        await showStored(pane, event, data.entry_id);
        const context = { used: data.tokens.input + data.tokens.output, size: data.context_window };
        return pane.parent ? undefined : showUsage(id, pane, context);
      }
      case "tool.started": {
        const toolCallId = pane.calls.get(data.call_id)?.id;
        if (!toolCallId) return;
        return editor.update(pane.sessionId, { sessionUpdate: "tool_call_update", toolCallId, status: "in_progress" });
      }
      case "tool.completed":
        return showStored(pane, event, data.entry_id);
      case "approval.requested":
        return requests.put(pane.root, [data.approval_id]);
      case "approval.answered":
        return requests.settle(data.approval_id);
      case "budget.unpriced":
        return editor.notice(pane.root, data.warning);
      case "execution.completed":
      case "execution.failed":
      case "execution.killed":
        return onEnd(id, pane, event);
    }
  }

  async function read(): Promise<void> {
    for await (const event of client.events({ after: cursor, signal })) {
      await inTurn(hear, event).catch((error) => {
        // An agent may have been removed since.
        if (error.code !== "missing") throw error;
      });
      cursor = event.id ?? cursor;
      moved.resolve();
      moved = Promise.withResolvers();
    }
  }

  async function caughtUp(): Promise<void> {
    for (const last = await lastEventId(); cursor < last; ) await moved.promise;
  }

  /** Without `replay`, the entries are still gone through, to find the calls that are open. */
  async function takeUp(pane: Pane, replay: boolean): Promise<void> {
    const { agent: agent_id, root: conversation } = pane;
    const session: OpenSession = { pane, children: new Map(), costs: new Map() };
    const shownTo: Editor = replay ? editor : { ...editor, update: async () => {}, write: async () => {} };
    const executions = new Set<string>();
    for (;;) {
      const page = await client.call("get_transcript", { agent_id, conversation, after: pane.lastEntry, limit: 200 });
      if (!page.length) break;
      for (const entry of page) {
        await showEntry(shownTo, pane, entry);
        if (entry.conversation === conversation) executions.add(entry.execution_id);
      }
    }
    close(conversation);
    sessions.set(conversation, session);
    let isAtWork = false;
    for (const id of executions) {
      const [execution] = await treeOf(id, 1);
      session.costs.set(id, execution?.usage.cost_usd ?? 0);
      if (!execution || !isOpen(execution.status)) continue;
      isAtWork = true;
      panes.set(id, pane);
      for (const each of await treeOf(id)) if (isOpen(each.status)) await addChild(each);
    }
    if (!isAtWork) await failOpenCalls(shownTo, pane);
    // Their results are still to come.
    if (!replay) for (const call of pane.calls.values()) await showCall(editor, pane, call);
  }

  function close(sessionId: string): void {
    sessions.delete(sessionId);
    requests.forget(sessionId);
    for (const [id, { root }] of panes) if (root === sessionId) panes.delete(id);
  }

  read().catch((error) => signal.aborted || parts.fail(error));
  return {
    sessions,
    panes,
    requests,
    close,
    caughtUp,
    async putWaiting(sessionId) {
      const ids = (await client.call("list_approvals", {})).map(({ id }) => id);
      // A request follows the call that it is about.
      await caughtUp();
      if (ids.length) await inTurn(requests.put, sessionId, ids);
    },
    async open(pane, { replay }) {
      await caughtUp();
      await inTurn(takeUp, pane, replay);
    },
  };
}
