/** Chooses what an agent's feed shows: one conversation, one run, or all its runs. */
import { useEffect, useMemo } from "react";
import { useStore } from "zustand";
import { useShallow } from "zustand/react/shallow";
import type { Conversation, Row } from "../api/types.ts";
import { type Need, needOf } from "../ui/status.tsx";
import { useFleet } from "./fleet.ts";
import { type AgentRoute, pin } from "./route.ts";
import { type Thread, threadOf } from "./thread.ts";
import { useCall } from "./use-call.ts";

export interface View {
  /** `new` is a conversation that the next message will begin. `agent` is all its runs, or a tab other than the feed. */
  of: "conversation" | "new" | "run" | "agent" | "unknown";
  thread: Thread;
  shown: Conversation | null;
  /** The conversation that a message would go on with, if it named none. */
  usual: string | null;
  /** Whether the agent has a feed of all its runs. */
  isPooled: boolean;
  /** The conversations that wait for the owner, and what for. */
  asking: Map<string, Need>;
  error: Error | undefined;
}

const MOST_ASKING = 50;

export function useView(route: AgentRoute, { id, seq }: Row): View {
  const waiting = useFleet(useShallow(({ approvals }) => approvals.filter(({ agent }) => agent === id)));
  const { data, error } = useCall(
    "get_feed",
    {
      agent_id: id,
      limit: 1,
      also:
        waiting
          .slice(0, MOST_ASKING)
          .map((each) => each.execution_id)
          .join() || undefined,
    },
    ({ agent_id, type }) => agent_id === id && /^(message\.posted|conversation\.reset|agent\.updated)/.test(type),
  );
  const { conversation: usual = null, pooled: isPooled = false, executions = [] } = data ?? {};
  const asking: View["asking"] = new Map();
  for (const { id, conversation } of executions) {
    const request = waiting.find(({ execution_id }) => execution_id === id);
    if (request) asking.set(conversation, needOf(request));
  }

  const { tab, execution } = route;
  const conversation = execution ? undefined : (route.conversation ?? (usual && !isPooled ? usual : undefined));
  const thread = useMemo(
    () => threadOf({ agent_id: id, execution_id: execution, conversation }, seq),
    [id, execution, conversation, seq],
  );
  const record = useStore(thread.store, ({ shown }) => shown);

  function subject(): View["of"] {
    if (tab !== "feed") return "agent";
    if (execution) return "run";
    if (conversation) return "conversation";
    if (!data) return "unknown";
    return isPooled ? "agent" : "new";
  }
  const of = subject();

  // The address may have had a name, which a reset would move to another conversation.
  const pinned = of === "conversation" && (record?.id ?? conversation);
  useEffect(() => {
    if (pinned && pinned !== route.conversation) pin(route, pinned);
  }, [route, pinned]);

  return { of, thread, shown: of === "conversation" ? record : null, usual, isPooled, asking, error };
}
