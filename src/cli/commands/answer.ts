import { chosen, questionIn } from "../../core/questions.ts";
import type { Cli } from "../cli.ts";
import { wholeNumber } from "../input.ts";
import { NO_HOST } from "../problems.ts";
import { dim } from "../terminal/text.ts";

export default async function answer({ open, out }: Cli, id: string, words: string[]): Promise<void> {
  const approval_id = wholeNumber("The id", id);
  const session = await open();
  const asked = (await session.call("list_approvals", {})).find((each) => each.id === approval_id);
  const text = chosen((asked && questionIn(asked)) ?? {}, words.join(" "));
  out.print(await session.call("answer_question", { approval_id, text }), [`Answered ${id}: ${text}`]);
  if (session.kind === "store") out.say(dim(NO_HOST));
}
