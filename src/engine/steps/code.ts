import { outputText } from "../../core/text.ts";
import * as agents from "../../store/agents.ts";
import * as messages from "../../store/messages.ts";
import type { WorkerContext } from "../context.ts";
import { authorize, type StepType } from "./step.ts";

let loaded: typeof import("../workflows/run-script.ts") | undefined;

async function load(worker: WorkerContext) {
  loaded ??= await worker.outside(() => import("../workflows/run-script.ts"));
  return loaded;
}

/** A one-shot that is run again keeps the input that it was created with, as it keeps its prompt. */
async function usualInput({ tx, execution: { agent_id } }: WorkerContext): Promise<unknown> {
  const { one_shot } = await agents.get(tx, agent_id);
  return one_shot ? ((await messages.firstTo(tx, agent_id))?.data ?? null) : null;
}

export const codeStep: StepType<"code"> = async (worker, { source }, { inbox, previous }) => {
  const { beginScript, runScript, endScript } = await load(worker);
  if (!worker.execution.progress.script) {
    await authorize(worker, { type: "code" });
    const posts = inbox.filter(({ kind }) => kind === "post" || kind === "tick");
    const { data = null, content = "" } = posts.findLast(({ type }) => type === "trigger") ?? posts.at(-1) ?? {};
    const input = data ?? (await usualInput(worker));
    await beginScript(worker, { input, message: content, prev: outputText(previous) });
  }
  const output = await runScript(worker, source);
  await endScript(worker);
  return output;
};

/**
 * Goes on with a script that has begun, and returns once it is over. Most of its wakes end in another wait, and so
 * need not read the pipeline's inbox and outputs, which may be as large as its list of children.
 */
export async function resumeScript(worker: WorkerContext): Promise<void> {
  const { definition, progress } = worker.execution;
  const step = definition.steps?.[progress.step ?? 0];
  if (step?.type === "code") await (await load(worker)).runScript(worker, step.config.source);
}
