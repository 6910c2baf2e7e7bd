/** The one loop, for cognitive agents at every depth and for cognitive steps: inbox, model, tools, and again. */

import type { ModelFields } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import type { Execution } from "../core/records.ts";
import type { Reply } from "../core/transcript.ts";
import { checkerFor } from "../definitions/json-schema.ts";
import * as agents from "../store/agents.ts";
import * as entries from "../store/entries.ts";
import * as follows from "../store/follows.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { grantOf } from "../supervisor/authority.ts";
import { wait } from "../supervisor/status.ts";
import { prompt } from "../system/package.ts";
import { type Machine, type Move, prepared, saveProgress, type WorkerContext } from "./context.ts";
import { planCheckIn } from "./heartbeat.ts";
import { createCaller } from "./models/caller.ts";
import { printedCall } from "./thread/printed-calls.ts";
import { requestsOn } from "./thread/requests.ts";
import { answerIn, type Check, lastWords, outOfTurns, timesTold, unfinished, valueIn } from "./thread/settle.ts";
import { stoppedChildren, surroundings } from "./thread/surroundings.ts";
import { openThread, type Thread } from "./thread/thread.ts";
import { createRouter } from "./tools/router.ts";
import { openToolbox, type Toolbox } from "./tools/toolbox.ts";
import { withSearch } from "./tools/web-search.ts";
import { prepareWorkspace } from "./workspace.ts";

const DEFAULT_MAX_TURNS = 50;
const MOST_REPAIRS = 2;
const RECENT = { limit: 50 };

export interface Answer {
  text: string;
  /** The text as JSON, where the task has a schema. */
  value?: unknown;
  reply: Reply;
}

export interface Task {
  conversation: string;
  fields: ModelFields & { tools: string[] };
  schema?: Record<string, unknown> | undefined;
  system(toolbox: Toolbox): string;
  /** Whether it reads the inbox, and waits for children. */
  listens(toolbox: Toolbox): boolean;
  /** Writes what a new thread begins with. */
  open(tx: Tx, thread: Thread): Promise<void>;
  finish(tx: Tx, execution: Execution, answer: Answer): Promise<Move>;
}

export function loop(run: WorkerContext, task: Task): Machine {
  return prepared(async (tx, execution) => {
    const { conversation } = task;
    const fields = { ...task.fields, max_turns: task.fields.max_turns ?? DEFAULT_MAX_TURNS };
    const { secrets } = tx.settings;
    const { id, parent_id } = await agents.get(tx, execution.agent_id);
    const grant = await grantOf(tx, execution, fields.tools);
    const pipelines = await agents.exposed(tx);
    const thread = await openThread(tx, execution, task.conversation);
    if (!thread.entries.length) await task.open(tx, thread);
    const stopped = await stoppedChildren(tx, execution, thread);

    return async () => {
      const chain = await run.providers.chain(fields);
      const workspace = await prepareWorkspace(run, grant);
      const toolbox = withSearch(run, await openToolbox(run, grant, pipelines), chain);
      const listens = task.listens(toolbox);
      const identity = listens ? `Your id is ${id}, and your parent is ${parent_id}.` : undefined;
      const notes = {
        ...(await surroundings(run, { toolbox, workspace, grant, identity, isNew: !thread.reply })),
        stopped,
      };
      const system = secrets.mask(task.system(toolbox));
      const ask = requestsOn(thread, { conversation, fields, toolbox, listens, system, notes });
      const call = createCaller(run, chain);
      return turns(task, thread, {
        listens,
        toolbox,
        maxTurns: fields.max_turns,
        check: task.schema && (await checkerFor(task.schema)),
        useTools: createRouter(run, {
          thread,
          toolbox,
          fields,
          window: Math.min(...chain.map((model) => model.contextWindow)),
        }),
        think: (tx, execution) => call(tx, execution, (model, statuses) => ask(tx, execution, model, statuses)),
      });
    };
  });
}

interface LoopParts {
  listens: boolean;
  toolbox: Toolbox;
  maxTurns: number;
  check: Check | undefined;
  useTools: Machine;
  think: Machine;
}

function turns(task: Task, thread: Thread, { listens, toolbox, maxTurns, check, useTools, think }: LoopParts): Machine {
  async function say(tx: Tx, text: string): Promise<undefined> {
    await thread.add(tx, { kind: "note", text });
  }

  async function settle(tx: Tx, execution: Execution, reply: Reply): Promise<Move> {
    // A compaction may have dropped the first pieces of an answer that was cut off.
    const isCompacted = thread.entries[0]?.body.kind === "summary";
    const recent = isCompacted ? await entries.page(tx, "conversation", task.conversation, RECENT) : thread.entries;
    const goOn = unfinished(reply, recent) ?? (check ? undefined : printedCall(recent, toolbox.specs));
    if (goOn) return say(tx, goOn);
    if (listens && (await messages.demandAttention(tx, execution.id))) {
      await saveProgress(tx, execution, { turns: 0 });
      return think(tx, execution);
    }
    if (listens && (await follows.isHeld(tx, execution.id))) {
      await planCheckIn(tx, execution);
      return wait(tx, execution, "children");
    }

    const said = answerIn(recent);
    if (!said && !timesTold(recent, prompt("empty"))) return say(tx, prompt("empty"));
    const text = said || lastWords(recent);

    const parsed = check ? valueIn(text, check) : {};
    if (!("fault" in parsed)) return task.finish(tx, execution, { text, reply, ...parsed });
    const { repairs = 0 } = execution.progress;
    if (repairs === MOST_REPAIRS)
      throw new AtnError("refused", `The answer does not match output_schema: ${parsed.fault}`);
    await saveProgress(tx, execution, { repairs: repairs + 1 });
    return say(tx, `Your answer does not match the schema: ${parsed.fault}\n${prompt("repair")}`);
  }

  return async (tx, execution) => {
    if (thread.unanswered.length) return useTools(tx, execution);

    const { restart, turns = 0 } = execution.progress;
    if (restart) {
      await saveProgress(tx, execution, { restart: undefined });
      if (thread.reply?.execution_id === execution.id) return say(tx, `${prompt("restart")}\n\n${restart.error}`);
    }

    const last = thread.entries.at(-1);
    if (last?.body.kind === "reply" && last.execution_id === execution.id) return settle(tx, execution, last.body);
    if (turns >= maxTurns) throw outOfTurns(execution, thread.entries);
    return think(tx, execution);
  };
}
