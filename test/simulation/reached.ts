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
    "a value that waits for the owner": errors(/waits for you/),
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
    "a child that would have more than its author": results(/cannot give what it lacks/),
    "an agent that updates another": results(/"updated":\["tools"\]/),
    "a call of a tool that an author has lost": count(
      toolCalls,
      (call) =>
        call.result && oracle.listed(call.agentId, call.tool, call.moment) && /no longer/.test(call.result.text),
    ),
    "a script whose author has lost bash": errors(/may not use/),
  };
}
