/** A message that is stored now, and posted when it is due. Meanwhile it holds nothing open. */
import { OWNER, resolve } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { checkSize } from "../core/message-size.ts";
import { guestFolder } from "../core/places.ts";
import type { Reminder, Timer } from "../core/records.ts";
import { glimpse } from "../core/text.ts";
import { localTime } from "../core/times.ts";
import * as agents from "../store/agents.ts";
import * as conversations from "../store/conversations.ts";
import * as executions from "../store/executions.ts";
import * as reminders from "../store/reminders.ts";
import type { Tx } from "../store/store.ts";
import { hold } from "../store/trees.ts";
import { begin } from "./conversations.ts";
import { type Draft, post } from "./post.ts";

const MOST_PER_SENDER = 1000;
const LATE_MS = 2000;

export async function setReminder(tx: Tx, draft: Draft, due: number, is_fixed: boolean): Promise<number> {
  const { agent_id, source, type, priority, provenance } = draft;
  const { source_execution = null, content = "", data = null, attachments = [], conversation = null } = draft;
  if (agent_id !== OWNER) await hold(tx, (await agents.get(tx, agent_id)).id);
  checkSize("A message", Buffer.byteLength(content) + Buffer.byteLength(JSON.stringify(data)));
  if ((await reminders.countFrom(tx, source)) >= MOST_PER_SENDER)
    throw new AtnError("refused", "You have 1,000 reminders waiting, which is the most. Cancel some first.");
  const { mask } = tx.settings.secrets;
  const files = attachments.map(({ name, text, ...rest }) => ({ ...rest, ...mask({ name, text }) }));
  const message = { source_execution, type, priority, ...mask({ content, data }), attachments: files, provenance };
  const preview = glimpse(message.content);
  return reminders.add(tx, { agent_id, source, conversation, preview, is_fixed, created_at: tx.now, message }, due);
}

export async function postReminder(tx: Tx, timer: Timer): Promise<void> {
  const reminder = await reminders.ofTimer(tx, timer);
  if (!reminder) return;
  const { id, agent_id, source, message } = reminder;
  await reminders.erase(tx, id);
  const reader = agent_id === OWNER ? undefined : await agents.get(tx, agent_id);
  const { steps, prompt } = reader ? resolve(reader.id, reader.spec, reader.files) : {};
  // A trigger with no text stands for its agent's prompt, whose words are not the sender's.
  const standing = !message.content && message.type === "trigger" ? prompt : undefined;
  const content = [standing ?? message.content, noteOn(reminder, timer, tx.now, Boolean(steps))]
    .filter(Boolean)
    .join("\n\n");
  // Whatever it was sent as, it must wake its reader.
  const waking = {
    type: message.type === "info" ? "work" : message.type,
    priority: message.priority === "urgent" ? "urgent" : "high",
  } as const;
  const conversation = await conversationOf(tx, reminder);
  // What the owner allowed for a run ends with it, so after that a reminder begins a run of its own.
  const { run_id, ...carried } = message.provenance;
  const isSameRun = run_id !== undefined && Boolean(await executions.findOpen(tx, run_id));
  const provenance = { ...carried, ...(isSameRun && { run_id }), ...(standing && { typed: 0 }), reminded: true };
  await post(tx, { ...message, ...waking, agent_id, source, content, conversation, provenance }, { wasAccepted: true });
}

/** A script takes a message as its input, so a pipeline's is left as it was sent unless it is late. */
function noteOn({ created_at }: Reminder, { due }: Timer, now: number, isForPipeline: boolean): string {
  const late = now - due > LATE_MS ? ` It was due at ${localTime(due)}, and comes late.` : "";
  return isForPipeline && !late ? "" : `[A reminder, set at ${localTime(created_at)}.${late}]`;
}

/** If its own has expired, it gets a new one, since a guest's or a webhook's words belong in no other. */
async function conversationOf(tx: Tx, { agent_id, conversation, message }: Reminder): Promise<string | null> {
  if (!conversation || (await conversations.find(tx, conversation))) return conversation;
  const { guest = null } = message.provenance;
  const cwd = guest === null ? null : guestFolder(agent_id, guest);
  return (await begin(tx, agent_id, { is_fresh: true, guest, cwd })).id;
}

export async function cancelReminder(tx: Tx, { id, agent_id, source }: Pick<Reminder, "id" | "agent_id" | "source">) {
  await hold(tx, ...[agent_id, source].filter((each) => each !== OWNER));
  await reminders.erase(tx, id);
}

/** Those that are for, or from, an agent or any beneath it. */
export async function cancelRemindersBeneath(tx: Tx, top: string): Promise<void> {
  const isBeneath = async (id: string) => id === top || Boolean((await agents.find(tx, id))?.ancestors.includes(top));
  for (const reminder of await reminders.pending(tx)) {
    if ((await isBeneath(reminder.agent_id)) || (await isBeneath(reminder.source))) await cancelReminder(tx, reminder);
  }
}
