/** An agent's runs, from the newest to the oldest that its reader has asked for. They outlast the view. */
import { createStore } from "zustand";
import { call } from "../api/session.ts";
import type { Conversation, ResultOf } from "../api/types.ts";
import { listen } from "../live/connection.ts";
import { runNumber } from "../ui/format.ts";
import { refresher } from "./refresher.ts";
import { isOpen } from "./thread.ts";

export type Run = ResultOf<"get_history">[number];

interface State {
  /** Newest first. */
  runs?: Run[];
  /** The number of the oldest run in each page that was asked for. */
  pageEnds: number[];
  hasOlder: boolean;
  conversations: Conversation[];
  error?: Error | undefined;
}

const PAGE = 50;
const MOST_CONVERSATIONS = 1000;
const MOST_KEPT = 6;

const numberOf = (run: Run | undefined) => (run ? runNumber(run.id) : 0);

/** A reply is short when outputs are large, so only an empty one shows that there are no more. */
async function readUntil(agent_id: string, before: Run | undefined, isEnough: (runs: Run[]) => boolean) {
  const runs: Run[] = [];
  for (;;) {
    const page = await call("get_history", { agent_id, before: (runs.at(-1) ?? before)?.id, limit: PAGE });
    runs.push(...page);
    const hasOlder = numberOf(page.at(-1)) > 1;
    if (!hasOlder || isEnough(runs)) return { runs, hasOlder };
  }
}

function openRuns(id: string) {
  const store = createStore<State>(() => ({ pageEnds: [], hasOlder: false, conversations: [] }));
  let wantsAll = false;
  let wantsOlder = false;
  let followers = 0;

  /** Reads down to a run that was already known to have ended, so that no gap is left however many are new. */
  async function withNewer(state: State, isWhole: boolean): Promise<State> {
    const { runs: known = [] } = state;
    const floor = numberOf(isWhole ? known.at(-1) : (known.findLast(isOpen) ?? known[0]));
    const read = await readUntil(id, undefined, (runs) =>
      floor ? numberOf(runs.at(-1)) <= floor : runs.length >= PAGE,
    );
    if (!floor) return { ...state, ...read, pageEnds: [numberOf(read.runs.at(-1))] };
    const runs = [
      ...read.runs.filter((run) => numberOf(run) >= floor),
      ...known.filter((run) => numberOf(run) < floor),
    ];
    return { ...state, runs };
  }

  async function withOlder(state: State): Promise<State> {
    const { runs: known = [], pageEnds } = state;
    const { runs, hasOlder } = await readUntil(id, known.at(-1), ({ length }) => length >= PAGE);
    return { ...state, runs: [...known, ...runs], hasOlder, pageEnds: [...pageEnds, numberOf(runs.at(-1))] };
  }

  async function read(): Promise<void> {
    if (!followers) return;
    const [isWhole, isLonger] = [wantsAll, wantsOlder];
    const newer = await withNewer(store.getState(), isWhole);
    const state = isLonger ? await withOlder(newer) : newer;
    // Twice as many as there are runs, since some conversations have none.
    const limit = Math.min(2 * Math.max(PAGE, state.runs?.length ?? 0), MOST_CONVERSATIONS);
    const conversations = await call("list_conversations", { agent_id: id, limit });
    if (isWhole) wantsAll = false;
    if (isLonger) wantsOlder = false;
    store.setState({ ...state, conversations, error: undefined });
  }

  const { ask } = refresher(read, (error) => store.setState({ error }));

  return {
    store,
    /** Keeps them current until the returned function is called. */
    follow(): () => void {
      followers++;
      function resync(): void {
        wantsAll = true;
        ask();
      }
      const unlisten = listen({
        resync,
        event({ agent_id, type }) {
          if (agent_id === id && type === "conversation.removed") resync();
          else if (agent_id === id && /^(execution|agent|conversation)/.test(type)) ask();
        },
      });
      resync();
      return () => {
        followers--;
        unlisten();
      };
    },
    readOlder(): void {
      wantsOlder = true;
      ask();
    },
  };
}

const kept = new Map<number, ReturnType<typeof openRuns>>();

/** `seq` tells an agent from an earlier one with the same id. */
export function runsOf(id: string, seq: number) {
  const runs = kept.get(seq) ?? openRuns(id);
  kept.delete(seq);
  kept.set(seq, runs);
  for (const old of [...kept.keys()].slice(0, -MOST_KEPT)) kept.delete(old);
  return runs;
}
