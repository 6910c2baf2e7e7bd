/** ATN's own account of a life that is over. */

export const groups = (list, keyOf): any[][] => [...Map.groupBy(list, keyOf).values()];

/** Reads it as the owner would, but for two tables that no call shows whole. `keep` saves what a removal would take. */
export function recorder(m) {
  const kept = { agents: new Map(), executions: new Map(), entries: new Map(), messages: new Map() };

  async function keep() {
    for (const rows of Object.values(kept)) for (const row of rows.values()) row.isRemoved = true;
    const save = (rows, list) => list.map((row) => rows.set(row.id, row));
    const agents = await m.call("list_agents", {});
    save(kept.agents, agents);
    for (const { id: agent_id } of agents) {
      save(kept.executions, await m.call("get_history", { agent_id, limit: 1000 }));
      const transcript = await m.call("get_transcript", { agent_id, limit: 1000 });
      save(
        kept.entries,
        transcript.map((entry) => ({ ...entry, agent_id })),
      );
    }
    save(kept.messages, await m.rows("select * from messages"));
  }

  async function recordOf(events) {
    await keep();
    const [agents, executions, entries, messages] = Object.values(kept).map((rows) => [...rows.values()]);
    entries.sort((a, b) => a.id - b.id);
    for (const execution of executions) {
      const own = events.filter(({ execution_id }) => execution_id === execution.id);
      execution.first = own[0];
      execution.began = own.find(({ type }) => type === "execution.started");
      execution.ends = own.filter(({ type }) => /^execution\.(completed|failed|killed)/.test(type));
      // It was still open when its agent was removed.
      if (execution.isRemoved && !execution.ended_at) Object.assign(execution, { status: "killed", error: "Removed." });
    }
    return {
      agents,
      executions,
      execution: (id) => kept.executions.get(id),
      entries,
      /** The entries in which a message was read. */
      readings: (id) => entries.filter(({ kind, message }) => kind === "message" && message.id === id),
      toolCalls: toolCallsIn(entries, events),
      messages: messages.map((message) => ({ ...message, content: JSON.parse(message.content) })),
      reservations: await m.rows("select execution_id from reservations"),
    };
  }

  return { keep, recordOf };
}

/** Each call that a model made. One that was answered has its `result`, and the `moment` of that. */
function toolCallsIn(entries, events) {
  const completions = events.filter(({ type }) => type === "tool.completed");
  const moments = new Map(completions.map(({ data, moment }) => [data.entry_id, moment]));
  return entries.flatMap(({ kind, parts, id, agent_id, execution_id }) =>
    (kind === "reply" ? parts.filter(({ type }) => type === "call") : []).map((call) => {
      const answer = entries.find(
        (entry) => entry.id > id && entry.execution_id === execution_id && entry.result?.call_id === call.id,
      );
      return {
        tool: call.name,
        input: parsed(call.input),
        /** Of the request that it answers. */
        serial: Number(/SAID-(\d+)/.exec(parts[0].text)?.[1]),
        agentId: agent_id,
        executionId: execution_id,
        result: answer?.result,
        resultId: answer?.id,
        moment: moments.get(answer?.id),
      };
    }),
  );
}

/** The output cap may have cut a call off. */
function parsed(input) {
  try {
    return JSON.parse(input);
  } catch {
    return {};
  }
}
