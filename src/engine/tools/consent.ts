/** When a call or script needs the owner's yes, and what they have already said. */

import { lists, type ToolIdentity } from "../../core/authority.ts";
import type { Approval, Execution } from "../../core/records.ts";
import { fingerprint } from "../../core/text.ts";
import type { Confinement } from "../../sandbox/workspace.ts";
import * as approvals from "../../store/approvals.ts";
import * as executions from "../../store/executions.ts";
import * as allowed from "../../store/hosts.ts";
import type { Tx } from "../../store/store.ts";
import { type ApprovalRequest, ask, runOf, workspaceOfRun } from "../../supervisor/approvals.ts";
import type { Grant } from "../../supervisor/authority.ts";
import { abortable } from "../../system/abortable.ts";
import { timeoutSignal } from "../../system/clock.ts";
import type { WorkerContext } from "../context.ts";

export const NO_SANDBOX = "No sandbox can run on this machine, so the command would run unconfined.";

/** Why the owner must be asked, if they must. `confinement` is given for a command that an agent wrote. */
export function whyAsk(tool: ToolIdentity, grant: Grant, confinement?: Confinement): string | undefined {
  if (confinement === "unavailable") return NO_SANDBOX;
  return lists(grant.approve, tool) ? "An approve list names this tool." : undefined;
}

/** Waits for the owner. Returns why not, if the answer is no. */
export async function consent(worker: WorkerContext, request: ApprovalRequest): Promise<string | undefined> {
  const { tx, execution } = worker;
  const isCovered = ({ for_run, tool, hosts }: Approval) => for_run && !hosts && tool === request.tool;
  const earlier = await approvals.about(tx, execution.id, request.subject);
  if (!earlier && !request.hosts && (await approvals.standing(tx, runOf(execution))).some(isCovered)) return undefined;
  const { status, reason } =
    earlier ?? (await worker.anywhere(() => ask(worker.tx, worker.execution, request, worker.canAsk())));
  if (status === "pending") await worker.wait("approval");
  return status === "approved" ? undefined : `It was denied. ${reason ?? "The owner gave no reason."}`;
}

/** A call or script that has reached for hosts that it may not use unasked. */
export interface HostRequest {
  subject: string;
  tool: string;
  input: unknown;
}

function aboutHosts({ subject, tool, input }: HostRequest, hosts: string[], why: string): ApprovalRequest {
  return { subject: `${subject} ${fingerprint(hosts)}`, tool, input, hosts, why };
}

/** The same for the hosts that a call was kept from. Each that was asked about while it ran keeps its own answer. */
export async function consentToHosts(
  worker: WorkerContext,
  request: HostRequest,
  hosts: string[],
): Promise<string | undefined> {
  const { tx, execution } = worker;
  const asked: string[] = [];
  for (const host of hosts) {
    if (await approvals.about(tx, execution.id, aboutHosts(request, [host], "").subject)) asked.push(host);
  }
  const rest = hosts.filter((host) => !asked.includes(host));
  for (const group of [...asked.map((host) => [host]), rest].filter(({ length }) => length)) {
    const why =
      request.tool === "bash"
        ? `The sandbox blocked its connection to ${group.join(", ")}. If you approve, it runs again with that allowed.`
        : `You have not named ${group.join(", ")}, and a URL could leak data that the agent has read.`;
    const refusal = await consent(worker, aboutHosts(request, group, why));
    if (refusal) return refusal;
  }
  return undefined;
}

/** Few programs wait longer for a connection. After this it is refused, and the request goes on waiting without it. */
const HOLD_MS = 60_000;

/** Asks about each host that a running command connects to, one at a time, and gives the answer if it comes in time. */
export function askWhileRunning(
  worker: WorkerContext,
  request: HostRequest,
  ended: AbortSignal,
): (host: string) => Promise<boolean> {
  const { store, execution } = worker;
  const answers = new Map<string, Promise<boolean>>();
  let isOwnerAway = false;
  let last: Promise<unknown> = Promise.resolve();

  async function askAbout(host: string): Promise<boolean> {
    const question = aboutHosts(request, [host], `The command is connecting to ${host}, and waits for your answer.`);
    const look = async (tx: Tx) => {
      if (ended.aborted || !(await executions.findOpen(tx, execution.id))) return "cancelled";
      // The owner may have allowed it to another command since this one began.
      if ((await allowedHosts(tx, execution, request.input)).includes(host)) return "approved";
      return (await ask(tx, execution, question, worker.canAsk())).status;
    };
    const deadline = timeoutSignal(store.settings.clock, HOLD_MS);
    const signal = AbortSignal.any([ended, deadline.signal]);
    let change = Promise.withResolvers<void>();
    const unwatch = store.watch(({ type }) => (type === "approvals" || type === "missed") && change.resolve());
    try {
      for (; !isOwnerAway; await abortable(change.promise, signal)) {
        change = Promise.withResolvers();
        const status = await store.transact(look, execution.agent_id);
        if (status !== "pending") return status === "approved";
      }
    } catch {
      isOwnerAway = true;
    } finally {
      deadline.cancel();
      unwatch();
    }
    return false;
  }

  return (host) => {
    const answer = answers.get(host) ?? last.then(() => askAbout(host));
    answers.set(host, answer);
    last = answer;
    return answer;
  };
}

/** The hosts that the owner has let this very call reach, or the whole run, or all work in its workspace. */
export async function allowedHosts(tx: Tx, execution: Execution, input: unknown): Promise<string[]> {
  const same = fingerprint(tx.settings.secrets.mask(input));
  const isSame = (approval: Approval) => approval.execution_id === execution.id && fingerprint(approval.input) === same;
  const standing = await approvals.standing(tx, runOf(execution));
  return [
    ...standing.flatMap((approval) => (approval.for_run || isSame(approval) ? (approval.hosts ?? []) : [])),
    ...(await allowed.allowedIn(tx, await workspaceOfRun(tx, execution))),
  ];
}
