/** Puts approvals and questions to the editor's user, and passes the answers on. */
import type { PermissionOption, RequestPermissionResponse, ToolCallContent } from "@agentclientprotocol/sdk";
import { isRefusal, messageOf } from "../../core/errors.ts";
import { chosen, questionIn } from "../../core/questions.ts";
import { glimpse } from "../../core/text.ts";
import { spelledOut } from "../../core/unseen.ts";
import { smallFile } from "../../sandbox/repository.ts";
import type { Approval } from "../approval.ts";
import { type Call, diffOf, fileOf, plainText } from "./calls.ts";
import { showChildState } from "./children.ts";
import type { Parts } from "./follow.ts";
import { callIn, type Pane } from "./pane.ts";
import { askByForm, questionText } from "./questions.ts";

export interface Requests {
  /** Puts those of these that still wait, and have not been put already. It does not wait for the answers. */
  put(root: string, ids: number[]): Promise<void>;
  /** A request has been answered or withdrawn, here or elsewhere. */
  settle(id: number): Promise<void>;
  forget(root: string): void;
  /** Shows the session's first question that waits for a prompt, if there is one. That prompt is then its answer. */
  showQuestion(root: string): Promise<boolean>;
  /** Whether a question was waiting for this text. */
  answerQuestion(root: string, text: string): Promise<boolean>;
  /** Hears that the user dismissed a request in a session, or that a question there waits for a prompt. */
  listen(listener: (root: string, what: "dismissed" | "question") => void): void;
}

interface Put {
  approval: Approval;
  pane: Pane;
  withdraw: AbortController;
  /** For a question, in an editor that has no forms. */
  byPrompt?: "waiting" | "shown";
}

export function createRequests({ client, editor, signal, fail }: Parts, panes: ReadonlyMap<string, Pane>): Requests {
  const put = new Map<number, Put>();
  let listener: Parameters<Requests["listen"]>[0] = () => {};
  const openQuestion = (root: string) => [...put.values()].find(({ pane, byPrompt }) => pane.root === root && byPrompt);

  async function askPermission({ approval, pane, withdraw }: Put): Promise<void> {
    const { id: approval_id, tool, input } = approval;
    const open = [...pane.calls.values()].find(({ name }) => name === tool);
    // A pipeline's step is no call of a model's.
    const call = {
      id: open?.id ?? `approval-${approval_id}`,
      name: tool,
      input: Object(input),
      workspace: pane.workspace,
    };
    const toolCall = { ...callIn(pane, call), content: permissionContent(approval, call) };
    const request = { sessionId: pane.sessionId, toolCall, options: optionsFor(approval) };
    const { outcome }: RequestPermissionResponse = await editor.request("session/request_permission", request, {
      cancellationSignal: withdraw.signal,
    });
    if (withdraw.signal.aborted) return;
    if (outcome.outcome === "cancelled") {
      put.delete(approval_id);
      return listener(pane.root, "dismissed");
    }
    const { optionId } = outcome;
    const isAllowed = request.options.some((each) => each.optionId === optionId && each.kind.startsWith("allow"));
    if (!isAllowed) await client.call("deny", { approval_id });
    else await client.call("approve", { approval_id, for_run: optionId === "run", always: optionId === "workspace" });
  }

  async function askQuestion(request: Put): Promise<void> {
    const { approval, pane, withdraw } = request;
    if (!editor.hasForms) {
      request.byPrompt = "waiting";
      return listener(pane.root, "question");
    }
    const text = await askByForm(editor, pane, approval, withdraw.signal);
    if (withdraw.signal.aborted) return;
    if (text) await client.call("answer_question", { approval_id: approval.id, text });
    else await client.call("deny", { approval_id: approval.id });
  }

  async function ask(request: Put): Promise<void> {
    const { approval, withdraw } = request;
    try {
      await (questionIn(approval) ? askQuestion(request) : askPermission(request));
    } catch (error) {
      // It was answered elsewhere first, or the editor has gone, and it stays for the next.
      if (withdraw.signal.aborted || signal.aborted) return;
      await client.call("deny", {
        approval_id: approval.id,
        reason: `The editor gave no answer: ${glimpse(messageOf(error))}`,
      });
    }
  }

  return {
    async put(root, ids) {
      for (const approval of await client.call("list_approvals", {})) {
        const pane = panes.get(approval.execution_id);
        if (pane?.root !== root || !ids.includes(approval.id) || put.has(approval.id)) continue;
        const request = { approval, pane, withdraw: new AbortController() };
        put.set(approval.id, request);
        await showChildState(editor, pane, { state: "requires_action" });
        ask(request).catch((error) => isRefusal(error) || signal.aborted || fail(error));
      }
    },
    async settle(id) {
      const request = put.get(id);
      if (!request) return;
      put.delete(id);
      request.withdraw.abort();
      await showChildState(editor, request.pane, { state: "running" });
    },
    forget(root) {
      for (const [id, { pane, withdraw }] of put) if (pane.root === root && put.delete(id)) withdraw.abort();
    },
    async showQuestion(root) {
      const request = openQuestion(root);
      if (request?.byPrompt === "waiting") {
        request.byPrompt = "shown";
        editor.endParagraph(root);
        await editor.write(root, "text", questionText(request.pane, request.approval));
      }
      return Boolean(request);
    },
    async answerQuestion(root, text) {
      const request = openQuestion(root);
      const question = request && questionIn(request.approval);
      if (!question) return false;
      await client.call("answer_question", { approval_id: request.approval.id, text: chosen(question, text) });
      request.byPrompt = undefined;
      return true;
    },
    listen(given) {
      listener = given;
    },
  };
}

function optionsFor({ tool, hosts }: Approval): PermissionOption[] {
  const always: PermissionOption = {
    optionId: "workspace",
    kind: "allow_always",
    name: "Always allow in this workspace",
  };
  return [
    { optionId: "once", kind: "allow_once", name: "Allow once" },
    { optionId: "run", kind: "allow_always", name: `Allow ${hosts?.join(", ") ?? tool} for the rest of this run` },
    ...(hosts ? [always] : []),
    { optionId: "deny", kind: "reject_once", name: "Deny" },
  ];
}

/** All that would run, with nothing cut or hidden. */
function permissionContent({ agent, tool, hosts, why }: Approval, call: Call): ToolCallContent[] {
  const wish = hosts ? `to reach ${hosts.join(", ")} with ${tool}` : `to use ${tool}`;
  const file = tool === "write_file" ? fileOf(call) : undefined;
  const diff = diffOf(call, (file && smallFile(file)) || undefined);
  const inDiff = diff.length ? ["old_string", "new_string", "content"] : [];
  const fields = Object.entries(call.input)
    .filter(([key]) => !inDiff.includes(key))
    .map(([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value, null, 2)}`);
  return [plainText(spelledOut([`${agent} asks ${wish}. ${why}`, ...fields].join("\n"))), ...diff];
}
