import { z } from "zod";
import type { ToolSpec } from "../../core/conversation.ts";
import { AtnError } from "../../core/errors.ts";
import { parse } from "../../core/parse.ts";
import { ASK_OWNER, HAS_A_QUESTION } from "../../core/questions.ts";
import { attempt } from "../../operations/operation.ts";
import { ask } from "../../supervisor/approvals.ts";
import { jsonSchemaOf, type ToolOutput } from "../../tools/tool.ts";
import type { WorkerContext } from "../context.ts";

const Input = z.strictObject({
  question: z.string().trim().min(1).max(4000),
  options: z.array(z.string().trim().min(1).max(200)).max(10).optional(),
});

export function askOwnerSpec(): ToolSpec {
  const description = "Ask the owner something that only they can decide, and wait for the answer.";
  return { name: ASK_OWNER, description, input_schema: jsonSchemaOf(Input) };
}

/** Waits as a request for approval does, so it outlasts a restart and holds no worker. */
export async function askOwner(worker: WorkerContext, subject: string, given: unknown): Promise<ToolOutput> {
  const { tx, execution } = worker;
  const asked = await attempt(tx, execution, () => {
    const request = { subject, tool: ASK_OWNER, input: parse(Input, given), hosts: null, why: HAS_A_QUESTION };
    return ask(tx, execution, request, worker.canAsk());
  });
  if (asked instanceof AtnError) return { text: asked.message, isError: true };
  const { status, reason } = asked;
  if (status === "pending") await worker.wait("approval");
  if (status === "approved") return { text: reason ? `The owner answered: ${reason}` : "The owner said only yes." };
  const why = reason ?? "The owner declined to give one.";
  return { text: `There is no answer. ${why} Decide for yourself, and say what you assumed.`, isError: true };
}
