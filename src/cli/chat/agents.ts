import { glimpse } from "../../core/text.ts";
import type { Client } from "../../runtime/client.ts";
import { mark } from "../terminal/format.ts";
import { branches } from "../terminal/table.ts";
import { dim, type Text } from "../terminal/text.ts";
import type { Row, Tree } from "../watch/tree.ts";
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

/** Names the children that an interruption took with it, since the tree leaves the screen when the work ends. */
export function stoppedChildren(root: Row | undefined): Text {
  const beneath = branches(root?.children ?? [], (row) => row.children);
  const stopped = new Set(beneath.filter(({ node }) => node.status === "killed").map(({ node }) => node.agent));
  const names = glimpse([...stopped].join(", "));
  return stopped.size > 0 && dim(`Stopped with it: ${names}. What they changed stays, and Ctrl-T shows their work.`);
}

/** Where an agent last worked. */
export async function latestWork(client: Client, agent: string): Promise<Source> {
  const [last] = await client.call("get_history", { agent_id: agent, limit: 1 });
  if (!last) return { agent, conversation: null, executions: [] };
  // A pipeline's execution has its own id in place of a conversation's.
  const conversation = last.conversation === last.id ? null : last.conversation;
  return { agent, conversation, executions: [last.id] };
}
