/** The owner's messages, from the box until ATN has them. They are kept outside the view, so they outlast it. */
import { create } from "zustand";
import { messageOf } from "../api/http.ts";
import { newKey } from "../api/idempotency.ts";
import { call } from "../api/session.ts";
import { keep, kept } from "./kept.ts";

export interface Attached {
  name: string;
  media_type: string;
  /** In base64. */
  data: string;
}

export interface Outgoing {
  /** However often it is sent under this key, ATN stores it once. */
  key: string;
  text: string;
  files: Attached[];
  conversation: string | undefined;
}

export const keysOf = (agent: string) => ({
  text: `text ${agent}`,
  files: `files ${agent}`,
  outbox: `outbox ${agent}`,
  /** The message that went back into the box, which ATN may have after all. */
  returned: `returned ${agent}`,
});

/** `keys` are of the messages on their way. `problems` says, by agent, why the last one failed. */
export const useSending = create<{ keys: string[]; problems: Record<string, string | undefined> }>(() => ({
  keys: [],
  problems: {},
}));

/** An agent's messages go one at a time, so that they arrive in order. */
const queues = new Map<string, Promise<void>>();

const outboxOf = (agent: string) => kept<Outgoing[]>(keysOf(agent).outbox) ?? [];

export function report(agent: string, problem: string | undefined): void {
  useSending.setState(({ problems }) => ({ problems: { ...problems, [agent]: problem } }));
}

export function discard(agent: string, { key }: Outgoing): void {
  const rest = outboxOf(agent).filter((each) => each.key !== key);
  keep(keysOf(agent).outbox, rest.length ? rest : undefined);
}

/** Empties the box, and gives what it held. */
function takeFromBox(agent: string, conversation?: string): Outgoing | undefined {
  const keys = keysOf(agent);
  const text =
    kept<string>(keys.text)
      ?.trimEnd()
      .replace(/^\s*\n/, "") ?? "";
  const files = kept<Attached[]>(keys.files) ?? [];
  if (!text && !files.length) return undefined;
  const earlier = [kept<Outgoing>(keys.returned), ...outboxOf(agent)].find(
    (each) =>
      each?.text === text &&
      JSON.stringify(each.files) === JSON.stringify(files) &&
      // An attempt that named no conversation may be what began the one on show.
      (!each.conversation || !conversation || each.conversation === conversation),
  );
  for (const key of [keys.text, keys.files, keys.returned]) keep(key, undefined);
  const message = earlier ?? { key: newKey(), text, files, conversation };
  if (!outboxOf(agent).some(({ key }) => key === message.key)) keep(keys.outbox, [...outboxOf(agent), message]);
  return message;
}

/** Makes room in the box. What it held waits above it, unsent. */
export function setAside(agent: string): void {
  takeFromBox(agent);
}

export function putInBox(agent: string, message: Outgoing): void {
  const keys = keysOf(agent);
  setAside(agent);
  discard(agent, message);
  keep(keys.text, message.text);
  keep(keys.files, message.files.length ? message.files : undefined);
  keep(keys.returned, message);
}

async function deliver(agent: string, message: Outgoing): Promise<void> {
  const { key, text, files, conversation } = message;
  try {
    const attachments = files.length ? files : undefined;
    await call("send_message", { agent_id: agent, content: text, conversation, attachments }, key);
    discard(agent, message);
  } catch (error) {
    report(agent, messageOf(error));
    const isBoxEmpty = !kept(keysOf(agent).text) && !kept(keysOf(agent).files);
    if (isBoxEmpty && outboxOf(agent).some((each) => each.key === key)) putInBox(agent, message);
  }
  useSending.setState(({ keys }) => ({ keys: keys.filter((each) => each !== key) }));
}

export function send(agent: string, message: Outgoing): void {
  if (useSending.getState().keys.includes(message.key)) return;
  useSending.setState(({ keys }) => ({ keys: [...keys, message.key] }));
  report(agent, undefined);
  const before = queues.get(agent) ?? Promise.resolve();
  queues.set(
    agent,
    before.then(() => deliver(agent, message)),
  );
}

export function sendBox(agent: string, conversation: string | undefined): void {
  const message = takeFromBox(agent, conversation);
  if (message) send(agent, message);
}

/** Takes in what another window had kept. Its text gets the box, and none that was typed here is lost. */
export function takeOver(theirs: Record<string, unknown>): void {
  for (const agent of new Set(Object.keys(theirs).flatMap((key) => key.split(" ").slice(-1)))) {
    const { text, files } = keysOf(agent);
    if (theirs[text] || theirs[files]) setAside(agent);
  }
  for (const [key, value] of Object.entries(theirs)) {
    keep(key, key.startsWith("outbox ") ? [...(kept<Outgoing[]>(key) ?? []), ...(value as Outgoing[])] : value);
  }
}
