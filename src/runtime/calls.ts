/** The owner's calls on the table of operations. */
import { OWNER } from "../core/definition.ts";
import { toMs } from "../core/duration.ts";
import { agentIdOf, isOpen } from "../core/lifecycle.ts";
import { parse } from "../core/parse.ts";
import type { ExecutionStatus } from "../core/records.ts";
import { AgentId, ExecutionId, type Operation, perform } from "../operations/operation.ts";
import { once } from "../store/receipts.ts";
import type { Store, Tx } from "../store/store.ts";
import { givingWay } from "../system/give-way.ts";
import type { InLine } from "../system/lines.ts";
import type { CallOptions } from "./client.ts";

/** Short enough for a proxy or an MCP client to sit through. */
const WAIT_MS = 50_000;
const AnyId = AgentId.or(ExecutionId);

interface CallParts {
  store: Store;
  /** Calls about one agent reach the store in the order in which they were made, though some inputs take long to read. */
  inLine: InLine;
  /** Resolves once the file tasks so far are done. */
  tidied(): Promise<unknown> | undefined;
}

export async function callAsOwner(
  { store, inLine, tidied }: CallParts,
  operation: Operation,
  input: unknown,
  { idempotencyKey, signal }: CallOptions,
): Promise<unknown> {
  const agentId = agentIn(input);
  const read = await inLine(agentId, () =>
    operation.readInput?.(parse(operation.input, input), store.settings.secrets),
  );
  const work = (tx: Tx) => perform(tx, operation, { id: OWNER, ...read }, input);
  await operation.prepare?.(store, { id: OWNER }, parse(operation.input, input), signal);
  if (operation.access === "read") return store.read(work);
  if (operation.waits) {
    const { timeout } = parse(operation.input, input) as { timeout?: string | number };
    return untilClosed(store, work, agentId, timeout === undefined ? WAIT_MS : toMs(timeout), signal);
  }
  const key = [operation.route, agentId, idempotencyKey];

  // A call waits for the work on files that it has caused, and for nobody else's.
  let hasFileTasks = false;
  function transact<Result>(write: (tx: Tx) => Promise<Result>): Promise<Result> {
    return store.transact(
      (tx) =>
        write({
          ...tx,
          signal(given) {
            hasFileTasks ||= given.type === "file_tasks";
            tx.signal(given);
          },
        }),
      agentId,
    );
  }
  const begin = () => transact((tx) => (idempotencyKey ? once(tx, key, () => work(tx)) : work(tx)));
  const { rest } = operation;
  const result = await (rest ? givingWay(begin) : begin());
  while (rest && (await givingWay(() => transact((tx) => rest(tx, result)))));
  if (hasFileTasks) await tidied();
  return result;
}

/** The agent that a call is about, if it is about one. */
function agentIn(input: unknown): string | undefined {
  const { agent_id, execution_id, target } = Object(input);
  const id = AnyId.safeParse(agent_id ?? execution_id ?? target).data;
  return id && agentIdOf(id);
}

/** Asks again each time that the execution in the answer closes, until the answer is final or the time is up. */
async function untilClosed(
  store: Store,
  ask: (tx: Tx) => Promise<unknown>,
  agentId: string | undefined,
  ms: number,
  signal?: AbortSignal,
): Promise<unknown> {
  let followed: string | undefined;
  let change = Promise.withResolvers<void>();
  let isLate = false;
  const stop = () => {
    isLate = true;
    change.resolve();
  };
  const cancel = store.settings.clock.after(ms, stop);
  const unwatch = store.watch((hint) => hint.type === "closed" && hint.execution_id === followed && change.resolve());
  signal?.addEventListener("abort", stop);
  try {
    for (;;) {
      signal?.throwIfAborted();
      const answer = await store.transact(async (tx) => {
        const state = (await ask(tx)) as { status: ExecutionStatus; execution_id: string };
        followed = state.execution_id;
        change = Promise.withResolvers();
        return state;
      }, agentId);
      if (isLate || !isOpen(answer.status)) return answer;
      await change.promise;
    }
  } finally {
    cancel();
    unwatch();
    signal?.removeEventListener("abort", stop);
  }
}
