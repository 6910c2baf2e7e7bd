/**
 * Who was allowed what, and when. It is worked out from what the owner and the models asked for, and shares no code
 * with ATN. Only a parent creates an agent here, and only an ancestor updates one, so `a.1.2` has the authors `a` and `a.1`.
 */

const CORE = ["create_agent", "post_message", "await_agent", "get_agent", "kill_agent"];
const SETS = { atn_core: CORE, atn_full: [...CORE, "update_agent"] };

const authorsOf = (id) => [...id.matchAll(/\./g)].map(({ index }) => id.slice(0, index));

export function oracleFor(supplied, ownersUpdates, toolCalls) {
  const done = (name) => toolCalls.filter(({ tool, result }) => tool === name && result?.is_error === false);
  const created = [
    ...supplied.map((spec) => ({ ...spec, agentId: spec.id, moment: -1 })),
    ...done("create_agent").map(({ input, result, moment }) => ({
      ...input,
      agentId: JSON.parse(result.text).agent_id,
      moment,
    })),
  ];
  const updated = done("update_agent")
    .sort((a, b) => a.resultId - b.resultId)
    .map(({ input, moment }) => ({ agentId: input.agent_id, tools: input.tools, moment }));
  const versions = [...created, ...ownersUpdates, ...updated];

  /** Whether the agent's own list had the tool at any point from one moment to another. With no list, its authors decide. */
  function listed(id, tool, from, to = from) {
    const own = versions.filter(({ agentId }) => agentId === id);
    const inForce = own.filter(({ moment }, at) => moment <= to && !(own[at + 1]?.moment < from));
    return inForce.some(({ tools }) => !tools || tools.flatMap((name) => SETS[name] ?? name).includes(tool));
  }

  return {
    listed,
    /** The authors of a use's agent that did not have its tool in its moment. */
    lacking: ({ agentId, tool, moment }) => authorsOf(agentId).filter((author) => !listed(author, tool, moment)),
    needsApproval({ agentId, tool }) {
      const line = [...authorsOf(agentId), agentId];
      return created.some((spec) => line.includes(spec.agentId) && spec.approve?.includes(tool));
    },
  };
}
