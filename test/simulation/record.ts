/** ATN's own account of a life that is over. */

/** Reads it as the owner would, but for two tables that no call shows whole. */
export async function recordOf(m, events) {
  const agents = await m.call("list_agents", {});
  const executions = [];
  const entries = [];
  for (const { id: agent_id } of agents) {
    executions.push(...(await m.call("get_history", { agent_id, limit: 1000 })));
    const transcript = await m.call("get_transcript", { agent_id, limit: 1000 });
    entries.push(...transcript.map((entry) => ({ ...entry, agent_id })));
  }
  for (const execution of executions) {
    const own = events.filter(({ execution_id }) => execution_id === execution.id);
    execution.first = own[0];
    execution.ends = own.filter(({ type }) => /^execution\.(completed|failed|killed)/.test(type));
  }
  const messages = await m.rows("select * from messages");
  return {
    agents,
    executions,
    execution: (id) => executions.find((each) => each.id === id),
    entries,
    /** The entries in which a message was read. */
    readings: (id) => entries.filter(({ kind, message }) => kind === "message" && message.id === id),
    toolCalls: toolCallsIn(entries, events),
    messages: messages.map((message) => ({ ...message, content: JSON.parse(message.content) })),
    reservations: await m.rows("select execution_id from reservations"),
  };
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
