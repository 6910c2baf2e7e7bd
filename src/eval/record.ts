/** What a run did in its home, for a check that judges more than files and the answer. */
import type { StoredEvent } from "../core/events.ts";
import type { Client, ResultOf } from "../runtime/client.ts";

export interface RunRecord {
  agent: string;
  execution_id: string;
  agents: ResultOf<"get_agent">[];
  executions: ResultOf<"get_execution_tree">;
  events: StoredEvent[];
}

export async function readRecord(home: Client, agent: string, execution_id: string): Promise<RunRecord> {
  const listed = await home.call("list_agents", {});
  const agents = await Promise.all(listed.map(({ id }) => home.call("get_agent", { agent_id: id })));
  const executions = await home.call("get_execution_tree", { execution_id });
  const events: StoredEvent[] = [];
  for (;;) {
    const page = await home.call("list_events", { after: events.at(-1)?.id ?? 0, limit: 1000 });
    if (!page.length) return { agent, execution_id, agents, executions, events };
    events.push(...page);
  }
}
