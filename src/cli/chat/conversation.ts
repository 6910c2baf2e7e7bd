/** The user's messages to one agent, and the work that they start. */
import { AtnError } from "../../core/errors.ts";
import { type ResultOf, type RunResult, resultOf } from "../../runtime/client.ts";
import type { Cli } from "../cli.ts";
import type { Started, Watch } from "../watch/watch.ts";
import { interrupt, type RunOptions } from "../work.ts";

export type ConversationState = ResultOf<"get_conversation">;

export interface Conversation {
  agent: string;
  /** For the messages from now on. */
  model: string | undefined;
  /** Whether the work that they start is read-only. */
  isPlanning: boolean;
  readonly isBusy: boolean;
  readonly hasFailed: boolean;
  /** Of the conversation that the chat is in. That is null until something has been said in it. */
  state(): Promise<ConversationState>;
  /** Its id, for a command that needs a history. */
  id(): Promise<string>;
  /** Resolves once the message is stored. If the agent is at work, it reads it before its next step. */
  send(message: string, to?: string): Promise<Started>;
  compact(focus: string | undefined): Promise<void>;
  /** Archives the conversation. Work that has begun goes on there. */
  reset(): Promise<void>;
  switchTo(id: string): void;
  interrupt(): Promise<void>;
  /** Resolves when every message has had its answer. */
  settled(): Promise<void>;
}

/** Hears each execution's result once, however many messages it read. */
export type OnResult = (result: RunResult, work: "task" | "plan" | "compaction") => void | Promise<void>;

export function converse(
  cli: Cli,
  watching: Watch,
  agent: string,
  options: RunOptions,
  onResult: OnResult,
): Conversation {
  const { client, tree } = watching;
  const cwd = process.cwd();
  const open = new Map<Started, Promise<void>>();
  const answered = new Set<string>();
  let { fresh, conversation: chosen } = options;
  /** A message to an agent at work steers it, even where each task begins a fresh conversation. */
  let last: Started | undefined;
  let hasFailed = false;

  function follow(started: Started, work: Parameters<OnResult>[1]): void {
    async function conclude(): Promise<void> {
      const result = await resultOf(client, started, cli.signal);
      await watching.caughtUp();
      if (!answered.has(result.execution_id)) {
        answered.add(result.execution_id);
        hasFailed ||= result.status !== "completed";
        await onResult(result, work);
      }
      open.delete(started);
    }
    open.set(started, conclude().catch(cli.fail));
  }

  return {
    agent,
    model: options.model,
    isPlanning: false,
    get isBusy() {
      return open.size > 0;
    },
    get hasFailed() {
      return hasFailed;
    },
    async state() {
      const read = (conversation?: string) =>
        client.call("get_conversation", { agent_id: agent, conversation, cwd, model: this.model });
      // A name that has had no message yet stands for nothing.
      const found = await read(last?.conversation ?? chosen).catch((error) => {
        if (error.code !== "missing") throw error;
      });
      if (found && !fresh) return found;
      return { ...(found ?? (await read())), conversation: null, open: [], plan: false, context_tokens: 0 };
    },
    async id() {
      const { conversation } = await this.state();
      if (!conversation) throw new AtnError("refused", "Nothing has been said in this conversation yet.");
      return conversation.id;
    },
    async send(message, to) {
      // The last tree is kept until now, so that its agents can be looked at.
      if (!open.size && !tree.roots.some(({ status }) => status === "running" || status === "waiting")) tree.clear();
      const { isPlanning } = this;
      const started = await watching.start({
        agent_id: agent,
        ...(process.stdin.isTTY ? { message } : { piped: message }),
        // Naming a model starts an execution of its own, and a message to an agent at work should steer it.
        model: open.size ? undefined : this.model,
        fresh,
        plan: isPlanning || undefined,
        conversation: to ?? ((last && open.has(last) && last.conversation) || chosen),
        cwd,
      });
      fresh = false;
      chosen &&= started.conversation ?? undefined;
      last = started;
      follow(started, isPlanning ? "plan" : "task");
      return started;
    },
    async compact(focus) {
      const input = { agent_id: agent, conversation: await this.id(), focus, model: this.model };
      const started = await client.call("compact_conversation", input);
      await watching.adopt(started.execution_id);
      follow({ ...started, continues: null }, "compaction");
    },
    async reset() {
      const where = { agent_id: agent, conversation: chosen, cwd, only_here: true };
      // A name that has had no message yet has nothing to archive.
      const next = await client.call("reset_conversation", where).catch((error) => {
        if (error.code !== "missing") throw error;
      });
      chosen &&= next?.conversation ?? chosen;
      last = undefined;
    },
    switchTo(id) {
      chosen = id;
      fresh = false;
      last = undefined;
    },
    async interrupt() {
      for (const started of [...open.keys()].reverse()) await interrupt(client, started);
    },
    async settled() {
      await Promise.all(open.values());
    },
  };
}
