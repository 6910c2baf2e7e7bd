/** The promises about conversations. Each is judged by what the models were sent, and what the tools were given. */
import { join, relative } from "node:path";
import { groups } from "./record.ts";

const isId = (text) => /#\d+$/.test(text);
const parentOf = (agentId) => agentId.replace(/\.?[^.]+$/, "");

/** A pipeline's steps call models too, but it has no conversation. */
const talksIn = ({ requests, family }) =>
  requests
    .map((request) => ({ ...request, conversation: family.conversationOf(request.executionId) }))
    .filter(({ conversation }) => isId(conversation));

export const CONVERSATION_PROMISES = {
  *"a conversation has one execution at work at a time"({ requests, uses, execution, family }) {
    const deeds = [...requests, ...uses].sort((a, b) => a.at - b.at);
    for (const own of groups(deeds, ({ executionId }) => family.conversationOf(executionId))) {
      for (const [index, { executionId, moment }] of own.entries()) {
        const last = own[index - 1]?.executionId ?? executionId;
        if (last !== executionId && !(execution(last).ends[0]?.moment <= moment))
          yield `${executionId} worked while ${last} was open`;
      }
    }
  },

  *"a message goes to the conversation that it names, and otherwise to none with a name"({
    said,
    changes,
    family,
    isPooled,
  }) {
    const keyOf = (agentId, guest, name) => `${agentId} ${guest} ${name}`;
    /** The key of each conversation that has a name. */
    const names = new Map();
    const [seen, putAway] = [new Set(), new Set()];

    function apply({ kind, to, made, name }) {
      const key = kind === "fork" ? name && keyOf(to.split("#")[0], family.guestOf(to), name) : names.get(to);
      if (made) seen.add(made);
      if (made && key) names.set(made, key);
      if (kind === "fork") return;
      names.delete(to);
      putAway.add(to);
    }

    function isRight({ agent_id, from, conversation: wanted = from }, { conversation: got }) {
      if (isId(wanted)) {
        putAway.delete(wanted);
        return got === wanted;
      }
      // In a pool, a message may join an execution whose conversation was archived as it worked.
      const mayBePutAway = isPooled && agent_id === "clerk";
      if (!wanted) return !got || !(names.has(got) || family.guestOf(got) || (putAway.has(got) && !mayBePutAway));
      const key = keyOf(agent_id, from, wanted);
      if ([...names.values()].includes(key)) return names.get(got) === key;
      names.set(got, key);
      return !seen.has(got);
    }

    for (const each of [...said, ...changes].sort((a, b) => a.at - b.at)) {
      if (each.kind) apply(each);
      else if (each.asked.agent_id.includes(".")) continue;
      else if (!isRight(each.asked, each.receipt)) yield `${each.word} went to ${each.receipt.conversation}`;
      seen.add(each.receipt?.conversation);
    }
  },

  *"a model hears only its own conversation, and its fork's source up to the fork"(life) {
    const { said, family, isPooled } = life;
    function placeOf(word) {
      const message = said.find((each) => each.word === word);
      if (!message) {
        const { executionId, endedAt } = family.sourceOf(word);
        return { homes: [family.conversationOf(executionId)], at: endedAt, executionId };
      }
      const { asked, receipt, at } = message;
      const isForPool = asked.agent_id === "clerk" && isPooled && !asked.conversation && !asked.from;
      const first = isForPool
        ? family.conversationsOf("clerk").filter((each) => !family.guestOf(each))
        : [receipt.conversation];
      return { homes: first.flatMap((each) => family.withSuccessors(each, at)), at, executionId: receipt.execution_id };
    }
    for (const { conversation, replies, owners } of talksIn(life))
      for (const word of [...replies, ...owners])
        if (!family.reaches(conversation, placeOf(word))) yield `${conversation} heard ${word}`;
  },

  *"a model still hears what its conversation, or its fork's source, has heard, until that is compacted"(life) {
    const talks = talksIn(life).filter(({ isTurn }) => isTurn);
    const lastIn = (conversation, before) =>
      talks.findLast((each) => each.conversation === conversation && each.at < before);
    for (const { conversation, at, replies, owners, isAltered } of talks) {
      const fork = life.family.forkOf(conversation);
      const inherited = fork && !fork.before && (fork.request ?? lastIn(fork.source, fork.at));
      const earlier = lastIn(conversation, at) ?? inherited;
      if (!earlier || isAltered) continue;
      for (const word of [...earlier.replies, ...earlier.owners])
        if (![...replies, ...owners].includes(word)) yield `${conversation} has lost ${word}`;
    }
  },

  *"a child's result is heard in the conversation that started it"(life) {
    const { family, execution, isPooled } = life;
    for (const { conversation, reports } of talksIn(life)) {
      for (const word of reports) {
        const { executionId, endedAt, postsTo } = family.sourceOf(word);
        const { agent } = execution(executionId);
        if (word.includes("AGENT") && postsTo[word] !== parentOf(agent)) continue;
        const homes = family.listenersOf(executionId);
        if (isPooled && parentOf(agent) === "clerk" && !family.guestOf(homes[0]))
          homes.push(...family.conversationsOf("clerk").filter((each) => !family.guestOf(each)));
        if (!family.reaches(conversation, { homes, at: endedAt }))
          yield `${conversation} heard ${word} of ${executionId}`;
      }
    }
  },

  *"a conversation keeps the workspace that it began in, and hands it to its forks and children"(life) {
    const { uses, family, home } = life;
    const originOf = (conversation) => family.lineOf(conversation).at(-1);
    const seen = uses
      .filter(({ root }) => root)
      .map(({ root, executionId }) => ({ root, origin: originOf(family.conversationOf(executionId)) }))
      .filter(({ origin }) => isId(origin));
    for (const [first, ...rest] of groups(seen, ({ origin }) => origin))
      if (rest.some(({ root }) => root !== first.root)) yield `${first.origin} and its kin worked in several folders`;
    for (const { word, asked, receipt } of life.runs) {
      if (!asked || asked.conversation || asked.from) continue;
      // An agent with a schedule takes no notice of the folder.
      const folder = asked.agent_id === "clerk" ? join("workspaces", "clerk") : asked.cwd && relative(home, asked.cwd);
      const { root = folder } = seen.find(({ origin }) => origin === originOf(receipt.conversation)) ?? {};
      if (folder && root !== folder) yield `${word} was typed in ${folder}, and its work was done in ${root}`;
    }
    for (const sharers of groups(seen, ({ root }) => root))
      if (new Set(sharers.map(({ origin }) => family.guestOf(origin))).size > 1)
        yield `a guest shares ${sharers[0].root}`;
  },

  *"a tool gets its own run's context, and no model sees it"({ uses, runs, requests, family, execution }) {
    const asked = runs.filter((run) => run.asked);
    for (const { context, executionId } of uses.filter((use) => "context" in use)) {
      const root = family.rootOf(executionId);
      const own = asked.filter(({ receipt, result }) => [receipt.execution_id, result?.execution_id].includes(root));
      const wanted = own.length ? own.map((run) => run.asked.context?.of) : [undefined];
      if (wanted.some((each) => each !== context?.of))
        yield `${executionId} got ${context?.of} in a run of ${execution(root).agent} with ${wanted}`;
    }
    for (const { executionId, showsContext } of requests) if (showsContext) yield `${executionId} was shown a context`;
  },

  *"a guest's work reaches nothing outside its conversation and the agents that it starts"(life) {
    const { family, toolCalls, execution } = life;
    const topOf = (executionId) => family.conversationOf(family.rootOf(executionId));
    const isForGuest = (executionId) =>
      !execution(family.rootOf(executionId)).agent.includes(".") && family.guestOf(topOf(executionId));
    const isAbove = (agentId, id) =>
      execution(id) && (execution(id).agent === agentId || isAbove(agentId, execution(id).started_by));
    for (const { tool, input, result, executionId } of toolCalls) {
      const target = input.target ?? input.agent_id;
      if (!target || result?.is_error !== false || !isForGuest(executionId)) continue;
      if (tool === "post_message" && isAbove(target, execution(executionId).started_by)) continue;
      const creators = family.lineOf(`${target}#1`).slice(1);
      const isOwn = target.includes(".") && creators.some((each) => family.lineOf(topOf(executionId)).includes(each));
      if (!isOwn) yield `${executionId} used ${tool} on ${target}`;
    }
    for (const { conversation, reports } of talksIn(life))
      for (const word of reports) {
        const { executionId } = family.sourceOf(word);
        if (family.guestOf(conversation) !== family.guestOf(family.conversationOf(executionId)))
          yield `${conversation} heard ${word} of ${executionId}`;
      }
  },

  *"nothing works in a conversation that has been removed"(life) {
    for (const { to, at } of life.changes.filter(({ kind }) => kind === "removal")) {
      const isLater = (request) => request.conversation === to && request.at > at;
      if (talksIn(life).some(isLater)) yield `${to} went on`;
    }
  },
};
