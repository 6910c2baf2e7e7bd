/** Calls that act on the world outside the store. */

import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ToolCall } from "../../core/conversation.ts";
import { messageOf } from "../../core/errors.ts";
import { withoutMiddle } from "../../core/text.ts";
import { endpointOf, isListed, NotAllowed } from "../../sandbox/hosts.ts";
import type { Policy, Workspace } from "../../sandbox/workspace.ts";
import * as approvals from "../../store/approvals.ts";
import type { Grant } from "../../supervisor/authority.ts";
import type { Tool, ToolOutput } from "../../tools/tool.ts";
import { recordCall } from "../../undo/undo.ts";
import { saveProgress, type WorkerContext } from "../context.ts";
import type { Thread } from "../thread/thread.ts";
import { workspaceOf } from "../workspace.ts";
import { allowedHosts, askWhileRunning } from "./consent.ts";
import { mayFetch } from "./fetch-rule.ts";
import { maskingIn, showsMask } from "./masks.ts";
import type { Offer } from "./toolbox.ts";

export interface CheckedCall {
  call: ToolCall;
  offer: Offer;
  input: Record<string, unknown>;
  /** Why the owner must be asked first. */
  why: string | undefined;
  /** What approvals know it by. */
  subject: string;
}

const CALL_ENDED = new Error("The call has ended.");

/** Runs calls side by side. It first commits that they have begun, so that a crash cannot make one run twice unseen. */
export async function callTools(
  worker: WorkerContext,
  wave: CheckedCall[],
  { grant, thread, maxChars }: { grant: Grant; thread: Thread; maxChars: number },
): Promise<ToolOutput[]> {
  const tools = wave.map(({ offer }) => (offer as Offer & { kind: "tool" }).tool);
  const ended = new AbortController();
  const reaches = await Promise.all(wave.map((checked) => reachOf(worker, grant, checked, ended.signal)));
  const markBegun = () => saveProgress(worker.tx, worker.execution, { activity: { is: "in_flight" } });

  function run(): Promise<ToolOutput[]> {
    const outputs = tools.map((tool, at) => {
      return recordCall(worker, tool, workspaceOf(worker, grant, reaches[at]), (workspace) =>
        callTool(worker, tool, wave[at]?.input, { workspace, maxChars, thread }),
      );
    });
    return Promise.all(outputs).finally(() => ended.abort(CALL_ENDED));
  }

  if (tools.every(({ isQuick }) => isQuick)) return worker.briefly(run, markBegun);
  await markBegun();
  return worker.outside(run);
}

/** What a call may do on the network, with all that the owner has allowed or may allow while it runs. */
export async function reachOf(
  worker: WorkerContext,
  grant: Grant,
  { call, input, why, subject }: CheckedCall,
  ended: AbortSignal,
): Promise<Partial<Policy>> {
  if (call.name !== "bash" && call.name !== "web_fetch") return {};
  const { tx, execution, store } = worker;
  const allowed = await allowedHosts(tx, execution, input);
  if (call.name === "bash") {
    const mayConnect = askWhileRunning(worker, { subject, tool: call.name, input }, ended);
    return { network: [...grant.network, ...allowed], mayConnect };
  }
  const wasShown = why && (await approvals.about(tx, execution.id, subject));
  return {
    mayFetch: async (url) =>
      (wasShown && url.href === URL.parse(String(input.url))?.href) ||
      isListed(allowed, ...endpointOf(url)) ||
      store.read((reading) => mayFetch(reading, execution, url)),
  };
}

/** Never throws, but for an abort. An oversized result is cut, and the whole of it is left in a file. */
async function callTool(
  worker: WorkerContext,
  tool: Tool,
  input: unknown,
  { workspace, maxChars, thread }: { workspace: Workspace; maxChars: number; thread: Thread },
): Promise<ToolOutput> {
  const { execution, signal, store } = worker;
  signal.throwIfAborted();
  const {
    workspace: watched,
    mask,
    restore,
  } = maskingIn(store.settings.secrets, workspace, () => showsMask(thread.entries));
  const context = {
    agentId: execution.agent_id,
    executionId: execution.id,
    context: execution.context === null ? undefined : structuredClone(execution.context),
    signal,
    workspace: watched,
    maxChars,
    restore,
    lastRead: thread.lastRead,
  };
  const output = await tool.run(input, context).catch((error): ToolOutput => {
    signal.throwIfAborted();
    return {
      text: messageOf(error),
      isError: true,
      blockedHosts: error instanceof NotAllowed ? [error.host] : undefined,
    };
  });
  output.replaced &&= mask(output.replaced);
  // Masked before it is cut, so that no half of a secret is left.
  const text = mask(output.text);
  if (text.length <= maxChars) return { ...output, text };
  const rest = await spill(workspace, text).then(
    (path) => `All of it is in ${path}: use read_file or search_files.`,
    () => "Ask for less at a time.",
  );
  return { ...output, text: withoutMiddle(text, maxChars, `\n[… Cut from ${text.length} characters. ${rest} …]\n`) };
}

export async function spill(workspace: Workspace, text: string): Promise<string> {
  const path = join(await workspace.scratch(), `result-${crypto.randomUUID().slice(0, 8)}.txt`);
  // An agent can write in its scratch folder, so a link that it left there must not be followed.
  await writeFile(path, text, { flag: "wx" });
  return path;
}
