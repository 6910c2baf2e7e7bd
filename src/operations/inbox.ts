/** The operations of the owner's inbox: its messages, and the requests that wait for a yes or no. */

import { z } from "zod";
import { OWNER } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { howToAnswer, questionIn } from "../core/questions.ts";
import type { Message } from "../core/records.ts";
import * as approvals from "../store/approvals.ts";
import { oneBatch } from "../store/large.ts";
import * as messages from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { answer } from "../supervisor/approvals.ts";
import { allowForGood } from "./hosts.ts";
import { defineOperation, ownerOnly, pageSize } from "./operation.ts";
import { approvalView, messageView } from "./views.ts";

const Id = z.number().int().min(1);

/** A request for approval that is settled comes with its `answer`. */
async function inboxView(tx: Tx, message: Message) {
  const { kind, data, source_execution } = message;
  const asked = kind === "approval" ? await approvals.find(tx, Object(data).approval_id) : undefined;
  const answer =
    asked && asked.status !== "pending"
      ? { status: asked.status, reason: asked.reason, question: questionIn(asked)?.question }
      : undefined;
  return { ...messageView(await messages.whole(tx, message)), source_execution, answer };
}

export const getInbox = defineOperation({
  description: "List the owner's messages, newest first.",
  input: z.strictObject({
    cleared: z
      .boolean()
      .default(false)
      .describe("List the messages that were marked as read, instead of the unread ones"),
    before: Id.default(Number.MAX_SAFE_INTEGER).describe("The last id on the previous page"),
    limit: pageSize(100),
  }),
  route: "GET /inbox",
  access: "read",
  allowed: ownerOnly,
  async run(tx, _, { cleared, before, limit }) {
    const page = oneBatch(await messages.inbox(tx, OWNER, cleared, limit, before));
    return Promise.all(page.map((message) => inboxView(tx, message)));
  },
});

export const clearInbox = defineOperation({
  description: "Mark the owner's messages as read.",
  input: z.strictObject({
    up_to: Id.default(Number.MAX_SAFE_INTEGER).describe("Mark only the messages up to this id"),
  }),
  route: "POST /inbox/clear",
  access: "write",
  allowed: ownerOnly,
  run: async (tx, _, { up_to }) => ({ cleared: await messages.markAllRead(tx, OWNER, up_to) }),
});

export const listApprovals = defineOperation({
  description: "List the calls that wait for the owner's yes or no, and the questions, oldest first.",
  input: z.strictObject({}),
  route: "GET /approvals",
  access: "read",
  allowed: ownerOnly,
  run: async (tx) => (await approvals.pending(tx)).map(approvalView),
});

async function pending(tx: Tx, id: number) {
  const approval = await approvals.find(tx, id);
  if (!approval) throw new AtnError("missing", `There is no approval ${id}. \`atn approvals\` lists those that wait.`);
  if (approval.status !== "pending") throw new AtnError("refused", `Approval ${id} is already ${approval.status}.`);
  return approval;
}

export const approve = defineOperation({
  description: "Let a call go ahead.",
  input: z.strictObject({
    approval_id: Id,
    for_run: z.boolean().default(false).describe("Also allow that tool, or those hosts, for the rest of the run"),
    always: z.boolean().default(false).describe("Also allow those hosts in all later work in the run's workspace"),
  }),
  route: "POST /approvals/:approval_id/approve",
  access: "write",
  allowed: ownerOnly,
  async run(tx, _, { approval_id, always, ...input }) {
    const asked = await pending(tx, approval_id);
    const workspace = always ? await allowForGood(tx, asked) : undefined;
    const for_run = (input.for_run || always) && !questionIn(asked);
    const isAlike = ({ run_id, tool, hosts }: typeof asked) =>
      run_id === asked.run_id &&
      (hosts ? hosts.every((host) => asked.hosts?.includes(host)) : !asked.hosts && tool === asked.tool);
    const answered = for_run ? (await approvals.pending(tx)).filter(isAlike) : [asked];
    for (const approval of answered) await answer(tx, approval, { status: "approved", for_run: input.for_run });
    return { approval_id, status: "approved", workspace };
  },
});

export const deny = defineOperation({
  description: "Refuse a call. The model is given the reason.",
  input: z.strictObject({ approval_id: Id, reason: z.string().max(10_000).optional() }),
  route: "POST /approvals/:approval_id/deny",
  access: "write",
  allowed: ownerOnly,
  async run(tx, _, { approval_id, reason }) {
    await answer(tx, await pending(tx, approval_id), {
      status: "denied",
      reason: tx.settings.secrets.mask(reason || null),
    });
    return { approval_id, status: "denied" };
  },
});

export const answerQuestion = defineOperation({
  description: "Answer an agent's question, with one of its options or any other text.",
  input: z.strictObject({ approval_id: Id, text: z.string().trim().min(1, "the answer is empty").max(40_000) }),
  route: "POST /approvals/:approval_id/answer",
  access: "write",
  allowed: ownerOnly,
  async run(tx, _, { approval_id, text }) {
    const asked = await pending(tx, approval_id);
    if (!questionIn(asked)) throw new AtnError("invalid", `${approval_id} is not a question. ${howToAnswer(asked)}.`);
    await answer(tx, asked, { status: "approved", reason: tx.settings.secrets.mask(text) });
    return { approval_id, status: "answered" };
  },
});
