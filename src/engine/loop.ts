/** The one loop, for cognitive agents at every depth and for cognitive steps: messages, model, tools, and again. */

import type { ModelFields } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { activityOf } from "../core/lifecycle.ts";
import type { Entry, Reply } from "../core/transcript.ts";
import { checkerFor } from "../definitions/json-schema.ts";
import type { Model } from "../providers/model.ts";
import * as agents from "../store/agents.ts";
import * as entries from "../store/entries.ts";
import * as follows from "../store/follows.ts";
import * as messages from "../store/messages.ts";
import * as setups from "../store/setups.ts";
import { type Grant, grantOf } from "../supervisor/authority.ts";
import { prompt } from "../system/package.ts";
import { hasJobs } from "./background.ts";
import { saveProgress, type WorkerContext } from "./context.ts";
import { planCheckIn } from "./heartbeat.ts";
import { callModel } from "./models/caller.ts";
import { imitation, printedCall } from "./thread/printed-calls.ts";
import { relay } from "./thread/relay.ts";
import { requestsOn } from "./thread/requests.ts";
import { notesOnFilesUsed } from "./thread/set-up.ts";
import { answerIn, type Check, lastWords, outOfTurns, timesTold, unfinished, valueIn } from "./thread/settle.ts";
import { aboutPlan, stoppedChildren, surroundings } from "./thread/surroundings.ts";
import { openThread, type Thread } from "./thread/thread.ts";
import { runCalls } from "./tools/router.ts";
import { openToolbox, type Toolbox } from "./tools/toolbox.ts";
import { prepareWorkspace } from "./workspace.ts";

const DEFAULT_MAX_TURNS = 50;
const MOST_REPAIRS = 2;

export interface Task {
  /** The name that its entries are stored under. */
  conversation: string;
  fields: ModelFields & { tools: string[] };
  schema?: Record<string, unknown> | undefined;
  system(toolbox: Toolbox): setups.Setup["system"];
  /** Whether it reads the inbox, and waits for children. */
  listens(toolbox: Toolbox): boolean;
  /** Writes what a new thread begins with. */
  open(thread: Thread): Promise<void>;
  /** Has the last look at an answer, and returns why the model must go on, if it must. */
  beforeFinish?(answer: Answer, grant: Grant): Promise<string | undefined>;
}

export interface Answer {
  text: string;
  /** The text as JSON, where the task has a schema. */
  value?: unknown;
  reply: Reply;
}

interface Loop {
  thread: Thread;
  grant: Grant;
  toolbox: Toolbox;
  chain: Model[];
  fields: ModelFields & { max_turns: number };
  listens: boolean;
  check: Check | undefined;
  nextRequest: ReturnType<typeof requestsOn>;
}

/** Goes on from wherever the thread stands, so it is also how a woken or recovered execution resumes. */
export async function runLoop(worker: WorkerContext, task: Task): Promise<Answer> {
  const loop = await prepare(worker, task);
  const { thread, fields } = loop;
  for (;;) {
    await worker.checkpoint();
    if (thread.unanswered.length) await runCalls(worker, loop);
    await explainRestart(worker, thread);

    const last = thread.entries.at(-1);
    if (last?.body.kind === "reply" && last.execution_id === worker.execution.id) {
      const answer = await endTurn(worker, task, loop, last.body);
      if (answer) return answer;
    }
    if ((worker.execution.progress.turns ?? 0) >= fields.max_turns) throw outOfTurns(worker.execution, thread.entries);
    await callModel(worker, loop.chain, loop.nextRequest);
  }
}

