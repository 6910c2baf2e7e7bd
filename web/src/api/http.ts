import { type Keys, PROOF_HEADER } from "../../../src/core/sign-in.ts";
import type { InputOf, ResultOf } from "./types.ts";

export const ROUTES = {
  get_status: "GET /status",
  get_outline: "GET /outline",
  get_agent: "GET /agents/:agent_id",
  get_descendants: "GET /agents/:agent_id/descendants",
  get_feed: "GET /agents/:agent_id/feed",
  get_history: "GET /agents/:agent_id/history",
  get_timeline: "GET /executions/:execution_id/timeline",
  get_spend_report: "GET /usage/report",
  get_inbox: "GET /inbox",
  list_approvals: "GET /approvals",
  list_conversations: "GET /conversations",
  create_conversation: "POST /agents/:agent_id/conversations",
  fork_conversation: "POST /conversations/:conversation/fork",
  rename_conversation: "PATCH /conversations/:conversation",
  get_attachment: "GET /attachments/:hash",
  get_execution_output: "GET /executions/:execution_id/output",
  list_models: "GET /models",
  list_changes: "GET /agents/:agent_id/changes",
  get_diff: "GET /diff",
  undo_run: "POST /undo",
  redo_run: "POST /redo",
  get_workflow_progress: "GET /executions/:execution_id/progress",
  list_memories: "GET /memories",
  remember: "POST /memories",
  forget: "DELETE /memories/:id",
  list_reminders: "GET /reminders",
  post_message: "POST /messages",
  cancel_reminder: "DELETE /reminders/:reminder_id",
  list_channels: "GET /channels",
  pair_channel: "POST /channels/:name/pair",
  unpair_channel: "POST /channels/:name/unpair",
  list_hosts: "GET /hosts",
  revoke_host: "POST /hosts/revoke",
  reload: "POST /reload",
  check_definition: "POST /check",
  create_agent: "POST /agents",
  update_agent: "PATCH /agents/:agent_id",
  remove_agent: "DELETE /agents/:agent_id",
  send_message: "POST /agents/:agent_id/messages",
  start_run: "POST /agents/:agent_id/runs",
  interrupt_agent: "POST /agents/:agent_id/interrupt",
  kill_agent: "POST /agents/:agent_id/kill",
  activate_agent: "POST /agents/:agent_id/activate",
  deactivate_agent: "POST /agents/:agent_id/deactivate",
  reset_conversation: "POST /agents/:agent_id/reset",
  clear_inbox: "POST /inbox/clear",
  approve: "POST /approvals/:approval_id/approve",
  deny: "POST /approvals/:approval_id/deny",
  answer_question: "POST /approvals/:approval_id/answer",
} as const;

export type Name = keyof typeof ROUTES;

export class ApiError extends Error {
  /** The HTTP status, or 0 if there was no answer. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const isMissing = (error: unknown) => error instanceof ApiError && error.status === 404;
export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** A request that hangs would hold up every refresh behind it. */
const TIMEOUT_MS = 30_000;

export const UNREACHABLE = "ATN cannot be reached. Check that `atn serve` is running.";
export const unreachable = () => new ApiError(0, UNREACHABLE);

export function reach(url: string, init: RequestInit = {}): Promise<Response> {
  return fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS), cache: "no-store", ...init }).catch(() => {
    throw unreachable();
  });
}

/** An answer without the proof is a proxy's, a stranger's or a later host's, and is not believed. */
export async function send({ pass, proof }: Keys, path: string, init: RequestInit): Promise<Response> {
  const response = await reach(`/api${path}`, {
    ...init,
    headers: { authorization: `Bearer ${pass}`, ...init.headers },
  });
  if (response.headers.get(PROOF_HEADER) !== proof) {
    void response.body?.cancel();
    throw response.status === 413 ? new ApiError(413, "That is too large to send.") : unreachable();
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => undefined);
  throw new ApiError(response.status, body?.error?.message ?? `The server answered with ${response.status}.`);
}

export async function request<N extends Name>(
  keys: Keys,
  name: N,
  input: InputOf<N>,
  headers: Record<string, string> = {},
): Promise<ResultOf<N>> {
  const [method, pattern] = ROUTES[name].split(" ") as [string, string];
  const rest = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = pattern.replace(/:(\w+)/g, (_, key: string) => {
    const value = encodeURIComponent(String(rest.get(key)));
    rest.delete(key);
    return value;
  });
  const query = new URLSearchParams([...rest].map(([key, value]) => [key, String(value)]));
  const response = await (method === "GET" || method === "DELETE"
    ? send(keys, `${path}?${query}`, { method, headers })
    : send(keys, path, {
        method,
        body: JSON.stringify(Object.fromEntries(rest)),
        headers: { ...headers, "content-type": "application/json" },
      }));
  return response.json();
}
