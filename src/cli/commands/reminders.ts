import type { Cli } from "../cli.ts";
import { wholeNumber } from "../input.ts";
import { reminderLine } from "../reminders.ts";

export default async function reminders({ open, out }: Cli, { cancel }: { cancel?: string }): Promise<void> {
  const session = await open();
  if (cancel !== undefined) {
    const result = await session.call("cancel_reminder", { reminder_id: wholeNumber("The id", cancel) });
    return out.print(result, [`Cancelled reminder ${cancel}.`]);
  }
  const all = await session.call("list_reminders", {});
  out.print(
    all,
    all.length ? all.map(reminderLine) : ["No reminder is set. `atn send AGENT TEXT --after 20m` sets one."],
  );
}
