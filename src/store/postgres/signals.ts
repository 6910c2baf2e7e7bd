/** Signals reach this process's listeners at once, and other nodes' by NOTIFY. */
import type { Ending } from "../batch.ts";
import type { Signal, Sql } from "../store.ts";

export const CHANNEL = "atn";
/** PostgreSQL takes 8,000 bytes in one notification. */
const MOST_BYTES = 7800;
/** Live text waits this long for company. */
const GATHER_MS = 50;

export function createSignals(flush: () => Promise<unknown>) {
  const self = crypto.randomUUID();
  const listeners = new Set<(signal: Signal) => void>();
  let outbox: Signal[] = [];
  let isGathering = false;
  let serial = 0;

  function deliver(signals: Signal[]): void {
    for (const signal of signals) for (const listener of listeners) listener(signal);
  }

  return {
    deliver,
    watch(listener: (signal: Signal) => void): () => void {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },

    signal(signal: Signal): void {
      deliver([signal]);
      outbox.push(signal);
      if (isGathering) return;
      isGathering = true;
      setTimeout(() => {
        isGathering = false;
        if (outbox.length) flush().catch(() => outbox.splice(0));
      }, GATHER_MS).unref();
    },

    /**
     * A file task is for the node whose transaction called for it, since files are each node's own. To keep its order,
     * live text goes with reads, which take turns, or with its own execution's next events.
     */
    publish(sql: Sql, { signals, executions }: Ending, isRead: boolean): Promise<unknown> {
      const goes = (signal: Signal) => isRead || (signal.type === "live" && executions.has(signal.event.execution_id));
      const gathered = outbox.filter(goes);
      outbox = outbox.filter((signal) => !goes(signal));
      const texts = [...gathered, ...signals]
        .filter(({ type }) => type !== "file_tasks")
        .map((signal) => JSON.stringify(signal));
      // The serial keeps PostgreSQL from folding two that are alike into one.
      const notify = (chunk: string[]) =>
        sql.write("select pg_notify(?, ?)", CHANNEL, `["${self}",${serial++},${chunk}]`);
      return Promise.all([...chunks(texts)].map(notify));
    },

    receive(payload: string): void {
      const [sender, , ...signals] = JSON.parse(payload);
      if (sender !== self) deliver(signals);
    },
  };
}

/** One that fits in no chunk is a piece of live text, which is left out. The transcript has all of it. */
function* chunks(texts: string[]): Generator<string[]> {
  let chunk: string[] = [];
  let bytes = 0;
  for (const text of texts) {
    const size = Buffer.byteLength(text) + 1;
    if (size > MOST_BYTES) continue;
    if (bytes + size > MOST_BYTES) {
      yield chunk;
      [chunk, bytes] = [[], 0];
    }
    chunk.push(text);
    bytes += size;
  }
  if (chunk.length) yield chunk;
}
