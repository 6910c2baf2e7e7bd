/** What the commands that run agents share: getting ready, seeing a run through, and hosting until the end. */
import { AtnError } from "../core/errors.ts";
import { idAt } from "../definitions/layout.ts";
import { formatProblem, isError, summarize } from "../definitions/problem.ts";
import type { Session, SessionOptions } from "../host/session.ts";
import { type Client, type InputOf, type RunResult, resultOf } from "../runtime/client.ts";
import type { Cli } from "./cli.ts";
import { failureOf, outputLines } from "./results.ts";
import { INTERRUPTED, unless, wasStopped } from "./signals.ts";
import { dim, yellow } from "./terminal/text.ts";
import { type Steady, steady } from "./watch/steady.ts";
import { showTree } from "./watch/view.ts";
import { type Started, type Watch, watch } from "./watch/watch.ts";

export interface RunOptions {
  model?: string;
  fresh?: boolean;
  conversation?: string;
}

/** Attaches to the host, or becomes it once `prepare` has passed. */
export async function openForWork(cli: Cli, prepare?: SessionOptions["prepare"]): Promise<Steady> {
  const options = { mode: "work", canAsk: cli.isInteractive } as const;
  return steady(await cli.open({ ...options, prepare }), () => {
    cli.out.say(dim("The ATN process that was running the agents has stopped. Reconnecting, or taking over."));
    return cli.open(options);
  });
}

/** Hosts only once the agent is known to be able to run. */
export async function prepare(cli: Cli, named: string | undefined, { model }: RunOptions) {
  const idIn = ({ config }: Session) => named ?? config.defaults.agent;
  const client = await openForWork(cli, async (session) => {
    const agent_id = idIn(session);
    if (!named && agent_id === "orchestrator") await supplyOrchestrator(cli, session);
    await checkAgent(cli, session, { agent_id, model });
  });
  return { agent_id: idIn(client.session), client };
}

async function checkAgent({ out }: Cli, session: Session, input: InputOf<"check_agent">): Promise<void> {
  const { problems, address } = session;
  const own = problems.filter(({ path }) => idAt(path) === input.agent_id);
  const broken = own.some(isError) && new AtnError("invalid", summarize(own.filter(isError).map(formatProblem)));
  // A daemon is running the last good definition anyway. Without one, the edit was surely meant for this run.
  if (broken && !address?.daemon) throw broken;
  const { notices } = await session.call("check_agent", input).catch((error) => {
    // A file may give its agent an id that is not its name.
    const other = problems.find(isError);
    if (error.code !== "missing" || !other) throw error;
    throw broken || new AtnError("missing", `${error.message} A file did not load: ${formatProblem(other)}`);
  });
  out.say(...notices.map((notice) => dim(notice)));
  out.say(...own.map((problem) => yellow(formatProblem(problem))));
  if (broken) out.say(yellow("Running its last good definition."));
}

async function supplyOrchestrator({ home }: Cli, session: Session): Promise<void> {
  const { hasAgentFile, writeOrchestrator } = await import("../definitions/write.ts");
  if (hasAgentFile(home, "orchestrator")) return;
  const agent = await session.call("get_agent", { agent_id: "orchestrator" }).catch(() => undefined);
  if (agent && agent.status !== "registered") return;
  await writeOrchestrator(home);
  session.problems = (await session.call("reload", {})).problems;
}

/** Ends the execution that has the run's message, which may no longer be the first. */
export async function interrupt(client: Client, started: Started): Promise<RunResult> {
  const { agent, execution_id } = await client.call("get_result", { ...started, timeout: "1ms" });
  await client.call("interrupt_agent", { agent_id: agent, execution_id });
  return client.call("get_result", { execution_id });
}

/** Runs an agent, prints its result, and returns the exit status. */
export async function runToEnd(cli: Cli, client: Steady, input: InputOf<"start_run">): Promise<number> {
  const { out, signal } = cli;
  const watching = await watch(cli, client);
  const view = showTree(cli, watching);
  try {
    signal.throwIfAborted();
    const started = await watching.start({ ...input, cwd: process.cwd() });
    const result = await resultOf(client, started, signal).catch((error) => {
      if (wasStopped(signal, "interrupt")) return interrupt(client, started);
      if (wasStopped(signal))
        out.say(dim(client.session.kind === "host" ? SUSPENDED : "The run goes on in the other ATN process."));
      throw error;
    });
    await watching.caughtUp();
    view.freeze();
    out.say(failureOf(result));
    // A run that `stop_if` ended would otherwise look as if it had lost its answer.
    if (result.status === "completed" && !result.output) out.say(dim(`${result.agent} has no new output.`));
    out.print(result, outputLines(result.output, out.width));
    const status = result.status === "completed" ? 0 : signal.aborted ? INTERRUPTED : 1;
    await hostTheRest(cli, watching);
    return status;
  } finally {
    view.close();
    watching.stop();
  }
}

export const SUSPENDED = "Unfinished work is kept. `atn resume` or `atn serve` finishes it.";

/** A host stays until no work is left. Stopping it then suspends that work, which is not its own to end. */
export async function hostTheRest(cli: Cli, watching: Watch): Promise<void> {
  const { out, signal } = cli;
  const { client, questions } = watching;
  if (client.session.kind !== "host") return;
  const { open } = await client.call("get_open_work", {});
  if (signal.aborted) return out.say(open.length > 0 && dim(SUSPENDED));
  const agents = summarize([...new Set(open.map(({ agent }) => agent))]).replaceAll(";", ",");
  if (agents) out.say(dim(`Still hosting other work: ${agents}. Ctrl-C leaves it for later.`));
  for (const { id } of open) await watching.adopt(id);
  try {
    await untilIdle(cli, watching);
    if (questions.size) out.say(dim("It waits for your approval, and `atn resume` goes on from there."));
  } catch (error) {
    if (!wasStopped(signal)) throw error;
    out.say(dim(SUSPENDED));
  }
}

/** Until nothing is at work here, and no question is left that the user could answer. */
export async function untilIdle({ signal, isInteractive }: Cli, watching: Watch): Promise<void> {
  let answered = Promise.withResolvers<void>();
  watching.listen(({ type }) => type === "approval.answered" && answered.resolve());
  for (;;) {
    answered = Promise.withResolvers();
    let wasAnswered = false;
    answered.promise.then(() => {
      wasAnswered = true;
    });
    await unless(signal, watching.client.session.idle());
    await watching.caughtUp();
    if (!wasAnswered && !(isInteractive && watching.questions.size)) return;
    await unless(signal, answered.promise);
  }
}
