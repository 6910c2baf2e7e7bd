import { messageOf } from "../core/errors.ts";
import { questionIn } from "../core/questions.ts";
import type { Client } from "../runtime/client.ts";
import type { ApprovalRequest, AtnOptions } from "./options.ts";

/** Puts each request to the program once, those that were waiting when it started too. It ends when the client closes. */
export async function answerApprovals(
  client: Client,
  onApproval: NonNullable<AtnOptions["onApproval"]>,
): Promise<void> {
  const events = client.events();
  let newest = 0;

  async function answer(request: ApprovalRequest): Promise<void> {
    const approval_id = request.id;
    const decide = async () => onApproval(request);
    const verdict = await decide().catch((error) => new Error(`The request could not be handled: ${messageOf(error)}`));
    if (verdict instanceof Error) await client.call("deny", { approval_id, reason: verdict.message });
    else if (verdict === true) await client.call("approve", { approval_id });
    else if (verdict && questionIn(request)) await client.call("answer_question", { approval_id, text: verdict });
    else if (verdict !== undefined)
      await client.call("deny", { approval_id, reason: verdict ? String(verdict) : undefined });
  }

  async function putNew(): Promise<void> {
    for (const request of await client.call("list_approvals", {})) {
      // One that has been answered or withdrawn meanwhile needs nothing more.
      if (request.id > newest) answer(request).catch(() => {});
      newest = Math.max(newest, request.id);
    }
  }

  await putNew();
  for await (const { type } of events) if (type === "approval.requested") await putNew();
}
