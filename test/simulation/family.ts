/**
 * How conversations are related, and where each word belongs. It is worked out from what the owner and the models asked
 * for and were told. Of ATN's records it trusts only an execution's conversation and starter.
 */

export function familyOf({ said, changes, requests, toolCalls, execution, executions }) {
  const conversationOf = (executionId) => execution(executionId).conversation;
  const rootOf = (id) => (execution(id).started_by ? rootOf(execution(id).started_by) : id);
  const done = (name) => toolCalls.filter(({ tool, result }) => tool === name && result?.is_error === false);
  const bySerial = new Map<number, any>(requests.map((request) => [request.serial, request]));

  /** By the id of an agent that a model created: the request that it answered so. */
  const births = new Map<string, any>(
    done("create_agent").map(({ input, result, serial }) => [
      JSON.parse(result.text).agent_id,
      { request: bySerial.get(serial), isFork: input.context === "fork" },
    ]),
  );
  const birthOf = (conversation) => births.get(conversation.replace(/[#@]\d+$/, ""));
  const creatorOf = (conversation) =>
    birthOf(conversation) && conversationOf(birthOf(conversation).request.executionId);
  const madeBy = (conversation) => changes.find(({ made }) => made === conversation);

  /** For a fork: its `source`, the tick `at` which it left that, and the execution that it stops `before`. */
  function forkOf(conversation) {
    const change = madeBy(conversation);
    if (change?.kind === "fork") return { source: change.to, at: change.at, before: change.before };
    const birth = birthOf(conversation);
    return birth?.isFork
      ? { source: creatorOf(conversation), at: birth.request.at, request: birth.request }
      : undefined;
  }

  /** A conversation, and then the one that it was forked from, took over from or was created in, and so on. */
  function lineOf(conversation): string[] {
    const earlier = madeBy(conversation)?.to ?? creatorOf(conversation);
    return [conversation, ...(earlier ? lineOf(earlier) : [])];
  }

  /** A conversation, and those that took over from it by resets since a tick. */
  function withSuccessors(conversation, since): string[] {
    const resets = changes.filter(({ kind, to, at }) => kind === "reset" && to === conversation && at > since);
    return [conversation, ...resets.flatMap(({ made, at }) => withSuccessors(made, at))];
  }

  const guestOf = (conversation) =>
    said.find(({ asked, receipt }) => asked.from && lineOf(conversation).includes(receipt.conversation))?.asked.from;

  /** The conversations that may be the first to hear what an execution sends up: its result, or a post to its parent. */
  function listenersOf(id) {
    const { agent, started_by, conversation } = execution(id);
    const askers = toolCalls.filter(
      ({ tool, input }) => ["post_message", "await_agent"].includes(tool) && (input.target ?? input.agent_id) === agent,
    );
    const since = birthOf(conversation).request.at;
    const starter = started_by ? conversationOf(started_by) : creatorOf(conversation);
    const waiters = askers.map(({ executionId }) => conversationOf(executionId));
    return [starter, ...waiters].flatMap((each) => withSuccessors(each, since));
  }

  return {
    conversationOf,
    rootOf,
    creatorOf,
    forkOf,
    lineOf,
    withSuccessors,
    guestOf,
    listenersOf,
    done,
    /** The request whose reply had a word such as `RESULT-12` or `(AGENT-12-1)`. */
    sourceOf: (word) => bySerial.get(Number(/\d+/.exec(word)[0])),
    /** The conversations that an agent has worked in. */
    conversationsOf: (agentId) =>
      executions.filter(({ agent }) => agent === agentId).map(({ conversation }) => conversation),

    /** Whether a word, said in one of `homes` at a tick and for an execution, is in the history of a conversation. */
    reaches(conversation, { homes, at, executionId = undefined }) {
      for (let here = conversation; !homes.includes(here); ) {
        const fork = forkOf(here);
        if (!fork || fork.at < at) return false;
        const [own, limit] = [executionId, fork.before].map((id) => execution(id)?.began?.id);
        if (own >= limit) return false;
        here = fork.source;
      }
      return true;
    },
  };
}
