import { questionIn } from "../../core/questions.ts";
import { approvalLines } from "../approval.ts";
import type { Cli } from "../cli.ts";
import { dim } from "../terminal/text.ts";

export default async function approvals({ open, out }: Cli): Promise<void> {
  const waiting = await (await open()).call("list_approvals", {});
  const lines = waiting.flatMap((approval) => [...approvalLines(approval, out.width), ""]);
  const forQuestions = waiting.some(questionIn) ? ", and a question with `atn answer ID TEXT`" : "";
  const advice = dim(`Answer with \`atn approve ID\` or \`atn deny ID [REASON]\`${forQuestions}.`);
  out.print(waiting, waiting.length ? [...lines, advice] : ["Nothing waits for approval."]);
}
