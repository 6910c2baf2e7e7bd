/** A command whose work a cluster's daemons do. When none is left, it ends as an attached session does. */

import { HostGone } from "./remote.ts";
import type { Session, SessionOptions } from "./types.ts";

const LOOK_MS = 1000;
/** A node's heartbeat comes every four seconds. */
const LATE_LOOKS = 5;

export function whileServed(session: Session, onNotice: SessionOptions["onNotice"]): Session {
  const gone = new AbortController();
  const within = (signal?: AbortSignal) => AbortSignal.any(signal ? [signal, gone.signal] : [gone.signal]);
  let heartbeats = "";
  let silentLooks = 0;
  let graceLooks = 0;
  let isClosed = false;
  let timer = setTimeout(look, LOOK_MS);

  async function look(): Promise<void> {
    try {
      const nodes = (await session.call("list_nodes", {})).nodes ?? [];
      if (graceLooks-- <= 0 && !nodes.length) return gone.abort(new HostGone());
      const latest = nodes.map(({ seen_at }) => seen_at).join();
      silentLooks = latest === heartbeats ? silentLooks + 1 : 0;
      heartbeats = latest;
      if (silentLooks === LATE_LOOKS) {
        onNotice?.("No node of the cluster is responding. If none comes back, this command will do the work.");
      }
    } catch {
      // After an outage of the database every heartbeat is late, though its node is alive.
      graceLooks = LATE_LOOKS;
    }
    if (!isClosed) timer = setTimeout(look, LOOK_MS);
  }

  return {
    ...session,
    call(name, input, options) {
      if (gone.signal.aborted) return Promise.reject(gone.signal.reason);
      return session.call(name, input, { ...options, signal: within(options?.signal) });
    },
    events(options) {
      const events = session.events({ ...options, signal: within(options?.signal) });
      return (async function* () {
        yield* events;
        if (!options?.signal?.aborted) gone.signal.throwIfAborted();
      })();
    },
    close() {
      isClosed = true;
      clearTimeout(timer);
      return session.close();
    },
  };
}
