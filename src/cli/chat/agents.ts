import type { Client } from "../../runtime/client.ts";
import { mark } from "../terminal/format.ts";
import { branches } from "../terminal/table.ts";
import type { Tree } from "../watch/tree.ts";
import type { Choice } from "./choice.ts";
import type { Source } from "./feed.ts";

export function agentChoice(tree: Tree, own: string): Choice {
  return {
    title: "Step into an agent",
    options() {
      const rows = branches(tree.roots, (row) => row.children).map(({ node, stem }) => ({
        value: node.agent,
        label: `${stem}${mark(node.paused ? "paused" : node.status).text} ${node.agent}`,
        description: [node.title, node.paused?.why ?? (node.doing || node.status)].filter(Boolean).join(" · "),
      }));
      // An agent that ran twice has two rows, and one transcript.
      const byAgent = new Map(rows.map((row) => [row.value, row]));
      return [...(byAgent.has(own) ? [] : [{ value: own, label: own }]), ...byAgent.values()];
    },
  };
}

/** Where an agent last worked. */
export async function latestWork(client: Client, agent: string): Promise<Source> {
  const [last] = await client.call("get_history", { agent_id: agent, limit: 1 });
  if (!last) return { agent, conversation: null, executions: [] };
  // A pipeline's execution has its own id in place of a conversation's.
  const conversation = last.conversation === last.id ? null : last.conversation;
  return { agent, conversation, executions: [last.id] };
}
