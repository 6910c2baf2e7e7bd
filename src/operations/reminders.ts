import { z } from "zod";
import { OWNER } from "../core/definition.ts";
import { Duration, isDuration, toMs } from "../core/duration.ts";
import { AtnError } from "../core/errors.ts";
import { glimpse, iso } from "../core/text.ts";
import { localTime, timeIn } from "../core/times.ts";
import * as reminders from "../store/reminders.ts";
import type { Tx } from "../store/store.ts";
import type { Draft } from "../supervisor/post.ts";
import * as supervisor from "../supervisor/reminders.ts";
import { anyone, defineOperation, ownerOnly } from "./operation.ts";

/** The fields that make a message a reminder. */
export const When = {
  after: Duration.optional().describe("Deliver it this much later, such as 20m: a reminder"),
  at: z.string().optional().describe("Or at a time, such as 2030-01-31T09:00, in the owner's zone"),
};

export interface When {
  after?: Duration | undefined;
  at?: string | undefined;
}

export const isLater = ({ after, at }: When) => after !== undefined || Boolean(at);

function dueOf({ after, at }: When, now: number): number {
  if (after !== undefined && at) throw new AtnError("invalid", "Give either after or at, not both.");
  if (after !== undefined) return now + toMs(after);
  const due = timeIn(at ?? "", now);
  if (Number.isNaN(due)) {
    const examples = "09:00, 2030-01-31T09:00 or 2030-01-31T09:00+01:00";
    throw new AtnError("invalid", `at: "${glimpse(at ?? "", 60)}" is not a time such as ${examples}.`);
  }
  if (due <= now) throw new AtnError("invalid", `at: ${localTime(due)} has passed. It is now ${localTime(now)}.`);
  if (!isDuration(`${due - now}ms`)) throw new AtnError("invalid", `at: ${localTime(due)} is over ten years away.`);
  return due;
}

export async function remind(tx: Tx, draft: Draft, when: When) {
  const due = dueOf(when, tx.now);
  const reminder_id = await supervisor.setReminder(tx, draft, due, Boolean(when.at));
  const warning = (await tx.settings.hasDaemon())
    ? ""
    : " No daemon is running, and it must wait for one: it comes only while `atn serve` runs.";
  return { reminder_id, delivery: "later" as const, due: iso(due), note: `It is due at ${localTime(due)}.${warning}` };
}

export async function pendingReminders(tx: Tx, source?: string) {
  return (await reminders.pending(tx, source)).map(({ id, agent_id, source, conversation, preview, due }) => {
    return { id, target: agent_id, source, conversation, preview, due: iso(due) };
  });
}

export const listReminders = defineOperation({
  description: "List the messages that are to be delivered later, the soonest first.",
  input: z.strictObject({}),
  route: "GET /reminders",
  access: "read",
  allowed: ownerOnly,
  run: (tx) => pendingReminders(tx),
});

export const cancelReminder = defineOperation({
  description: "Cancel a reminder that you set. get_agent lists yours.",
  input: z.strictObject({ reminder_id: z.int().min(1) }),
  route: "DELETE /reminders/:reminder_id",
  access: "write",
  allowed: anyone,
  async run(tx, { id, execution }, { reminder_id }) {
    const reminder = await reminders.find(tx, reminder_id);
    const isOwn = reminder?.source === id && reminder.message.provenance.guest === execution?.provenance.guest;
    if (!reminder || !(id === OWNER || isOwn))
      throw new AtnError("missing", `You have no reminder ${reminder_id}. It may have come already.`);
    await supervisor.cancelReminder(tx, reminder);
    return { cancelled: reminder_id };
  },
});
