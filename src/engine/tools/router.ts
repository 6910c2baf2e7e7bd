/** Gives each call of a reply its result, in order: checks it, asks the owner if need be, and sends it where it belongs. */

import type { ToolCall } from "../../core/conversation.ts";
import type { ModelFields } from "../../core/definition.ts";
import type { Execution, Progress } from "../../core/records.ts";
import { glimpse, head } from "../../core/text.ts";
import { endpointOf, isListed } from "../../sandbox/hosts.ts";
import type { Confinement, Policy } from "../../sandbox/workspace.ts";
import * as approvals from "../../store/approvals.ts";
import { emit } from "../../store/events.ts";
import * as hosts from "../../store/hosts.ts";
import type { Tx } from "../../store/store.ts";
import { cancelApprovals, runOf } from "../../supervisor/approvals.ts";
import { type Grant, grantOf } from "../../supervisor/authority.ts";
import { WAITING, type Waiting } from "../../supervisor/status.ts";
import { prompt } from "../../system/package.ts";
import type { Tool, ToolOutput } from "../../tools/tool.ts";
import { type Machine, type Move, type Slow, saveProgress, type WorkerContext } from "../context.ts";
import type { Thread } from "../thread/thread.ts";
import { clearCall } from "../waits.ts";
import { workspaceOf } from "../workspace.ts";
import { inputOf } from "./arguments.ts";
import { allowedHosts, askWhileRunning, consent, consentToHosts, whyAsk } from "./consent.ts";
import { mayFetch } from "./fetch-rule.ts";
import { callOperation, callPipeline } from "./inward.ts";
import { asWritten, maskIn } from "./masks.ts";
import { callTool } from "./outward.ts";
import { isGranted, type Offer, type Toolbox } from "./toolbox.ts";

const MOST_AT_ONCE = 16;
const MOST_CHARS = 50_000;
const CALL_ENDED = new Error("The call has ended.");

interface Setting {
  thread: Thread;
  toolbox: Toolbox;
  fields: ModelFields;
  /** The model's context window, which bounds a result. */
  window: number;
}

interface Checked {
  call: ToolCall;
  offer: Offer;
  input: Record<string, unknown>;
  /** Why the owner must be asked first. */
  why: string | undefined;
}

type Held = NonNullable<Progress["held"]>;

const failure = (text: string): ToolOutput => ({ text, isError: true });

