/** Follows work as it goes: a live tree and questions in a terminal, and plain lines in a pipe. */

import { randomUUID } from "node:crypto";
import type { AtnEvent } from "../../core/events.ts";
import type { InputOf, ResultOf } from "../../runtime/client.ts";
import type { Cli } from "../cli.ts";
import { PAGE } from "../pages.ts";
import { goesOnWith } from "../results.ts";
import { noticeOf, plainLine } from "./progress.ts";
import { createQuestions, type Questions } from "./questions.ts";
import type { Steady } from "./steady.ts";
import { createTree, type Row, type Tree } from "./tree.ts";

/** Having caught up, it lets events gather for this long, so that a busy engine is read in batches. */
const BATCH_MS = 60;
const FRESH_MS = 20;

export type Started = ResultOf<"start_run">;

export interface Watch {
  client: Steady;
  tree: Tree;
  questions: Questions;
  /** Starts a run, and watches it from its first event. */
  start(input: InputOf<"start_run">): Promise<Started>;
  /** Watches an execution that has begun, with all beneath it. */
  adopt(executionId: string): Promise<void>;
  /** Resolves once every event so far has been shown. */
  caughtUp(): Promise<void>;
  /** Hears each event after the tree has. */
  listen(listener: (event: AtnEvent, row: Row | undefined) => void): void;
  stop(): void;
}

interface WatchOptions {
  everything?: boolean;
  /** Asks in place of `questions`. */
  asker?: Pick<Questions, "add" | "settle">;
}

export async function watch(
  cli: Cli,
  client: Steady,
  { everything = false, asker }: WatchOptions = {},
): Promise<Watch> {
  const { out } = cli;
  const tree = createTree({ everything });
  const questions = createQuestions(client, out, cli.isInteractive, cli.fail);
  const { add: ask, settle } = asker ?? questions;
  const listeners: Parameters<Watch["listen"]>[0][] = [];
  const ours = new Set<number>();
  const told = new Set<string | null>();
  const ending = new AbortController();
  let cursor = (await client.call("get_open_work", {})).last_event_id;
  let starting: Promise<unknown> | undefined;
  let hurry = () => {};
  let awaited = { id: 0, ...Promise.withResolvers<void>() };

  // A host that said it can ask must ask for all its work, and not only for the run that it shows.
  const isOurs = ({ execution_id }: Pick<AtnEvent, "execution_id">) =>
    Boolean(tree.rowOf(execution_id)) || (client.session.kind === "host" && cli.isInteractive);
  const canBeAnswered = () => cli.isInteractive || client.session.kind !== "host";

  function hear(event: AtnEvent): void {
    const { type, agent_id: agent, execution_id, at: created_at, data } = event;
    // A message that its execution ended without reading passes to the next one.
    if (type === "message.read" && execution_id && data.message_ids.some((id) => ours.delete(id))) {
      tree.add(execution_id, agent).status = "running";
    }
    const row = tree.apply(event);
    if (type === "approval.requested" && isOurs(event) && canBeAnswered()) {
      ask({ ...data, id: data.approval_id, agent, execution_id: execution_id as string, created_at });
    }
    if (type === "approval.answered") settle(data.approval_id, data.status);
    const line = noticeOf(event) ?? (row && !out.screen && plainLine(event, row));
    if (line) out.say(line);
    for (const listener of listeners) listener(event, row);
    out.screen?.refresh();
  }

  async function follow(): Promise<void> {
    for await (const event of client.events({ after: cursor, signal: ending.signal })) {
      if (starting) await starting;
      hear(event);
      cursor = event.id ?? cursor;
      if (cursor >= awaited.id) awaited.resolve();
      if (cursor > awaited.id && Math.abs(Date.now() - Date.parse(event.at)) < FRESH_MS) {
        await new Promise<void>((resolve) => {
          hurry = resolve;
          setTimeout(resolve, BATCH_MS);
        });
      }
    }
  }

  async function adopt(execution_id: string): Promise<void> {
    if (tree.rowOf(execution_id)) return;
    tree.seed(await client.call("get_execution_tree", { execution_id, limit: PAGE }));
  }

  async function askWaiting(): Promise<void> {
    for (const approval of await client.call("list_approvals", {})) if (isOurs(approval)) ask(approval);
  }

  /** Events wait while the tree learns which are its own. */
  function holding<T>(work: () => Promise<T>): Promise<T> {
    const done = (starting ?? Promise.resolve()).then(work);
    starting = done.catch(() => {});
    return done;
  }

  const following = follow().catch(cli.fail);
  return {
    ...{ client, tree, questions },
    start: (input) =>
      holding(async () => {
        const { open } = await client.call("get_open_work", {});
        // The key makes it safe to ask the next host again.
        const started = await client.call("start_run", input, { idempotencyKey: randomUUID() });
        ours.add(started.message_id);
        if (started.continues !== null && !told.has(started.conversation)) out.say(goesOnWith(started));
        told.add(started.conversation);
        if (open.some(({ id }) => id === started.execution_id)) await adopt(started.execution_id);
        else tree.add(started.execution_id, input.agent_id);
        await askWaiting();
        return started;
      }),
    adopt: (id) => holding(() => adopt(id).then(askWaiting)),
    async caughtUp() {
      const { last_event_id: id } = await client.call("get_open_work", {});
      if (cursor >= id) return;
      const before = awaited;
      awaited = { id, ...Promise.withResolvers<void>() };
      before.resolve(awaited.promise);
      hurry();
      await Promise.race([awaited.promise, following]);
    },
    listen: (listener) => void listeners.push(listener),
    stop: () => ending.abort(),
  };
}
