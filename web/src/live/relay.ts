/** Reads the event stream for any number of windows, and keeps it open. */
import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Keys } from "../../../src/core/sign-in.ts";
import { request, send } from "../api/http.ts";
import type { AtnEvent } from "../api/types.ts";
import { applyTo, type Drafts } from "./drafts.ts";

/** A `stalled` stream is open and silent. If it goes on, nothing has been missed. */
export type Link = "connecting" | "live" | "stalled" | "lost";

export type News =
  /** `epoch` differs for each connection. Whatever happened between two of them must be read from the API. */
  { type: "link"; link: Link; epoch: number; drafts: Drafts } | { type: "events"; events: AtnEvent[] };

const BATCH_MS = 40;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 3000;
/** The server sends a comment every 3 seconds, so this much silence is a daemon that hangs. */
const STALL_MS = 6000;
/** And this much is a dead connection. */
const SILENCE_MS = 45_000;

/** What passes between the worker and the windows. The worker has no token, and asks them for keys. */
export type Word = News | { type: "hello" } | { type: "ask" } | { type: "keys"; keys: Keys };

/** A page of another build has another worker, and must not hear both. */
export function channelOf(workerUrl: string): BroadcastChannel {
  return new BroadcastChannel(`atn.events ${workerUrl}`);
}

/** `prove` has the listener prove itself. Returns the function that tells a newcomer how things stand. */
export function relay(prove: () => Promise<Keys>, tell: (news: News) => void): () => void {
  const drafts: Drafts = new Map();
  let link: Link = "connecting";
  let epoch = 0;
  let stall: ReturnType<typeof setTimeout> | undefined;
  let batch: AtnEvent[] = [];

  function flush(): void {
    if (batch.length) tell({ type: "events", events: batch });
    batch = [];
  }

  function report(): void {
    flush();
    tell({ type: "link", link, epoch, drafts: new Map(drafts) });
  }

  function become(next: Link): void {
    link = next;
    if (next === "live") epoch = Date.now();
    drafts.clear();
    report();
  }

  function noteLife(): void {
    clearTimeout(stall);
    stall = setTimeout(() => shift("live", "stalled"), STALL_MS);
    shift("stalled", "live");
  }

  function shift(from: Link, to: Link): void {
    if (link !== from) return;
    link = to;
    report();
  }

  async function listen(): Promise<void> {
    const keys = await prove();
    const { last_event_id } = await request(keys, "get_status", {});
    const stop = new AbortController();
    let watchdog = setTimeout(() => stop.abort(), SILENCE_MS);
    const watch = new TransformStream<string, string>({
      transform(chunk, controller) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => stop.abort(), SILENCE_MS);
        noteLife();
        controller.enqueue(chunk);
      },
    });
    const headers = { "last-event-id": String(last_event_id) };
    const { body } = await send(keys, "/events", { headers, signal: stop.signal });
    become("live");
    noteLife();
    const take = new WritableStream<{ data: string }>({
      write({ data }) {
        const event: AtnEvent = JSON.parse(data);
        if (!event.agent_id) return;
        applyTo(drafts, event);
        if (batch.push(event) === 1) setTimeout(flush, BATCH_MS);
      },
    });
    const text = body?.pipeThrough(new TextDecoderStream()).pipeThrough(watch);
    await text?.pipeThrough(new EventSourceParserStream()).pipeTo(take);
  }

  async function keepListening(): Promise<never> {
    for (let delay = FIRST_RETRY_MS; ; ) {
      await listen().catch(() => {});
      delay = link === "live" ? FIRST_RETRY_MS : Math.min(delay * 2, LAST_RETRY_MS);
      become("lost");
      await new Promise((resolve) => setTimeout(resolve, delay));
    }
  }

  void keepListening();
  return report;
}