export function createRouter(run: WorkerContext, { thread, toolbox, fields, window }: Setting): Machine {
  const { secrets } = run.store.settings;
  let confinement: Confinement | undefined;

  async function learnConfinement(): Promise<undefined> {
    confinement = await run.sandbox.confinement();
  }

  /** One result takes about a seventh of the window at most, and those of one reply about a third. */
  const maxChars = (calls: number) => Math.floor(Math.max(1000, Math.min(MOST_CHARS, window * 0.45, window / calls)));

  /** Returns what is wrong with a call, if anything is. */
  function check(call: ToolCall, grant: Grant): Checked | string {
    const { name } = call;
    if (thread.reply?.body.stop === "length" && call === thread.unanswered.at(-1)) return prompt("cut-call");
    const offer = toolbox.get(name);
    if (!offer) {
      const names = toolbox.specs.map((spec) => spec.name).join(", ") || "none";
      const trouble = name.startsWith("mcp_") ? toolbox.trouble : [];
      return [`There is no tool "${glimpse(name, 80)}". You have: ${names}.`, ...trouble].join("\n");
    }
    if (!isGranted(offer, grant, confinement === "on")) return `You may no longer use ${name}.`;
    const input = inputOf(asWritten(call, secrets), offer.spec);
    if (typeof input === "string") return input;
    const copied = !toolOf(offer)?.takesMasks && maskIn(input, thread.entries);
    if (copied) return copied;
    const why = whyAsk({ name, connector: offer.connector }, grant, name === "bash" ? confinement : undefined);
    return { call, offer, input, why };
  }

  async function answer(tx: Tx, execution: Execution, output: ToolOutput | Waiting): Promise<Move> {
    if (output === WAITING) return WAITING;
    const { id: call_id, name } = thread.unanswered[0] as ToolCall;
    const { text, isError: is_error = false, images, links } = output;
    if (links?.length) await hosts.addLinks(tx, runOf(execution), links);
    const result = { call_id, name, text: text || "[No output]", is_error, images };
    const { id: entry_id } = await thread.add(tx, { kind: "result", result });
    await emit(tx, "tool.completed", execution, {
      call_id,
      name,
      is_error,
      entry_id,
      preview: glimpse(tx.settings.secrets.mask(text)),
    });
    await clearCall(tx, execution);
    return undefined;
  }

  function announce(tx: Tx, execution: Execution, { id, name, input }: ToolCall): Promise<void> {
    return emit(tx, "tool.started", execution, { call_id: id, name, input: head(input, 500) });
  }

  async function callInward(tx: Tx, execution: Execution, { call, offer, input }: Checked): Promise<Move> {
    if (!execution.progress.wait) await announce(tx, execution, call);
    const caller = { id: execution.agent_id, execution, fields };
    const awaited = () =>
      thread.unanswered.filter(({ name }) => name === call.name).map((each) => Object(inputOf(each)).agent_id);
    const output =
      offer.kind === "operation"
        ? await callOperation(tx, caller, offer.operation, input, offer.operation.waits ? awaited() : [])
        : await callPipeline(tx, caller, offer as Extract<Offer, { kind: "pipeline" }>, input);
    const most = maxChars(1);
    if (output === WAITING || output.text.length <= most) return answer(tx, execution, output);
    const cut = `[Cut at ${most} of ${output.text.length} characters. ${prompt("cut-result")}]`;
    return answer(tx, execution, { ...output, text: `${head(output.text, most)}\n${cut}` });
  }

  async function callOutward(tx: Tx, execution: Execution, grant: Grant, wave: Checked[]): Promise<Slow> {
    await saveProgress(tx, execution, { in_flight: true });
    for (const { call } of wave) await announce(tx, execution, call);
    const ended = new AbortController();
    const reaches = await Promise.all(wave.map((checked) => reachOf(tx, execution, grant, checked, ended.signal)));
    const most = maxChars(thread.unanswered.length);
    return async () => {
      const calls = wave.map(({ offer, input }, at) =>
        callTool(run, toolOf(offer) as Tool, input, {
          workspace: workspaceOf(run, grant, reaches[at]),
          maxChars: most,
          thread,
        }),
      );
      const outputs = await Promise.all(calls).finally(() => ended.abort(CALL_ENDED));
      return async (tx, execution) => {
        for (const output of outputs) {
          const { text, isError, blockedHosts: hosts } = output;
          // The reads after it are made again once the owner has answered.
          if (hosts?.length)
            return saveProgress(tx, execution, { in_flight: undefined, held: { text, isError, hosts } });
          await answer(tx, execution, output);
        }
      };
    };
  }

  /** What a call may do on the network, with all that the owner has allowed or may allow while it runs. */
  async function reachOf(
    tx: Tx,
    execution: Execution,
    grant: Grant,
    { call, input, why }: Checked,
    ended: AbortSignal,
  ): Promise<Partial<Policy>> {
    if (call.name !== "bash" && call.name !== "web_fetch") return {};
    const allowed = await allowedHosts(tx, execution, input);
    if (call.name === "bash") {
      const mayConnect = askWhileRunning(run, { subject: subjectOf(call), tool: call.name, input }, ended);
      return { network: [...grant.network, ...allowed], mayConnect };
    }
    const wasShown = why && (await approvals.about(tx, execution.id, subjectOf(call)));
    return {
      mayFetch: async (url) =>
        (wasShown && url.href === URL.parse(String(input.url))?.href) ||
        isListed(allowed, ...endpointOf(url)) ||
        run.store.read((tx) => mayFetch(tx, execution, url)),
    };
  }

  /** Tells a call from all the others that the owner may be asked about. */
  const subjectOf = (call: ToolCall) => `${thread.reply?.id} ${call.id}`;

  async function release(tx: Tx, execution: Execution, call: ToolCall, { hosts, ...output }: Held): Promise<Move> {
    const offer = toolbox.get(call.name);
    const request = { subject: subjectOf(call), tool: call.name, input: inputOf(call, offer?.spec) };
    const verdict = await consentToHosts(tx, run, execution, request, hosts);
    if (verdict === WAITING) return WAITING;
    if (!verdict.refusal && toolOf(offer)?.repeatable)
      return void (await saveProgress(tx, execution, { held: undefined }));
    const outcome = verdict.refusal ? `The owner was asked. ${verdict.refusal}` : prompt("hosts-allowed");
    const text = `${output.text}\n[The sandbox kept this from ${hosts.join(", ")}. ${outcome}]`;
    return answer(tx, execution, { ...output, text });
  }

  /** What stands in the way of a call that needs the owner's yes, if anything does. */
  async function objection(tx: Tx, execution: Execution, { call, input, why }: Checked) {
    if (!why || execution.progress.wait) return undefined;
    const question = { subject: subjectOf(call), tool: call.name, input, hosts: null, why };
    const verdict = await consent(tx, run, execution, question);
    if (verdict === WAITING) return WAITING;
    return verdict.refusal && failure(`This call needs the owner's approval, and did not run. ${verdict.refusal}`);
  }

  /** A read, with the reads that come straight after it. */
  function waveFrom(first: Checked, grant: Grant): Checked[] {
    const wave = [first];
    for (const call of isRead(first) ? thread.unanswered.slice(1, MOST_AT_ONCE) : []) {
      const next = check(call, grant);
      if (typeof next === "string" || next.why || !isRead(next)) break;
      wave.push(next);
    }
    return wave;
  }

  return async (tx, execution) => {
    const call = thread.unanswered[0] as ToolCall;
    const { held, in_flight } = execution.progress;
    const refuse = (text: string) => answer(tx, execution, failure(text));
    if (thread.reply?.execution_id !== execution.id) return refuse(prompt("interrupted"));
    if (held) return release(tx, execution, call, held);
    if (in_flight && !toolOf(toolbox.get(call.name))?.repeatable) {
      await cancelApprovals(tx, execution);
      return refuse(prompt("unknown-outcome"));
    }
    if (call.name === "bash" && !confinement) return learnConfinement;

    const grant = await grantOf(tx, execution, fields.tools);
    const checked = check(call, grant);
    if (typeof checked === "string") return announce(tx, execution, call).then(() => refuse(checked));
    const obstacle = await objection(tx, execution, checked);
    if (obstacle) return answer(tx, execution, obstacle);
    if (checked.offer.kind !== "tool") return callInward(tx, execution, checked);
    return callOutward(tx, execution, grant, waveFrom(checked, grant));
  };
}

const toolOf = (offer: Offer | undefined) => (offer?.kind === "tool" ? offer.tool : undefined);

/** Reads run side by side. Anything else runs alone, in its turn. */
const isRead = ({ offer }: Checked) => Boolean(toolOf(offer)?.readOnly && toolOf(offer)?.repeatable);
