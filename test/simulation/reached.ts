/** How often a life came to the situations that the promises are about. A promise that none comes to cannot fail. */
import { deploysIn } from "./promises.ts";

export function situationsIn(life): Record<string, number> {
  const { events, uses, answers, executions, execution, toolCalls, deliveries, jumps, runs, oracle } = life;
  const count = (list, test) => list.filter(test).length;
  const errors = (pattern) => count(executions, ({ error }) => pattern.test(error));
  const results = (pattern) => count(toolCalls, ({ result }) => pattern.test(result?.text));
  const ofType = (type) => events.filter((event) => event.type === type);
  const firedAfter = ({ elapsed }) => ofType("schedule.triggered").some((event) => event.elapsed > elapsed);
  const wasStopped = ({ status, output }) => status === "completed" && !output;
  const deploys = deploysIn(uses);
  const outlastedHost = ({ executionId, moment }) =>
    ofType("approval.requested").some(
      (asked) =>
        asked.execution_id === executionId && life.crashes.some((crash) => asked.moment < crash && crash <= moment),
    );
  const { family, requests } = life;
  const conversationOf = ({ executionId }) => family.conversationOf(executionId);
  const changes = (kind) => life.changes.filter((change) => change.kind === kind);
  const isHeard = (conversation, since = 0) =>
    requests.some(
      (request) => conversationOf(request) === conversation && request.at > since && request.replies.length,
    );
  const forks = changes("fork").filter(({ made }) => isHeard(made));
  const overlap = (a, b) => a.id !== b.id && a.began?.id < b.first.id && b.first.id < a.ends[0]?.id;
  const asked = runs.filter((run) => run.asked);

  return {
    "a crash": life.crashes.length,
    "a compaction": ofType("conversation.compacted").length,
    "a call that does not fit a budget": ofType("budget.exceeded").length,
    "a tool cut off by a crash": results(/ATN stopped while this call ran/),
    "a yes": count(answers, ({ verdict }) => verdict === "once"),
    "a yes for the run": count(answers, ({ verdict }) => verdict === "for the run"),
    "a no": count(answers, ({ verdict }) => verdict === "no"),
    "an answer after a crash": count(answers, outlastedHost),
    "an approved script": count(uses, (use) => use.step && oracle.needsApproval(use)),
    "a script cut off by a crash": errors(/ATN stopped while the script ran/),
    "a script that is restarted": count(ofType("execution.restarted"), ({ data }) => /exited with/.test(data.error)),
    "a value that waits for the owner": errors(/this same output was cut off/),
    "a value that the owner deploys again": count(deploys, ({ stdin }, at) =>
      deploys.slice(0, at).some((earlier) => earlier.stdin === stdin && !earlier.fails),
    ),
    "stop_if with a parent waiting": count(executions, (each) => wasStopped(each) && each.agent !== "deploy"),
    "stop_if with a tool call waiting": count(
      executions,
      (each) => wasStopped(each) && each.agent === "deploy" && execution(each.started_by),
    ),
    "stop_if with the owner waiting": count(runs, ({ result }) => result && wasStopped(result)),
    "a schedule after a jump ahead": count(jumps, (jump) => jump.ms > 0 && firedAfter(jump)),
    "a schedule after a jump back": count(jumps, (jump) => jump.ms < 0 && firedAfter(jump)),
    "a delivery": deliveries.length,
    "a repeated delivery": deliveries.length - new Set(deliveries.map(({ id }) => id)).size,
    "a child that would have more than its author": results(/more than it has itself/),
    "an agent that updates another": results(/"updated":\["tools"\]/),
    "a call of a tool that an author has lost": count(
      toolCalls,
      (call) =>
        call.result && oracle.listed(call.agentId, call.tool, call.moment) && /no longer/.test(call.result.text),
    ),
    "a script whose author has lost bash": errors(/may not use/),
    "two conversations of an agent at work": count(executions, (one) =>
      executions.some(
        (other) =>
          one.agent === "rich" && other.agent === "rich" && overlap(other, one) && one.began?.id < other.ends[0].id,
      ),
    ),
    "a run that waits its turn": count(asked, ({ receipt }) =>
      executions.some(
        (other) => other.conversation === receipt.conversation && overlap(other, execution(receipt.execution_id)),
      ),
    ),
    "a fork": forks.length,
    "a fork before an execution": count(forks, ({ before }) => before),
    "a fork of a conversation at work": count(forks, ({ wasAtWork }) => wasAtWork),
    "a fork that outlives its source": count(changes("removal"), ({ to, at }) =>
      forks.some((fork) => fork.to === to && isHeard(fork.made, at)),
    ),
    "a child that is a fork": count(requests, (request) => family.forkOf(conversationOf(request))?.request),
    "a reset of a conversation at work": count(changes("reset"), ({ wasAtWork }) => wasAtWork),
    "a removed one-shot": count(life.agents, ({ isRemoved }) => isRemoved),
    "a result that no execution waits for": count(requests, ({ reports }) =>
      reports.some((word) => !execution(family.sourceOf(word).executionId).started_by),
    ),
    "a context in a child's tool": count(uses, ({ context, agentId }) => context && agentId.includes(".")),
    "a guest's work that tries to reach outside": results(/You work for a guest/),
    "a tool in a guest's workspace": count(uses, ({ root }) => root?.startsWith("guests")),
  };
}
