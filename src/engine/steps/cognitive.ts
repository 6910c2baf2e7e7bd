import type { Definition, StepConfig } from "../../core/definition.ts";
import type { Usage } from "../../core/records.ts";
import { renderPrompt } from "../../core/render.ts";
import { outputText } from "../../core/text.ts";
import { expand, MEMORY, stepTools } from "../../core/toolsets.ts";
import type { InboxMessage } from "../../core/transcript.ts";
import * as spend from "../../store/spend.ts";
import { prompt } from "../../system/package.ts";
import { runLoop, type Task } from "../loop.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import { type StepContext, type StepType, wholeText } from "./step.ts";

export const cognitiveStep: StepType<"cognitive"> = async (worker, config, context) => {
  const { index, outputs, inbox } = context;
  const { id, definition } = worker.execution;
  const fleetTools = expand(["atn_full"], [], [...MEMORY, ...worker.store.settings.toolNames]);
  const listens = (toolbox: Toolbox) => fleetTools.some((name) => toolbox.has(name));

  const { text, reply } = await runLoop(worker, {
    conversation: `${id}/${index}`,
    fields: fieldsOf(config, definition),
    listens,
    system(toolbox) {
      const builtIn = [listens(toolbox) && prompt("agent"), toolbox.has("create_agent") && prompt("delegation")];
      return { builtIn: builtIn.filter(Boolean).join("\n\n"), own: config.system ?? "" };
    },
    async open(thread) {
      const files = config.prompt.includes("{inbox}") ? inbox.flatMap(({ attachments = [] }) => attachments) : [];
      const body = renderPrompt(fill(config.prompt, context), files);
      // Providers refuse a message with nothing in it.
      await thread.add(worker.tx, body.text.trim() ? body : renderPrompt(["(empty)"], files));
    },
  });
  const usage = await spend.usage(worker.tx, id);
  for (const earlier of outputs.flatMap((output) => output.usage ?? [])) {
    for (const key of Object.keys(usage) as (keyof Usage)[]) usage[key] -= earlier[key];
  }
  return { text, model: reply.model, stop_reason: reply.stop, usage };
};

/** A step has its agent's model, unless it names its own, and only the tools that it names. */
export function fieldsOf(config: StepConfig<"cognitive">, agent: Definition): Task["fields"] {
  const { provider, model, max_turns, max_tokens, temperature, reasoning } = agent;
  const inherited = {
    provider,
    model: config.provider ? undefined : model,
    max_turns,
    max_tokens,
    temperature,
    reasoning,
  };
  return { ...inherited, ...config, tools: stepTools(config) };
}

/** In one pass, so that what is filled in is never filled in again. */
function fill(template: string, { outputs, previous, inbox }: StepContext): (string | InboxMessage)[] {
  return template.split(/(\{(?:prev(?:_\d+)?|inbox)\})/).flatMap((piece, index) => {
    if (index % 2 === 0) return [piece];
    if (piece === "{prev}") return [outputText(previous)];
    if (piece !== "{inbox}") {
      const step = Number(piece.slice("{prev_".length, -1));
      return [step < outputs.length ? outputText(outputs[step]) : piece];
    }
    // One from a webhook or a guest keeps the tag that says so.
    const isStranger = ({ untrusted, guest }: InboxMessage) => untrusted || guest !== undefined;
    const messages = inbox
      .map((each) => (isStranger(each) ? { ...each, attachments: [] } : wholeText(each)))
      .filter(Boolean);
    return messages.flatMap((message, at) => (at ? ["\n\n", message] : [message]));
  });
}
