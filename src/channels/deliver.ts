/** What an owner's message in a chat does: it is a command, the answer to a question, or a message for the agent. */
import type { Chat } from "../core/channels.ts";
import { OWNER } from "../core/definition.ts";
import { isOff } from "../core/lifecycle.ts";
import { chosen, questionIn } from "../core/questions.ts";
import type { Attachment } from "../core/records.ts";
import { takeUp } from "../operations/conversations.ts";
import { answerQuestion } from "../operations/inbox.ts";
import { perform } from "../operations/operation.ts";
import * as agents from "../store/agents.ts";
import * as approvals from "../store/approvals.ts";
import * as conversations from "../store/conversations.ts";
import * as outbox from "../store/outbox.ts";
import type { Tx } from "../store/store.ts";
import { say } from "../supervisor/outbox.ts";
import { post } from "../supervisor/post.ts";
import { commandIn } from "./commands.ts";
import { isTrustedQuote } from "./quotes.ts";
import type { IncomingMessage } from "./service.ts";

export interface Files {
  attachments: Attachment[];
  /** Why the others could not be attached. */
  problems: string[];
}

export async function deliver(tx: Tx, chat: Chat, message: IncomingMessage, files: Files): Promise<void> {
  const { text, foreign } = message;
  const { attachments, problems } = files;
  const isForwarded = foreign?.how === "forwarded";
  const isTyped = !isForwarded && !message.files.length;
  const command = isTyped ? commandIn(text) : undefined;
  if (isTyped && !command && text.trim() && (await answers(tx, chat, message))) return;

  if (problems.length) await say(tx, chat, problems.join("\n"));
  if (!text.trim() && !attachments.length && !(isForwarded && foreign.text.trim())) {
    return problems.length ? undefined : say(tx, chat, "ATN reads text, photos, PDFs and text files.");
  }

  const { channels, defaults } = tx.settings.config;
  const entry = channels[chat.channel];
  const agent = await agents.get(tx, (entry?.type !== "ntfy" && entry?.agent) || defaults.agent);
  const name = [chat.channel, chat.id, chat.thread].filter(Boolean).join(":");
  const conversation = agent.spec.steps ? undefined : await takeUp(tx, agent, { conversation: name });
  // A slash command is no message, and must not erase how far the chat has been read.
  if (conversation) await conversations.update(tx, conversation.id, { chat: { ...conversation.chat, ...chat } });
  if (command) {
    const answer = await command(tx, agent, conversation && { ...conversation, chat });
    return answer ? say(tx, chat, answer) : undefined;
  }

  const draft = { agent_id: agent.id, source: OWNER, conversation: conversation?.id ?? null } as const;
  const work = { ...draft, type: "work", priority: "high" } as const;
  const provenance = { origin: "owner", hops: 0 } as const;
  const notes = problems.map((problem) => `\n[${problem}]`).join("");
  if (foreign && (isForwarded || foreign.text.trim())) {
    const isTrusted = await isTrustedQuote(tx, chat.channel, message);
    await post(tx, {
      ...(isForwarded ? { ...work, attachments } : { ...work, type: "info", quiet: true }),
      content: isForwarded
        ? `[The owner forwarded this, and did not write it.]\n${foreign.text}${notes}`
        : `[The owner's next message is a reply to this.]\n${foreign.text}`,
      provenance: { ...provenance, ...(!isTrusted && { untrusted: "pasted" }), typed: 0 },
    });
  }
  if (text.trim() || !isForwarded) {
    const own = isForwarded ? { content: text } : { content: text + notes, attachments };
    await post(tx, { ...work, ...own, provenance: { ...provenance, typed: notes ? text.length : undefined } });
  }
  if (isOff(agent))
    await say(tx, chat, `${agent.id} is switched off. Your message is kept until \`atn activate ${agent.id}\`.`);
}

/** Answers the question that a message replies to, or else the only one that this chat's own work is waiting on. */
async function answers(tx: Tx, chat: Chat, { text, replyTo, foreign }: IncomingMessage): Promise<boolean> {
  const open = [];
  for (const row of await outbox.waiting(tx, chat.channel)) {
    const approval = await approvals.find(tx, row.approval_id ?? 0);
    const question = approval && questionIn(approval);
    if (question) open.push({ ...row, question });
  }
  const own = open.filter(
    ({ body, chat: { id, thread } }) =>
      body.kind === "request" && body.isOwn && id === chat.id && thread === chat.thread,
  );
  const repliedTo = open.find(({ refs }) => replyTo && refs.includes(replyTo));
  // A reply may be to a copy of the question that a crash left unrecorded.
  const meant = repliedTo ?? (own.length === 1 && isAbout(foreign?.text, own[0]?.approval_id) ? own[0] : undefined);
  if (!meant) return false;
  const input = { approval_id: meant.approval_id, text: chosen(meant.question, text) };
  await perform(tx, answerQuestion, { id: OWNER }, input);
  return true;
}

function isAbout(quoted: string | undefined, id: number | null | undefined): boolean {
  return !quoted || quoted.includes(`Question ${id} `);
}
