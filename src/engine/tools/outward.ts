/** Calls that act on the world outside the store. */

import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { withoutMiddle } from "../../core/text.ts";
import { NotAllowed } from "../../sandbox/hosts.ts";
import type { Workspace } from "../../sandbox/workspace.ts";
import type { Tool, ToolOutput } from "../../tools/tool.ts";
import type { WorkerContext } from "../context.ts";
import type { Thread } from "../thread/thread.ts";
import { maskingIn, showsMask } from "./masks.ts";

/** Never throws, but for an abort. An oversized result is cut, and the whole of it is left in a file. */
export async function callTool(
  run: WorkerContext,
  tool: Tool,
  input: unknown,
  { workspace, maxChars, thread }: { workspace: Workspace; maxChars: number; thread: Thread },
): Promise<ToolOutput> {
  const { execution, signal, store } = run;
  signal.throwIfAborted();
  const {
    workspace: watched,
    mask,
    restore,
  } = maskingIn(store.settings.secrets, workspace, () => showsMask(thread.entries));
  const context = {
    agentId: execution.agent_id,
    executionId: execution.id,
    signal,
    workspace: watched,
    maxChars,
    restore,
  };
  const output = await tool.run(input, context).catch((error): ToolOutput => {
    signal.throwIfAborted();
    return {
      text: messageOf(error),
      isError: true,
      blockedHosts: error instanceof NotAllowed ? [error.host] : undefined,
    };
  });
  // Masked before it is cut, so that no half of a secret is left.
  const text = mask(output.text);
  if (text.length <= maxChars) return { ...output, text };
  const rest = await spill(workspace, text).then(
    (path) => `All of it is in ${path}: use read_file or search_files.`,
    () => "Ask for less at a time.",
  );
  return { ...output, text: withoutMiddle(text, maxChars, `\n[… Cut from ${text.length} characters. ${rest} …]\n`) };
}

async function spill(workspace: Workspace, text: string): Promise<string> {
  const path = join(await workspace.scratch(), `result-${crypto.randomUUID().slice(0, 8)}.txt`);
  // An agent can write in its scratch folder, so a link that it left there must not be followed.
  await writeFile(path, text, { flag: "wx" });
  return path;
}
