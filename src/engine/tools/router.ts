/** Gives each call of a reply its result, in order. A call goes through these phases: check, permit, run and record. */
import type { ToolCall } from "../../core/conversation.ts";
import type { ModelFields } from "../../core/definition.ts";
import type { Activity } from "../../core/records.ts";
import { glimpse, head } from "../../core/text.ts";
import type { Model } from "../../providers/model.ts";
import type { Confinement } from "../../sandbox/workspace.ts";
import { emit } from "../../store/events.ts";
import * as hosts from "../../store/hosts.ts";
import { cancelApprovals, runOf } from "../../supervisor/approvals.ts";
import { type Grant, grantOf } from "../../supervisor/authority.ts";
import { prompt } from "../../system/package.ts";
import type { ToolOutput } from "../../tools/tool.ts";
import { saveProgress, type WorkerContext } from "../context.ts";
import { afterTool, isHooked, permitCall, type ToolUse } from "../hooks.ts";
import type { Thread } from "../thread/thread.ts";
import { clearCall } from "../waits.ts";
import { inputOf } from "./arguments.ts";
import { askOwner } from "./ask-owner.ts";
import { callBackground, isBackground, isLook } from "./background-calls.ts";
import { consentToHosts, whyAsk } from "./consent.ts";
import { callOperation, callPipeline, prepareOperation } from "./inward.ts";
import { asWritten, maskIn } from "./masks.ts";
import { type CheckedCall, callTools } from "./outward.ts";
import { isGranted, type Offer, type Toolbox } from "./toolbox.ts";
import { searchWeb } from "./web-search.ts";

const MOST_AT_ONCE = 16;
const MOST_CHARS = 50_000;

export interface RouterParts {
  thread: Thread;
  toolbox: Toolbox;
  fields: ModelFields;
  chain: Model[];
  /** Whether the model reads messages. */
  listens: boolean;
  /** Learnt before the first command. */
  confinement?: Confinement;
}

const failure = (text: string): ToolOutput => ({ text, isError: true });

export async function runCalls(worker: WorkerContext, parts: RouterParts): Promise<void> {
  for (let [call] = parts.thread.unanswered; call; [call] = parts.thread.unanswered) {
    for (const output of await runNext(worker, parts, call)) {
      if (output.blockedHosts?.length) {
        // The reads after it are made again once the owner has answered.
        const activity = {
          is: "held",
          text: output.text,
          isError: output.isError,
          hosts: output.blockedHosts,
        } as const;
        await saveProgress(worker.tx, worker.execution, { activity });
        break;
      }
      await record(worker, parts.thread, output);
    }
    await worker.checkpoint();
  }
}

/** The result of the next call, and of the reads that ran beside it. */
async function runNext(worker: WorkerContext, parts: RouterParts, call: ToolCall): Promise<ToolOutput[]> {
  const { thread, toolbox } = parts;
  if (thread.reply?.execution_id !== worker.execution.id) return [failure(prompt("interrupted"))];
  const { activity } = worker.execution.progress;
  if (activity?.is === "in_flight" && !toolOf(toolbox.get(call.name))?.repeatable) {
    await cancelApprovals(worker.tx, worker.execution);
    return [failure(prompt("unknown-outcome"))];
  }
  if (call.name === "bash" && !parts.confinement) {
    parts.confinement = await worker.outside(worker.sandbox.confinement);
    await worker.checkpoint();
  }

  const grant = await grantOf(worker.tx, worker.execution, parts.fields.tools);
  if (activity?.is === "checking") return [await afterTool(worker, grant, useOf(parts, call), activity.output)];
  if (activity?.is === "held") {
    const output = await afterHosts(worker, parts, call, activity);
    return output ? [await afterTool(worker, grant, useOf(parts, call), output)] : [];
  }
  const checked = check(worker, parts, grant, call);
  if (typeof checked === "string") {
    announce(worker, call);
    return [failure(checked)];
  }

  const use = useOf(parts, call, checked.input);
  const isResumed = activity?.is === "following";
  const refusal = !isResumed && (await permitCall(worker, grant, use, checked.why));
  if (refusal) return [failure(refusal)];

  const [output, ...others] = (await run(worker, parts, grant, checked, isResumed)) as [ToolOutput, ...ToolOutput[]];
  return [output.blockedHosts?.length ? output : await afterTool(worker, grant, use, output), ...others];
}

async function run(
  worker: WorkerContext,
  parts: RouterParts,
  grant: Grant,
  checked: CheckedCall,
  isResumed: boolean,
): Promise<ToolOutput[]> {
  const { call, offer, input, subject } = checked;
  const { thread } = parts;
  if (offer.kind === "question") {
    const answer = await worker.anywhere(() => askOwner(worker, subject, input));
    announce(worker, call);
    return [answer];
  }
  if (offer.kind === "search") {
    announce(worker, call);
    return [await searchWeb(worker, parts.chain, offer, input, maxChars(parts, thread.unanswered.length))];
  }
  if (offer.kind !== "tool") {
    if (offer.kind === "operation") await prepareOperation(worker, offer.operation, input);
    if (!isResumed) announce(worker, call);
    return [await worker.anywhere(() => callInward(worker, parts, checked, offer))];
  }
  if (isBackground(checked)) {
    announce(worker, call);
    return [await callBackground(worker, checked, grant, parts.listens)];
  }
  const wave = waveFrom(worker, parts, grant, checked);
  for (const each of wave) announce(worker, each.call);
  return callTools(worker, wave, { grant, thread, maxChars: maxChars(parts, thread.unanswered.length) });
}

