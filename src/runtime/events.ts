/** Each reader pulls stored events at its own pace, so a slow one slows nobody. Only live events can be dropped. */
import { AtnError } from "../core/errors.ts";
import type { AtnEvent, LiveEvent } from "../core/events.ts";
import * as events from "../store/events.ts";
import type { Store } from "../store/store.ts";

const PAGE = 500;
const MOST_LIVE = 10_000;

/** `start` is the id of the last event that it leaves out. */
export async function* streamEvents(
  store: Store,
  start: Promise<number>,
  signal: AbortSignal,
): AsyncGenerator<AtnEvent> {
  const live: { event: LiveEvent; after: number }[] = [];
  let isBehind = true;
  let change = Promise.withResolvers<void>();
  const wake = () => change.resolve();
  const unwatch = store.watch((hint) => {
    if (hint.type === "events" || hint.type === "missed") isBehind = true;
    else if (hint.type === "live" && live.length < MOST_LIVE) live.push(hint);
    else return;
    wake();
  });
  signal.addEventListener("abort", wake);

  function liveUpTo(cursor: number): LiveEvent[] {
    const later = live.findIndex(({ after }) => after > cursor);
    return live.splice(0, later < 0 ? live.length : later).map(({ event }) => event);
  }

  try {
    let cursor = await start;
    while (!signal.aborted) {
      change = Promise.withResolvers();
      const page = isBehind ? await pageAfter(cursor) : [];
      for (const event of page) {
        for (const each of liveUpTo(event.id - 1)) yield each;
        yield event;
        cursor = event.id;
      }
      for (const each of liveUpTo(cursor)) yield each;
      if (!isBehind) await change.promise;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    unwatch();
    signal.removeEventListener("abort", wake);
  }

  async function pageAfter(cursor: number) {
    // Before the read is asked for, as it may share a snapshot with one that began earlier.
    isBehind = false;
    const page = await store.read(async (tx) => {
      const { oldest, newest } = await events.range(tx);
      if (cursor >= oldest && cursor <= newest) return events.page(tx, { after: cursor, limit: PAGE });
      throw new AtnError(
        "missing",
        `The cursor ${cursor} has expired. Fetch the current state, then follow events without a cursor.`,
      );
    });
    isBehind ||= page.length === PAGE;
    return page;
  }
}
