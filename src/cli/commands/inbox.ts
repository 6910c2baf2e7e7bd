import { messageText } from "../../core/render.ts";
import type { ResultOf } from "../../runtime/client.ts";
import type { Cli } from "../cli.ts";
import { all, pages } from "../pages.ts";
import { count, fromNow } from "../terminal/format.ts";
import { indented } from "../terminal/table.ts";
import { bold, dim, joined, red, type Text, yellow } from "../terminal/text.ts";

type Message = ResultOf<"get_inbox">[number];

export default async function inbox(
  { open, out }: Cli,
  { clear, cleared }: { clear?: boolean; cleared?: boolean },
): Promise<void> {
  const session = await open();
  const messages = await all(
    pages<Message>((limit, last) => session.call("get_inbox", { cleared, limit, before: last?.id })),
  );
  // The newest comes last, next to the prompt.
  const lines = messages
    .toReversed()
    .flatMap((message, index) => [index > 0 && "", ...messageLines(message, out.width)]);
  out.print(messages, messages.length ? lines : [cleared ? "No message has been cleared." : "No unread messages."]);

  const [newest] = messages;
  if (!newest || cleared) return;
  if (!clear) return out.say("", dim("`atn inbox --clear` marks these as read."));
  // Only those that were shown, as more may have come since.
  await session.call("clear_inbox", { up_to: newest.id });
  out.say("", dim(`Marked ${count(messages.length, "message")} as read.`));
}

function messageLines(message: Message, width: number): Text[] {
  const { source, type, priority, data, created_at, untrusted } = message;
  const about = (data as { type?: unknown } | null)?.type;
  const kind = about === "child_completed" ? "completed" : about === "child_error" ? "failed" : type;
  const marks = [
    type === "alert" ? red(kind) : dim(kind),
    priority === "urgent" && red(priority),
    untrusted && yellow("untrusted"),
  ];
  const heading = joined([bold(source), ...marks, dim(fromNow(created_at))], dim(" · "));
  return [heading, ...indented(messageText(message).trimEnd(), width)];
}