/** Returns what is wrong with a call, if anything is. */
function check(
  { tx }: WorkerContext,
  { thread, toolbox, confinement }: RouterParts,
  grant: Grant,
  call: ToolCall,
): CheckedCall | string {
  const { name } = call;
  if (thread.reply?.body.stop === "length" && call === thread.unanswered.at(-1)) return prompt("cut-call");
  const offer = toolbox.get(name);
  if (!offer) {
    const names = toolbox.specs.map((spec) => spec.name).join(", ") || "none";
    const trouble = name.startsWith("mcp_") ? toolbox.trouble : [];
    return [`There is no tool "${glimpse(name, 80)}". You have: ${names}.`, ...trouble].join("\n");
  }
  if (!isGranted(offer, grant, confinement === "on")) return `You may no longer use ${name}.`;
  const input = inputOf(asWritten(call, tx.settings.secrets), offer.spec);
  if (typeof input === "string") return input;
  const copied = !toolOf(offer)?.takesMasks && maskIn(input, thread.entries);
  if (copied) return copied;
  const why =
    offer.kind === "question" || isLook(name, input)
      ? undefined
      : whyAsk({ name, connector: offer.connector }, grant, name === "bash" ? confinement : undefined);
  return { call, offer, input, why, subject: subjectOf(thread, call) };
}

/** Reads that no hook covers run side by side. Anything else runs alone, in its turn. */
function waveFrom(worker: WorkerContext, parts: RouterParts, grant: Grant, first: CheckedCall): CheckedCall[] {
  const isRead = ({ call, offer }: CheckedCall) =>
    toolOf(offer)?.readOnly &&
    toolOf(offer)?.repeatable &&
    !isHooked(grant, { name: call.name, connector: offer.connector });
  const wave = [first];
  for (const call of isRead(first) ? parts.thread.unanswered.slice(1, MOST_AT_ONCE) : []) {
    const next = check(worker, parts, grant, call);
    if (typeof next === "string" || next.why || !isRead(next)) break;
    wave.push(next);
  }
  return wave;
}

async function callInward(
  worker: WorkerContext,
  parts: RouterParts,
  { call, input }: CheckedCall,
  offer: Extract<Offer, { kind: "operation" | "pipeline" }>,
): Promise<ToolOutput> {
  const { thread, fields, toolbox } = parts;
  const { execution } = worker;
  const caller = { id: execution.agent_id, execution, fields, hasTool: toolbox.has, reply: thread.reply };
  const awaited = () =>
    thread.unanswered.filter(({ name }) => name === call.name).map((each) => Object(inputOf(each)).agent_id);
  const output =
    offer.kind === "operation"
      ? await callOperation(worker, caller, offer.operation, input, offer.operation.waits ? awaited() : [])
      : await callPipeline(worker, caller, offer, input);
  const most = maxChars(parts, 1);
  if (output.text.length <= most) return output;
  const cut = `[Cut at ${most} of ${output.text.length} characters. ${prompt("cut-result")}]`;
  return { ...output, text: `${head(output.text, most)}\n${cut}` };
}

/** Asks the owner about the hosts that a call was kept from. After a yes, a call that is safe to repeat is made again. */
async function afterHosts(
  worker: WorkerContext,
  { thread, toolbox }: RouterParts,
  call: ToolCall,
  held: Extract<Activity, { is: "held" }>,
): Promise<ToolOutput | undefined> {
  const offer = toolbox.get(call.name);
  const request = { subject: subjectOf(thread, call), tool: call.name, input: inputOf(call, offer?.spec) };
  const refusal = await consentToHosts(worker, request, held.hosts);
  if (!refusal && toolOf(offer)?.repeatable) {
    await clearCall(worker.tx, worker.execution);
    return undefined;
  }
  const outcome = refusal ? `The owner was asked. ${refusal}` : prompt("hosts-allowed");
  const text = `${held.text}\n[The sandbox kept this from ${held.hosts.join(", ")}. ${outcome}]`;
  return { text, isError: held.isError };
}

function announce({ tx, execution }: WorkerContext, { id, name, input }: ToolCall): void {
  emit(tx, "tool.started", execution, { call_id: id, name, input: head(input, 500) });
}

async function record({ tx, execution }: WorkerContext, thread: Thread, output: ToolOutput): Promise<void> {
  const { id: call_id, name } = thread.unanswered[0] as ToolCall;
  const { text, isError: is_error = false, images, links, read, replaced } = output;
  if (links?.length) await hosts.addLinks(tx, runOf(execution), links);
  const result = { call_id, name, text: text || "[No output]", is_error, images, replaced };
  const { id: entry_id } = await thread.add(tx, { kind: "result", result, read });
  const preview = glimpse(tx.settings.secrets.mask(text));
  emit(tx, "tool.completed", execution, { call_id, name, is_error, entry_id, preview });
  await clearCall(tx, execution);
}

/** One result takes about a seventh of the smallest window at most, and those of one reply about a third. */
function maxChars({ chain }: RouterParts, calls: number): number {
  const window = Math.min(...chain.map((model) => model.contextWindow));
  return Math.floor(Math.max(1000, Math.min(MOST_CHARS, window * 0.45, window / calls)));
}

function useOf({ thread, toolbox }: RouterParts, call: ToolCall, input?: unknown): ToolUse {
  const offer = toolbox.get(call.name);
  const subject = subjectOf(thread, call);
  return { name: call.name, connector: offer?.connector, input: input ?? inputOf(call, offer?.spec), subject };
}

/** Tells a call from all the others that the owner may be asked about. */
const subjectOf = (thread: Thread, call: ToolCall) => `${thread.reply?.id} ${call.id}`;

const toolOf = (offer: Offer | undefined) => (offer?.kind === "tool" ? offer.tool : undefined);
