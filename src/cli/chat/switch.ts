/** The commands that take a chat to another conversation. */
import { OWNER } from "../../core/definition.ts";
import { AtnError } from "../../core/errors.ts";
import { glimpse } from "../../core/text.ts";
import type { ResultOf } from "../../runtime/client.ts";
import { pages } from "../pages.ts";
import { fromNow, shortPath } from "../terminal/format.ts";
import type { Text } from "../terminal/text.ts";
import type { Chat, Window } from "./slash.ts";

type Entry = ResultOf<"get_transcript">[number];

const MOST_LISTED = 200;

function windowOf({ window }: Chat, otherwise: string): Window {
  if (!window) throw new AtnError("invalid", `A list to choose from needs a terminal. ${otherwise}`);
  return window;
}

async function switchTo({ conversation, window }: Chat, id: string): Promise<void> {
  conversation.switchTo(id);
  await window?.reopen();
}

export async function fork(chat: Chat, name: string): Promise<Text[]> {
  const source = await chat.conversation.id();
  const { conversation } = await chat.client.call("fork_conversation", {
    conversation: source,
    name: name || undefined,
  });
  await switchTo(chat, conversation);
  return [`Forked as ${conversation}. /resume ${source} goes back.`];
}

export async function resume(chat: Chat, given: string): Promise<Text[]> {
  const wanted = given || (await chooseConversation(chat));
  if (!wanted) return [];
  const { conversation } = await chat.client.call("get_conversation", {
    agent_id: chat.conversation.agent,
    conversation: wanted,
  });
  if (!conversation) return [];
  await switchTo(chat, conversation.id);
  return [`Now in ${conversation.id}, which works in ${shortPath(conversation.workspace)}.`];
}

async function chooseConversation(chat: Chat): Promise<string | undefined> {
  const window = windowOf(chat, "Give /resume an id from `atn conversations`.");
  const listed = await chat.client.call("list_conversations", {
    agent_id: chat.conversation.agent,
    limit: MOST_LISTED,
  });
  const current = (await chat.conversation.state()).conversation?.id;
  const isElsewhere = ({ workspace }: (typeof listed)[number]) => workspace !== chat.workspace();
  const options = listed
    .filter(({ id, title, guest }) => title && guest === null && id !== current)
    .sort((a, b) => Number(isElsewhere(a)) - Number(isElsewhere(b)))
    .map((each) => {
      const about = [
        each.name ?? each.id,
        fromNow(each.active_at),
        each.forked_from && "fork",
        isElsewhere(each) && shortPath(each.workspace),
      ];
      return { value: each.id, label: each.title, description: about.filter(Boolean).join(" · ") };
    });
  if (!options.length) throw new AtnError("refused", `${chat.conversation.agent} has no other conversation.`);
  return (await window.choose({ title: "Go on with a conversation", options: () => options })).value;
}

/** The owner's messages that began an execution, newest first. One that steered it has no point of its own to go back to. */
async function ownMessages({ client, conversation: { agent } }: Chat, conversation: string) {
  const found = new Map<string, { execution: string; text: string; at: string }>();
  const read = async (limit: number, oldest?: Entry) =>
    (await client.call("get_transcript", { agent_id: agent, conversation, limit, before: oldest?.id })).reverse();
  for await (const page of pages(read, { size: 200 })) {
    for (const entry of page) {
      if (entry.kind !== "message" || entry.message.source !== OWNER || entry.task !== "opening") continue;
      found.set(entry.execution_id, { execution: entry.execution_id, text: entry.message.content, at: entry.at });
    }
    if (found.size >= MOST_LISTED) break;
  }
  return [...found.values()];
}

export async function rewind(chat: Chat): Promise<Text[]> {
  const window = windowOf(chat, "Use `atn fork --before` and `atn undo`.");
  const source = await chat.conversation.id();
  const messages = await ownMessages(chat, source);
  if (!messages.length) throw new AtnError("refused", "You have sent no message in this conversation.");
  const options = messages.map(({ execution, text, at }) => ({
    value: execution,
    label: glimpse(text),
    description: fromNow(at),
  }));
  const { value } = await window.choose({ title: "Go back to before which message?", options: () => options });
  const message = messages.find(({ execution }) => execution === value);
  if (!message) return [];
  const { conversation } = await chat.client.call("fork_conversation", {
    conversation: source,
    before: message.execution,
  });
  await switchTo(chat, conversation);
  window.offer(message.text);
  return [`Went back, as ${conversation}. /resume ${source} has all that came after.`];
}
