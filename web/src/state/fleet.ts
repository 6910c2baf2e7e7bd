/** What every view may need: the counts and budgets, the approvals that wait, and the models. */
import { create } from "zustand";
import { call } from "../api/session.ts";
import type { Approval, ResultOf } from "../api/types.ts";
import { listen } from "../live/connection.ts";
import { eachMinute } from "./minutes.ts";
import { refresher } from "./refresher.ts";

interface Fleet {
  status?: ResultOf<"get_status">;
  models?: ResultOf<"list_models">;
  approvals: Approval[];
  /** Goes up whenever a request has left `approvals`. */
  departures: number;
}

export const useFleet = create<Fleet>(() => ({ approvals: [], departures: 0 }));

/** A pop-out shows no counts, and spares the daemon the work of them. */
export function followFleet(withCounts: boolean): void {
  const follow = (matters: RegExp | null, read: () => Promise<Partial<Fleet>>) => {
    const { ask } = refresher(async () => useFleet.setState(await read()));
    listen({ event: ({ type }) => matters?.test(type) && ask(), resync: ask });
    ask();
    return ask;
  };
  const askStatus = follow(withCounts ? /^(agent|approval|files|message\.posted|model)/ : null, async () => ({
    status: await call("get_status", {}),
  }));
  if (withCounts) eachMinute(askStatus);
  follow(/^(approval|agent\.removed)/, async () => {
    const approvals = await call("list_approvals", {});
    const before = useFleet.getState();
    const waiting = new Set(approvals.map(({ id }) => id));
    const hasLost = before.approvals.some(({ id }) => !waiting.has(id));
    return { approvals, departures: before.departures + Number(hasLost) };
  });
  follow(null, async () => ({ models: await call("list_models", {}) }));
}
