/** The user's messages to one agent, and its replies as they are written. */
import type { AtnEvent } from "../../core/events.ts";
import { outputText } from "../../core/text.ts";
import { type RunResult, resultOf } from "../../runtime/client.ts";
import type { Cli } from "../cli.ts";
import { failureOf, outputLines } from "../results.ts";
import { callText, spent } from "../terminal/format.ts";
import { dim, fit, proseWrapper, type Text } from "../terminal/text.ts";
import type { Row } from "../watch/tree.ts";
import type { Started, Watch } from "../watch/watch.ts";
import { interrupt, type RunOptions } from "../work.ts";

export interface Conversation {
  agent: string;
  /** For the messages from now on. */
  model: string | undefined;
  readonly isBusy: boolean;
  readonly hasFailed: boolean;
  /** The end of the reply that is being written, which is not yet a whole line. */
  readonly partial: string;
  /** Resolves once the message is stored. If the agent is at work, it reads it before its next step. */
  send(message: string): Promise<void>;
  /** Archives the conversation. Work that has begun goes on there. */
  reset(): Promise<void>;
  interrupt(): Promise<void>;
  /** Resolves when every message has had its answer. */
  settled(): Promise<void>;
}

/** With `isLive`, replies are shown as they are written. Without it, only each answer is, at its end. */
export function converse(cli: Cli, watching: Watch, agent: string, options: RunOptions, isLive: boolean): Conversation {
  const { out, signal } = cli;
  const { client, tree } = watching;
  const open = new Map<Started, Promise<void>>();
  const answered = new Set<string>();
  let { fresh, conversation: chosen } = options;
  /** A message to an agent at work steers it, even where each task begins a fresh conversation. */
  let steered: Started | undefined;
  let hasFailed = false;
  let isSending = false;
  let partial = "";
  /** The text of the model call in flight, and of the last one that ended. */
  let [writing, written] = ["", ""];

  const show = (lines: Text[]) => void out.printMore([], lines);
  let prose = proseWrapper();
  const wrapped = (text: string) => prose(text, out.width - 1);

  function stream(text: string): void {
    writing += text;
    const end = text.lastIndexOf("\n");
    if (end >= 0) show(wrapped(partial + text.slice(0, end)));
    partial = end >= 0 ? text.slice(end + 1) : partial + text;
  }

  function endReply(): void {
    if (partial) show(wrapped(partial));
    if (writing) show([""]);
    prose = proseWrapper();
    [partial, writing, written] = ["", "", writing || written];
  }

  function hear({ type, data }: AtnEvent, row: Row | undefined): void {
    if (!row || row.parent) return;
    if (type === "model.delta" && data.type === "text") stream(data.text);
    if (type === "model.completed" || type === "model.retried") endReply();
    if (type === "model.retried" && written) out.say(dim(`The model failed, and is asked again: ${data.error}`));
    if (type === "tool.started") out.say(fit(dim(`→ ${callText(data.name, data.input)}`), out.width - 1));
  }

  async function conclude(result: RunResult): Promise<void> {
    if (answered.has(result.execution_id)) return;
    answered.add(result.execution_id);
    hasFailed ||= result.status !== "completed";
    endReply();
    // A pipeline streams nothing, and a stream can lose its start.
    const text = outputText(result.output).trim();
    const lines = text && text !== written.trim() ? [...outputLines(result.output, out.width), isLive && ""] : [];
    written = "";
    await out.printMore([result], lines);
    out.say(failureOf(result));
    if (isLive) out.say(result.usage.total_tokens > 0 && dim(spent(result.usage)), "");
  }

  async function follow(started: Started): Promise<void> {
    const result = await resultOf(client, started, signal);
    await watching.caughtUp();
    await conclude(result);
    open.delete(started);
    if (!open.size && !isSending) tree.clear();
    out.screen?.refresh();
  }

  if (isLive) watching.listen(hear);
  return {
    agent,
    model: options.model,
    get isBusy() {
      return open.size > 0;
    },
    get hasFailed() {
      return hasFailed;
    },
    get partial() {
      return partial;
    },
    async send(message) {
      // Naming a model starts an execution of its own, and a message to an agent at work should steer it.
      const model = open.size ? undefined : this.model;
      isSending = true;
      const starting = watching.start({
        agent_id: agent,
        ...(process.stdin.isTTY ? { message } : { piped: message }),
        model,
        fresh,
        conversation: (steered && open.has(steered) && steered.conversation) || chosen,
        cwd: process.cwd(),
      });
      const started = await starting.finally(() => {
        isSending = false;
      });
      fresh = false;
      chosen &&= started.conversation ?? undefined;
      steered = started;
      open.set(started, follow(started).catch(cli.fail));
    },
    async reset() {
      const where = { agent_id: agent, conversation: chosen, cwd: process.cwd(), only_here: true };
      // A name that has had no message yet has nothing to archive.
      const next = await client.call("reset_conversation", where).catch((error) => {
        if (error.code !== "missing") throw error;
      });
      chosen &&= next?.conversation ?? chosen;
      steered = undefined;
    },
    async interrupt() {
      for (const started of [...open.keys()].reverse()) await interrupt(client, started);
    },
    async settled() {
      await Promise.all(open.values());
    },
  };
}
