/** The part of an agent's transcript that is on the page. It grows at both ends, each by its own cursor. */
import type { CacheSnapshot } from "virtua";
import { createStore, type StoreApi } from "zustand";
import { call } from "../api/session.ts";
import type { Entry, Execution, FeedPage } from "../api/types.ts";
import { listen } from "../live/connection.ts";
import type { Draft } from "../live/drafts.ts";
import { refresher } from "./refresher.ts";
import { toast } from "./toasts.ts";

export interface Scope {
  agent_id: string;
  execution_id?: string | undefined;
  conversation?: string | undefined;
}

export interface ThreadState extends Pick<FeedPage, "entries" | "unread" | "shown"> {
  isLoaded: boolean;
  executions: ReadonlyMap<string, Execution>;
  hasOlder: boolean;
  /** Streamed replies that are stored but not yet read, and are shown meanwhile. */
  finished: Draft[];
  /** Whether there may be unread messages from before those that were read. */
  hasOlderUnread: boolean;
  /** Counts the times that the view was asked to go to its end. */
  jumps: number;
  error?: Error | undefined;
}

export interface Thread {
  scope: Scope;
  store: StoreApi<ThreadState>;
  /** Keeps it current until the returned function is called. */
  follow(): () => void;
  readOlder(): void;
  readOlderUnread(): void;
  showEnd(): void;
  place: {
    unfolded: Map<string, boolean>;
    /** The item at the top of the view, if the reader had left the end. */
    top?: { key: string; offset: number } | undefined;
    /** The heights of the items, from the one with this key on. */
    sizes?: { from: string | undefined; cache: CacheSnapshot };
  };
}

const PAGE = 80;
const CATCH_UP_PAGE = 500;
const MOST_ENTRIES = 2000;
const MOST_KEPT = 12;
const UNREAD_PAGE = 100;
const MOST_UNREAD = 1000;

export const isOpen = ({ ended_at }: { ended_at: string | null }) => ended_at === null;

function openThread(scope: Scope): Thread {
  const empty = {
    isLoaded: false,
    shown: null,
    entries: [],
    unread: [],
    executions: new Map(),
    hasOlder: false,
    finished: [],
    hasOlderUnread: false,
    jumps: 0,
  };
  const store = createStore<ThreadState>(() => empty);
  const place: Thread["place"] = { unfolded: new Map() };
  let wantsNewer = false;
  let wantsOlder = false;
  let unread = UNREAD_PAGE;

  function take({ executions, shown }: FeedPage, entries: Entry[], more: Partial<ThreadState>): void {
    const known = new Map(store.getState().executions);
    for (const execution of executions) known.set(execution.id, execution);
    store.setState({ entries, executions: known, shown, isLoaded: true, error: undefined, ...more });
  }

  async function readNewer(): Promise<void> {
    const { entries, executions, finished } = store.getState();
    const after = entries.at(-1)?.id;
    const limit = after ? CATCH_UP_PAGE : PAGE;
    const open = [...executions.values()].filter(isOpen).slice(0, 50);
    const also = open.map(({ id }) => id).join() || undefined;
    const page = await call("get_feed", { ...scope, after, limit, also, unread });
    const isFull = page.entries.length === limit;
    take(page, page.entries.length ? [...entries, ...page.entries] : entries, {
      unread: page.unread,
      hasOlderUnread: page.unread.length === unread,
      finished: store.getState().finished.filter((draft) => !finished.includes(draft)),
      ...(!after && { hasOlder: isFull }),
    });
    if (!place.top && store.getState().entries.length > MOST_ENTRIES) forgetOlder();
    if (after && isFull) await readNewer();
  }

  /** A page that is left open on a busy agent must not grow for ever. */
  function forgetOlder(): void {
    const { entries: all, executions } = store.getState();
    const entries = all.slice(-CATCH_UP_PAGE);
    const kept = [...executions].filter(([, { ended_at }]) => !ended_at || ended_at >= (entries[0]?.at ?? ""));
    store.setState({ entries, executions: new Map(kept), hasOlder: true });
  }

  async function readOlder(): Promise<void> {
    const { entries } = store.getState();
    const page = await call("get_feed", { ...scope, before: entries[0]?.id, limit: PAGE });
    take(page, [...page.entries, ...entries], { hasOlder: page.entries.length === PAGE });
  }

  const { ask } = refresher(
    async () => {
      if (wantsNewer) {
        wantsNewer = false;
        await readNewer();
      }
      if (wantsOlder && store.getState().hasOlder) await readOlder();
      wantsOlder = false;
    },
    (error) => {
      wantsNewer = true;
      store.setState({ error });
    },
  );

  function refresh(): void {
    wantsNewer = true;
    ask();
  }

  return {
    scope,
    store,
    place,
    follow() {
      refresh();
      return listen({
        resync: refresh,
        event({ agent_id }, draft) {
          if (agent_id !== scope.agent_id) return;
          if (draft) store.setState(({ finished }) => ({ finished: [...finished, draft] }));
          refresh();
        },
      });
    },
    readOlder() {
      wantsOlder = true;
      ask();
    },
    readOlderUnread() {
      if (unread === MOST_UNREAD) return toast(`The page shows the newest ${MOST_UNREAD} unread messages.`);
      unread = Math.min(2 * unread, MOST_UNREAD);
      refresh();
    },
    showEnd() {
      place.top = undefined;
      store.setState(({ jumps }) => ({ jumps: jumps + 1 }));
    },
  };
}

const recent = new Map<string, Thread>();

/** Recent threads are kept, so that going back to one is instant. `born` tells apart two agents that had one id. */
export function threadOf(scope: Scope, born: number): Thread {
  const key = JSON.stringify([scope, born]);
  const thread = recent.get(key) ?? openThread(scope);
  recent.delete(key);
  recent.set(key, thread);
  for (const old of [...recent.keys()].slice(0, -MOST_KEPT)) recent.delete(old);
  return thread;
}
