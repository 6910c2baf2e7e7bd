import type { ResultOf } from "../runtime/client.ts";
import { fromNow } from "./terminal/format.ts";
import { dim, type Text } from "./terminal/text.ts";

export function reminderLine({ id, target, preview, due }: ResultOf<"list_reminders">[number]): Text {
  const when = Date.parse(due) > Date.now() ? fromNow(due) : "is due";
  return [`${id}  for ${target}, ${when}`, dim(`  ${preview}`)];
}
