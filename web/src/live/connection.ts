/** A window's end of the event stream. Events only say what to read again, so none can leave a gap or count twice. */
import { create } from "zustand";
import { distrust, prove } from "../api/session.ts";
import type { AtnEvent } from "../api/types.ts";
import { applyTo, type Draft, type Drafts } from "./drafts.ts";
import { channelOf, type Link, type News, relay, type Word } from "./relay.ts";
import workerUrl from "./worker.ts?sharedworker&url";

export interface Listener {
  /** `finished` is the draft that this event turned into a stored reply. */
  event(event: AtnEvent, finished: Draft | undefined): void;
  /** Anything may have changed. */
  resync(): void;
}

interface Connection {
  link: Link;
  epoch: number;
  /** Goes up each time that the link becomes live. */
  returns: number;
  drafts: Drafts;
}

export const useConnection = create<Connection>(() => ({
  link: "connecting",
  epoch: 0,
  returns: 0,
  drafts: new Map(),
}));

const listeners = new Set<Listener>();

export function listen(listener: Listener): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** For a change that makes no event. */
export function resync(): void {
  for (const listener of listeners) listener.resync();
}

function hear(news: News): void {
  const before = useConnection.getState();
  if (news.type === "link") {
    const { link, epoch, drafts } = news;
    if (link === "lost") distrust();
    const returns = before.returns + Number(link === "live" && before.link !== "live");
    useConnection.setState({ link, epoch, returns, drafts });
    if (epoch !== before.epoch) resync();
    return;
  }
  const drafts = new Map(before.drafts);
  for (const event of news.events) {
    const finished = applyTo(drafts, event);
    if (event.id !== null) for (const listener of listeners) listener.event(event, finished);
  }
  useConnection.setState({ drafts });
}

export function connect(): void {
  // Some phones have no shared workers, and no pop-outs either.
  if (!("SharedWorker" in globalThis)) return void relay(prove, hear);
  const channel = channelOf(workerUrl);
  const say = (word: Word) => channel.postMessage(word);
  channel.onmessage = ({ data }: MessageEvent<Word>) => {
    if (data.type === "link" || data.type === "events") hear(data);
    if (data.type !== "ask") return;
    prove().then(
      (keys) => say({ type: "keys", keys }),
      () => useConnection.setState(({ link }) => ({ link: link === "connecting" ? "lost" : link })),
    );
  };
  // Asked on the channel itself, the worker cannot answer before this window is listening.
  say({ type: "hello" });
  new SharedWorker(workerUrl);
}
