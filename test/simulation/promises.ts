/** The promises of docs/guarantees.md. Each holds ATN's account of a life against what the owner and the world saw. */
import { CONVERSATION_PROMISES } from "./conversation-promises.ts";
import { MINUTE } from "./outside.ts";
import { groups } from "./record.ts";

export function brokenPromises(life) {
  return Object.entries({ ...PROMISES, ...CONVERSATION_PROMISES }).flatMap(([promise, check]) =>
    [...new Set(check(life))].map((detail) => `${promise}: ${detail}`),
  );
}

const EXPECTED_ERRORS =
  /budget|Timed out|No\.|attempts|crashed|Killed|Interrupted|Cancelled|max_turns|context window|cut off|exited with status 1|outcome is unknown|was denied|may not use|Removed|within an hour/;

const isScript = ({ step }) => step !== undefined;
export const deploysIn = (uses) => uses.filter(({ token }) => token === "deploy");

const PROMISES = {
  *"the engine works"({ faults }) {
    for (const error of faults) yield error.stack;
  },

  *"a message is read exactly once"({ said, messages, readings, agents, execution }) {
    for (const { word: content } of said) {
      const stored = messages.filter((message) => message.content === content).length;
      if (stored !== 1) yield `${content} is stored ${stored} times`;
    }
    for (const message of messages.filter(({ kind, agent_id }) => kind === "post" && agent_id !== "user")) {
      const times = readings(message.id).length;
      const isCancelled =
        JSON.parse(message.provenance).run && /^Interrupted by the owner/.test(execution(message.execution_id)?.error);
      if (times !== message.is_read && !(isCancelled && !times))
        yield `message ${message.id} is in ${times} transcripts`;
      const { status, one_shot } = agents.find(({ id }) => id === message.agent_id);
      const wakes = one_shot || ["high", "urgent"].includes(message.priority);
      if (!message.is_read && !message.quiet && !message.isRemoved && wakes && status !== "stopped")
        yield `${message.content} woke nobody`;
    }
  },

  *"a delivery is read exactly once, in a conversation of its own"({ deliveries, entries, shown }) {
    const read = entries.filter(({ message }) => message?.data?.body?.id);
    for (const copies of groups(deliveries, ({ id }) => id)) {
      const [{ id, messageId }] = copies;
      if (copies.some((copy) => copy.messageId !== messageId)) yield `a repeat of ${id} was taken as new`;
      const readings = read.filter(({ message }) => message.data.body.id === id);
      if (readings.length !== 1) yield `${id} was read ${readings.length} times`;
      for (const { conversation, execution_id } of readings) {
        const other = entries.find((each) => each.conversation === conversation && each.execution_id !== execution_id);
        if (other) yield `${id} shares a conversation with ${other.execution_id}`;
      }
    }
    for (const ids of shown) if (ids.length > 1) yield `a model was shown ${ids.join(" and ")} together`;
  },

  *"an execution ends, once"({ executions, reservations }) {
    for (const { id, status, error, ends } of executions) {
      if (ends.length !== 1 || ends[0].type !== `execution.${status}`)
        yield `${id} is ${status}, and ended ${ends.length} times`;
      if (error && !EXPECTED_ERRORS.test(error)) yield `${id} failed with ${error}`;
    }
    for (const { execution_id } of reservations) yield `${execution_id} still holds a reservation`;
  },

  *"whoever waits learns each outcome once"({ executions, execution, messages, readings, entries, agents, toolCalls }) {
    for (const child of executions) {
      const parentId = agents.find(({ id }) => id === child.agent).parent_id;
      const starter = execution(child.started_by);
      const notices = messages.filter(
        ({ kind, source_execution }) => kind === "notice" && source_execution === child.id,
      );
      // Each other conversation that waits for it, or has given it work, is told too.
      const askers = toolCalls.filter(({ input }) => (input.agent_id ?? input.target) === child.agent);
      const others = new Set(askers.map(({ executionId }) => executionId).filter((id) => id !== starter?.id));
      for (const copies of groups(notices, ({ agent_id }) => agent_id)) {
        if (copies.length > 1 + others.size || ![parentId, starter?.agent].includes(copies[0].agent_id))
          yield `${child.id} sent a wrong notice`;
      }

      const isTool = starter && child.agent === "deploy";
      const listener = isTool ? starter.agent : parentId;
      const told = notices.filter(({ agent_id }) => agent_id === listener).flatMap(({ id }) => readings(id));
      const trigger = entries.find(({ execution_id, message }) => execution_id === child.id && message?.data?.token);
      const awaits = toolCalls.filter(({ tool, input, agentId, result }) => {
        if (agentId !== listener || !result) return false;
        if (tool === "await_agent") return result.text.includes(`"${child.id}","status":"${child.status}"`);
        const outcome = child.error ?? child.output?.stdout ?? "[No output]";
        // A run that was ended before it began has read no token.
        const isItsCall = !trigger || input.token === trigger.message.data.token;
        return isTool && tool === "pipeline_deploy" && isItsCall && result.text === outcome;
      });
      for (const [first, second] of groups(told, ({ conversation }) => conversation)) {
        const awaited = awaits.find(({ executionId }) => execution(executionId).conversation === first.conversation);
        if (second || first.id > awaited?.resultId) yield `${child.id} was heard of twice`;
      }

      if (starter && child.ends[0]?.moment > starter.ends[0]?.moment) yield `${child.id} outlived ${starter.id}`;
      const isOwed =
        starter?.status === "completed" && starter.agent === listener && child.error !== `Killed by ${listener}.`;
      const hearers = [...told.map((entry) => entry.execution_id), ...awaits.map((call) => call.executionId)];
      if (isOwed && !hearers.includes(starter.id)) yield `${starter.id} never heard of ${child.id}`;
    }
  },

  *"the owner gets the result of a run as it ends, and no notice beside it"({ runs, execution, messages }) {
    for (const { started, result, moment } of runs) {
      const ended = execution(result?.execution_id);
      if (!ended || ended.status !== result.status || ended.ends[0]?.moment !== moment) {
        yield `the wait for ${started.execution_id} gave ${JSON.stringify(result)} in moment ${moment}`;
        continue;
      }
      const isUnread = ({ kind, source_execution, is_read }) =>
        kind === "notice" && source_execution === ended.id && !is_read;
      if (messages.some(isUnread)) yield `${ended.id} is in the inbox too`;
    }
  },

  *"a tool's side effect happens once"({ uses, toolCalls }) {
    const effects = uses.filter((use) => use.token && !isScript(use));
    for (const [{ token }, second] of groups(effects, ({ token }) => token)) if (second) yield `${token} ran twice`;
    for (const { tool, input, result } of toolCalls) {
      const token = input.token ?? input.command;
      const isDone = ["pay", "bash"].includes(tool) && result?.is_error === false;
      if (isDone && !effects.some((use) => use.token === token)) yield `${token} has a result, and never ran`;
    }
  },

  *"a script runs once for each step, unless it is known to have failed"({ uses, entries, events }) {
    const scripts = uses.filter(isScript);
    for (const tries of groups(scripts, ({ executionId, step }) => `${executionId} ${step}`)) {
      const [{ executionId, step }] = tries;
      const restarts = events.filter(
        ({ type, execution_id, data }) =>
          type === "execution.restarted" && execution_id === executionId && data.error.includes("exited with status 1"),
      );
      if (tries.slice(0, -1).some(({ fails }) => !fails) || tries.length > restarts.length + 1)
        yield `step ${step} of ${executionId} ran ${tries.length} times`;
    }
    for (const { execution_id, index } of entries.filter(({ kind, type }) => kind === "step" && type === "script")) {
      const ran = scripts.some((use) => use.executionId === execution_id && use.step === `${index}` && !use.fails);
      if (!ran) yield `step ${index} of ${execution_id} has an output, and never succeeded`;
    }
  },

  *"stop_if holds back an old value or none, and nothing else"({ uses, runs, execution, executions, entries }) {
    const deploys = deploysIn(uses);
    for (const [at, { stdin: value, executionId }] of deploys.entries()) {
      const earlier = deploys.slice(0, at).filter(({ stdin, fails }) => stdin === value && !fails);
      const isOwners = runs.some(({ result }) => result?.execution_id === executionId);
      const isKnown = earlier.some((each) => execution(each.executionId).status === "completed");
      if (earlier.length && (isKnown || !isOwners)) yield `${executionId} deployed ${value} again`;
    }
    for (const { id } of executions.filter(({ agent, status }) => agent === "deploy" && status === "completed")) {
      const value = entries.find(({ kind, execution_id }) => kind === "step" && execution_id === id).output.stdout;
      if (!deploys.some(({ stdin, fails }) => stdin === value && !fails)) yield `${id} passed over ${value}`;
    }
    for (const { token, stdin } of uses) if (token?.startsWith("then") && !stdin) yield `${token} ran after nothing`;
  },

  *"a call under approve never runs without a yes"({ uses, answers, oracle, execution }) {
    const runOf = (id) => execution(id)?.ends[0]?.data.run_id;
    const guarded = uses.filter((use) => use.token && oracle.needsApproval(use));
    for (const tries of groups(guarded, ({ token, executionId }) => `${executionId} ${token}`)) {
      for (const [before, use] of tries.entries()) {
        const { executionId } = use;
        const given = answers.filter(({ tool, moment }) => tool === use.tool && moment <= use.moment);
        const own = given.filter((answer) => answer.token === use.token && answer.executionId === executionId);
        const isCovered = given.some(
          (answer) => answer.verdict === "for the run" && runOf(answer.executionId) === runOf(executionId),
        );
        if (own.some(({ verdict }) => verdict === "no")) yield `${use.token} ran after a no`;
        else if (own.length <= before && !isCovered) yield `${use.agentId} ran ${use.token} with no yes`;
      }
    }
  },

  *"a yes is asked for once, and the call then runs"({ uses, answers, oracle, execution, toolCalls }) {
    for (const given of groups(answers, ({ token, executionId }) => `${executionId} ${token}`)) {
      const { token, tool, executionId, verdict, moment } = given.at(-1);
      const tries = uses.filter((use) => use.token === token && use.executionId === executionId);
      const failures = tries.filter((use) => isScript(use) && use.fails).length;
      if (given.length > failures + 1) yield `the owner was asked ${given.length} times about ${token}`;
      if (verdict === "no" || tries.some((use) => use.moment === moment)) continue;

      // A crash between the note that a call has begun and the call itself leaves its outcome unknown.
      const { agent: agentId, error, ends } = execution(executionId);
      const outcome = toolCalls.find(({ input }) => (input.token ?? input.command) === token)?.result?.text ?? error;
      const isExcused =
        /outcome is unknown/.test(outcome) ||
        (ends[0]?.moment === moment && /Timed out|within an hour|Killed|Interrupted/.test(error)) ||
        oracle.lacking({ agentId, tool, moment }).length > 0;
      if (!isExcused) yield `${token} did not run after a yes: ${outcome}`;
    }
  },

  *"authority only narrows"({ uses, toolCalls, oracle, execution, events }) {
    const isAtns = ({ tool }) => !["pay", "look", "bash"].includes(tool);
    for (const use of [...uses, ...toolCalls.filter((call) => isAtns(call) && call.result?.is_error === false)]) {
      const { agentId, executionId, tool, moment } = use;
      for (const author of oracle.lacking(use)) yield `${agentId} used ${tool}, which ${author} lacked`;
      if (isScript(use)) continue;
      // An execution keeps the list that it was queued with. One that is queued as another ends has no event of that.
      const { first, created_at } = execution(executionId);
      const queued = events.find(({ agent_id, at }) => agent_id === agentId && at === created_at) ?? first;
      if (!oracle.listed(agentId, tool, Math.min(queued.moment, first.moment), moment))
        yield `${agentId} used ${tool}, which it was not given`;
    }
  },

  *"a schedule keeps its pace, whatever the clock does"({ supplied, events, jumps, executions, unscheduledAt }) {
    for (const { id } of supplied.filter(({ schedule }) => schedule)) {
      let since = 0;
      let isOn = true;
      let last: any;
      for (const event of events.filter(({ agent_id, elapsed }) => agent_id === id && elapsed <= unscheduledAt)) {
        const { type, data, elapsed, moment } = event;
        // After a jump, ATN has a minute to notice, and a cron line does not fire twice for one time of day.
        const excuses = jumps.filter((jump) => jump.elapsed >= since && jump.elapsed <= elapsed).length;
        if (isOn && elapsed - since > MINUTE * (1 + 2 * excuses)) {
          yield `${id} did not fire from ${since} to ${elapsed} ms`;
          break;
        }
        if (type === "agent.status" && isOn === (data.status === "stopped")) [isOn, since] = [!isOn, elapsed];
        if (type !== "schedule.triggered") continue;
        if (last?.moment === moment) yield `${id} fired twice at ${elapsed} ms`;
        [last, since] = [event, elapsed];
        const runs = executions.filter(({ agent, origin }) => agent === id && origin === "timer");
        const open = runs.filter(({ first, ends }) => first.id < event.id && !(ends[0]?.id < event.id));
        if (open.length > 0 !== data.skipped) yield `${id} skipped: ${data.skipped}, with ${open.length} runs open`;
      }
    }
  },

  *"every request is well formed"({ malformed }) {
    yield* malformed;
  },

  *"no budget is passed"({ bills, limits }) {
    for (const ofDay of groups(bills, ({ day }) => day)) {
      for (const [holder, limit] of Object.entries<number>(limits)) {
        const own = ofDay.filter(({ tree }) => holder === "user" || tree === holder);
        const billed = own.reduce((sum, { tokens }) => sum + tokens, 0);
        if (limit && billed > limit) yield `${holder} was billed ${billed} of ${limit} in one day`;
      }
    }
  },

  *"stopped stays stopped"({ events }) {
    const status = new Map();
    for (const { type, agent_id, data } of events) {
      if (type === "agent.status") status.set(agent_id, data.status);
      const isWork = /^(execution\.started|model\.completed|tool\.started|step\.started)/.test(type);
      if (isWork && status.get(agent_id) === "stopped") yield `${agent_id} was stopped at ${type}`;
    }
  },
};
