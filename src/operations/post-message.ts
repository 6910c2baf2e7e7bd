import { z } from "zod";
import { MessageType, OWNER, Priority } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { type Marks, SOURCES } from "../core/records.ts";
import type { Secrets } from "../core/secrets.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import { LARGE_BYTES } from "../store/large.ts";
import { encode } from "../store/messages.ts";
import type { Tx } from "../store/store.ts";
import { keepReadOnly, keepToGuest } from "../supervisor/guests.ts";
import { type Draft, from, post } from "../supervisor/post.ts";
import type { Receipt, Routing } from "../supervisor/route.ts";
import { giveWay } from "../system/give-way.ts";
import { readAttachments } from "./attachments.ts";
import { AgentId, type Caller, defineOperation, Runaway } from "./operation.ts";
import { isLater, remind, When } from "./reminders.ts";

const NOTES: Record<Receipt["delivery"], string> = {
  started: "It starts work on this.",
  joined: "It is at work, and reads this before its next step.",
  waits: "It is idle, and reads this when it next runs. A trigger or a high priority would wake it.",
  kept: "It is switched off. The message is kept for when it is activated; do not wait for an answer.",
};

export function senderOf(
  { execution, cwd, guest }: Caller,
  hops = 1,
): Pick<Draft, "source" | "source_execution" | "provenance"> {
  if (execution) return from(execution, hops);
  if (guest !== undefined) return { source: SOURCES.guest, provenance: { origin: "guest", hops: 0, cwd, guest } };
  return { source: OWNER, provenance: { origin: "owner", hops: 0, cwd } };
}

export const Piped = z
  .string()
  .optional()
  .describe(
    "Text to add that the owner did not write, such as a file's content. Hosts that it names still need approval",
  );

export const Plan = z.boolean().optional().describe("Keep all the work that this starts read-only, and ask for a plan");

/** The owner's words, and then what was piped in. */
export function withPiped(typed = "", piped?: string): { content: string; marks: Marks } {
  return { content: [typed, piped].filter(Boolean).join("\n\n"), marks: { typed: piped ? typed.length : undefined } };
}

/** Reads the files of the owner's message, and encodes the rest of it. */
export async function readMessage(
  typed: string | undefined,
  input: Parameters<typeof readAttachments>[0] & { piped?: string | undefined; data?: unknown },
  secrets: Secrets,
): Promise<Pick<Caller, "attachments" | "encoded">> {
  const { content } = withPiped(typed, input.piped);
  const attachments = await readAttachments(input);
  const encoded = encode(secrets.mask({ content, data: input.data }));
  if (encoded.bytes > LARGE_BYTES) await giveWay();
  return { attachments, encoded };
}

type Outgoing = Pick<Draft, "agent_id" | "type" | "priority" | "content" | "data" | "conversation">;

export function send(tx: Tx, caller: Caller, message: Outgoing, routing?: Routing): Promise<Receipt> {
  return post(tx, { ...draftOf(tx, caller, message), encoded: caller.encoded }, routing);
}

/** A message from the caller, within the limit on hops. */
export function draftOf(tx: Tx, caller: Caller, message: Outgoing): Draft {
  const sender = senderOf(caller);
  const { hops } = tx.settings.config.limits;
  if (sender.provenance.hops > hops && message.agent_id !== OWNER) {
    const chain = `Agents have sent each other ${hops} messages in a row, which is the limit (limits.hops)`;
    throw new Runaway(`${chain}. No more can be sent to ${message.agent_id} until the owner or a timer steps in.`);
  }
  const { marks, attachments = [] } = caller;
  if (caller.isPlanning) sender.provenance.read_only = true;
  return { ...message, attachments, ...sender, provenance: { ...sender.provenance, ...marks } };
}

async function inReach(
  tx: Tx,
  { id, execution }: Caller,
  { target, ...when }: { target: string } & When,
): Promise<void> {
  // A reminder to itself comes back to the same conversation.
  if (!execution || (target === id && isLater(when) && !execution.definition.steps)) return;
  if (!execution.lineage.some(({ agent_id }) => agent_id === target)) await keepToGuest(tx, execution, target);
  if (target === OWNER) return;
  if (![execution, ...execution.lineage].some(({ agent_id }) => agent_id === target))
    await keepReadOnly(tx, execution, target);
  const topOf = async (agentId: string) => (await agents.get(tx, agentId)).ancestors[0] ?? agentId;
  if ((await topOf(target)) === (await topOf(id))) return;
  const why = execution.provenance.untrusted
    ? "work that has read a webhook's data or forwarded text"
    : execution.authors.length > 0 && "an agent that another agent wrote";
  if (why) throw new AtnError("refused", `${target} is in another tree, which ${why} cannot reach.`);
}

export const postMessage = defineOperation({
  description:
    "Send a message to an agent or yourself, or to the owner as `user`. A running agent reads it before its next step, and " +
    "a child that has finished takes it as a follow-up. Your final answer goes to your parent without this.",
  input: z.strictObject({
    target: AgentId,
    content: z.string(),
    priority: Priority.default("normal").describe("high or urgent wakes an idle agent"),
    message_type: MessageType.default("work").describe("info asks for no action"),
    data: z.unknown().optional(),
    ...When,
  }),
  route: "POST /messages",
  access: "write",
  allowed: inReach,
  async run(tx, caller, { target, content, priority, message_type, data, ...when }) {
    const conversation = target === caller.id || isLater(when) ? await conversationIn(tx, caller, target) : null;
    const message = { agent_id: target, type: message_type, priority, content, data, conversation };
    if (isLater(when)) return { message_id: null, ...(await remind(tx, draftOf(tx, caller, message), when)) };
    const { message_id, delivery } = await send(tx, caller, message);
    return { message_id, delivery, note: target === OWNER ? "It is in the owner's inbox." : NOTES[delivery] };
  },
});

/** The conversation in which the caller works, or in which the target has it work. */
async function conversationIn(tx: Tx, { execution }: Caller, target: string): Promise<string | null> {
  const link = execution && [...execution.lineage, execution].findLast(({ agent_id }) => agent_id === target);
  const found = link && (await executions.find(tx, link.id));
  return found && !found.definition.steps ? found.conversation : null;
}