/** The model has replied with no call. Returns its answer, or nothing if it is to be asked again. */
async function endTurn(worker: WorkerContext, task: Task, loop: Loop, reply: Reply): Promise<Answer | undefined> {
  const { thread, toolbox, check, listens } = loop;
  const tell = async (text: string) => void (await thread.add(worker.tx, { kind: "note", text }));

  // A compaction may have dropped the first pieces of an answer that was cut off.
  const isCompacted = thread.entries[0]?.body.kind === "summary";
  const recent = isCompacted
    ? await entries.page(worker.tx, "conversation", task.conversation, { limit: 50 })
    : thread.entries;
  const goOn =
    unfinished(reply, recent) ??
    (check ? undefined : (printedCall(recent, toolbox.specs) ?? imitation(recent, toolbox.specs)));
  if (goOn) return tell(goOn);
  if (listens && (await staysOpen(worker, task.conversation, thread, recent))) return undefined;

  const said = answerIn(recent);
  if (!said && !timesTold(recent, prompt("empty"))) return tell(prompt("empty"));
  const text = said || lastWords(recent);
  const parsed = check ? valueIn(text, check) : {};
  if ("fault" in parsed) {
    const { repairs = 0 } = worker.execution.progress;
    if (repairs === MOST_REPAIRS)
      throw new AtnError("refused", `The answer does not match output_schema: ${parsed.fault}`);
    await saveProgress(worker.tx, worker.execution, { repairs: repairs + 1 });
    return tell(`Your answer does not match the schema: ${parsed.fault}\n${prompt("repair")}`);
  }
  const answer = { text, reply, ...parsed };
  const objection = await task.beforeFinish?.(answer, loop.grant);
  if (objection) return tell(objection);
  // That may have taken a while, and a message may have come.
  if (listens && (await staysOpen(worker, task.conversation, thread, recent))) return undefined;
  await relay(worker, recent, true);
  return answer;
}

/** An execution does not end while it has a message to read, for which this returns true, or a child or job to wait for. */
async function staysOpen(
  worker: WorkerContext,
  conversation: string,
  thread: Thread,
  recent: Entry[],
): Promise<boolean> {
  const { tx, execution, threads } = worker;
  const hasMail = await messages.demandAttention(tx, execution.id);
  const hasChildren = !hasMail && (await follows.isHeld(tx, execution.id));
  if (!hasMail && !hasChildren && !hasJobs(execution)) return false;
  await relay(worker, recent);
  if (hasMail) {
    await saveProgress(tx, execution, { turns: 0 });
    return true;
  }
  if (hasChildren) await planCheckIn(tx, execution);
  tx.afterCommit(() => threads.keep(execution, conversation, thread));
  return worker.wait(hasChildren ? "children" : "job");
}

async function explainRestart({ tx, execution }: WorkerContext, thread: Thread): Promise<void> {
  const restart = activityOf(execution, "restarting");
  if (!restart) return;
  await saveProgress(tx, execution, { activity: undefined });
  if (thread.reply?.execution_id !== execution.id) return;
  await thread.add(tx, { kind: "note", text: `${prompt("restart")}\n\n${restart.error}` });
}

/** Reads the thread, and then finds the models, tools and surroundings, which may take a while. */
async function prepare(worker: WorkerContext, task: Task): Promise<Loop> {
  const { tx, execution } = worker;
  const { conversation, schema } = task;
  const fields = { ...task.fields, max_turns: task.fields.max_turns ?? DEFAULT_MAX_TURNS };
  const { id, parent_id } = await agents.get(tx, execution.agent_id);
  const grant = await grantOf(tx, execution, fields.tools);
  const pipelines = grant.tools.some((name) => name.startsWith("pipeline_")) ? await agents.exposed(tx) : [];
  const thread = worker.threads.take(execution, conversation) ?? (await openThread(tx, execution, conversation));
  if (!thread.entries.length) await task.open(thread);
  const stopped = await stoppedChildren(tx, execution, thread);

  const { loop, setup } = await worker.briefly(async () => {
    const chain = await worker.providers.chain(fields);
    const workspace = await prepareWorkspace(worker, grant);
    const toolbox = await openToolbox(worker, grant, pipelines, chain);
    const listens = task.listens(toolbox);
    const identity = listens ? `Your id is ${id}, and your parent is ${parent_id}.` : undefined;
    const [isNew, isForked] = [!thread.reply, thread.entries.some(({ agent_id }) => agent_id !== id)];
    const notes = {
      ...(await surroundings(worker, { toolbox, workspace, grant, identity, isNew, isForked })),
      stopped,
      plan: aboutPlan(execution, thread),
    };
    const { builtIn, own } = task.system(toolbox);
    const setup = { system: { builtIn, own: worker.store.settings.secrets.mask(own) }, tools: toolbox.specs };
    const system = setups.systemText(setup);
    const later = () => notesOnFilesUsed(worker, workspace, thread);
    const nextRequest = requestsOn(thread, { conversation, fields, toolbox, listens, system, schema, notes, later });
    const check = schema && (await checkerFor(schema));
    return { loop: { thread, grant, toolbox, chain, fields, listens, nextRequest, check }, setup };
  });
  await setups.record(worker.tx, execution, conversation, setup);
  return loop;
}
