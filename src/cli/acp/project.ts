/** A project's own set-up in a session: its `/name` commands, and whether to trust its `.mcp.json`. */
import { randomUUID } from "node:crypto";
import type { PermissionOption, RequestPermissionResponse } from "@agentclientprotocol/sdk";
import { AtnError } from "../../core/errors.ts";
import { abortable } from "../../system/abortable.ts";
import { askToTrust } from "../trust.ts";
import { plainText } from "./calls.ts";
import type { Parts } from "./follow.ts";

const OPTIONS: PermissionOption[] = [
  { optionId: "trust", kind: "allow_always", name: "Trust it" },
  { optionId: "deny", kind: "reject_once", name: "Go on without it" },
];

export interface SessionProject {
  offerCommands(): Promise<void>;
  /** The message that runs a skill or a command file, if this one names any. */
  expand(message: string): Promise<string>;
  /** Asks about each `.mcp.json` that is new or changed, unless its user has said no to it in this session. */
  askAboutTrust(signal: AbortSignal): Promise<void>;
}

export function sessionProject({ client, editor }: Parts, sessionId: string, cwd: string): SessionProject {
  const declined = new Set<string>();
  const noticed = new Set<string>();

  async function confirm(text: string, signal: AbortSignal): Promise<boolean> {
    if (declined.has(text) || signal.aborted) return false;
    const toolCallId = `trust-${randomUUID()}`;
    const title = "Trust this project's .mcp.json";
    const toolCall = { toolCallId, title, kind: "execute" as const, content: [plainText(text)] };
    await editor.update(sessionId, { sessionUpdate: "tool_call", ...toolCall, status: "pending" });
    const request = { sessionId, toolCall, options: OPTIONS };
    const asking: Promise<RequestPermissionResponse> = editor.request("session/request_permission", request, {
      cancellationSignal: signal,
    });
    const { outcome } = (await abortable(asking, signal).catch(() => undefined)) ?? {};
    const isTrusted = outcome?.outcome === "selected" && outcome.optionId === "trust";
    if (!isTrusted && !signal.aborted && outcome?.outcome !== "cancelled") declined.add(text);
    const status = isTrusted ? "completed" : "failed";
    await editor.update(sessionId, { sessionUpdate: "tool_call_update", toolCallId, status });
    return isTrusted;
  }

  return {
    async offerCommands() {
      const { commands } = await client.call("list_commands", { cwd });
      const input = { hint: "arguments, if any" };
      const availableCommands = commands.map(({ name, description }) => ({ name, description, input }));
      await editor.update(sessionId, { sessionUpdate: "available_commands_update", availableCommands });
    },
    async expand(message) {
      const [, name, given] = /^\/([^\s/]{1,200})(?:\s+(.*))?$/s.exec(message.trim()) ?? [];
      if (!name) return message;
      try {
        return (await client.call("expand_command", { cwd, name, arguments: given })).message;
      } catch (error) {
        // A message may begin with `/tmp`. Further lines say that there is such a file, and why it cannot be used.
        if (error instanceof AtnError && error.code === "missing" && !error.message.includes("\n")) return message;
        throw error;
      }
    },
    async askAboutTrust(signal) {
      for (const notice of await askToTrust(client, cwd, (text) => confirm(text, signal))) {
        if (!noticed.has(notice)) await editor.notice(sessionId, notice);
        noticed.add(notice);
      }
    },
  };
}
