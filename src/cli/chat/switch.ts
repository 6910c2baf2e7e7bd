/** The commands that take a chat to another conversation. */
import { OWNER } from "../../core/definition.ts";
import { AtnError } from "../../core/errors.ts";
import { glimpse } from "../../core/text.ts";
import type { ResultOf } from "../../runtime/client.ts";
import { pages } from "../pages.ts";
import { count, fromNow, shortPath } from "../terminal/format.ts";
import { dim, type Text, yellow } from "../terminal/text.ts";
import { typedPart } from "./items.ts";
import type { Chat, Window } from "./slash.ts";
import { type Diff, undoRuns } from "./undo.ts";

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
    label: glimpse(typedPart(text)),
    description: fromNow(at),
  }));
  const { value } = await window.choose({ title: "Go back to before which message?", options: () => options });
  const message = messages.find(({ execution }) => execution === value);
  if (!message) return [];

  const { runs, gaps } = await changesOf(chat, messages.slice(0, messages.indexOf(message) + 1));
  const what = runs.length ? await chooseParts(window, runs) : "conversation";
  if (!what) return [];
  const said: Text[] = what === "conversation" && runs.length ? [] : gaps;
  let next: string | undefined;
  try {
    // The files come first, since that can be refused.
    if (what !== "conversation") await undoRuns(chat, runs, (...lines) => void said.push(...lines));
    if (what === "files") return [];
    next = (await chat.client.call("fork_conversation", { conversation: source, before: message.execution }))
      .conversation;
    await switchTo(chat, next);
  } finally {
    chat.cli.out.say(...said);
  }
  window.offer(typedPart(message.text));
  return [`Went back, as ${next}. /resume ${source} has all that came after.`];
}

/** The runs whose changes still stand, and why any has no record. */
async function changesOf({ client }: Chat, messages: { execution: string }[]) {
  const runs: Diff[] = [];
  const gaps: Text[] = [];
  for (const { execution } of messages) {
    const run = await client.call("get_diff", { execution_id: execution, patch: false }).catch((error) => {
      if (error.code !== "missing") throw error;
      if (!gaps.length) gaps.push(yellow(error.message));
    });
    if (run?.files.length && !run.undone) runs.push(run);
  }
  return { runs, gaps };
}

async function chooseParts(window: Window, runs: Diff[]): Promise<string | undefined> {
  const paths = [...new Set(runs.flatMap(({ files }) => files.map(({ path }) => path)))];
  const options = [
    { value: "both", label: "The conversation and the files" },
    { value: "conversation", label: "Only the conversation" },
    { value: "files", label: "Only the files" },
  ];
  const title = ["What goes back? ", dim(`${count(paths.length, "file")} changed since: ${glimpse(paths.join(", "))}`)];
  return (await window.choose({ title, options: () => options })).value;
}
