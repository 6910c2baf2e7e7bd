/**
 * Reads request bodies, a bounded number of bytes at a time. A small body never waits. A larger one waits for a place,
 * unread, so that TCP holds its sender back, and then for its turn to be parsed and stored.
 */
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { AtnError } from "../core/errors.ts";
import { checkSize } from "../core/message-size.ts";
import { abortable } from "../system/abortable.ts";
import type { Exchange } from "./options.ts";

const SMALL_BYTES = 64 * 1024;
const MEDIUM_BYTES = 1024 * 1024;
const MEDIUM_AT_ONCE = 64;
/** Each may hold a small body's bytes. Past this the oldest gives way, so that idle senders cannot keep new ones out. */
const MOST_UNFINISHED = 1024;
/** While others wait for its place, a sender must send this much in each period. */
const PACE = { bytes: 256 * 1024, ms: 5000 };
/** A call that waits for a result has been stored long before it is answered. */
const LONGEST_TURN_MS = 1000;

/** The body keeps its place until the request has been answered. */
export type ReadBody = (c: Exchange) => Promise<Buffer>;

export interface Bodies {
  /** For a sender that has shown a token or a secret. */
  trusted: ReadBody;
  /** For one whose signature can be checked only afterwards. It may be anybody, so it has lines of its own. */
  unproven: ReadBody;
}

export function createBodies(): Bodies {
  const turns = pLimit(1);
  return { trusted: createReader(turns), unproven: createReader(turns) };
}

export function checkDeclaredSize({ env: { incoming } }: Exchange): void {
  checkSize("A request", Number(incoming.headers["content-length"] ?? 0));
}

function createReader(turns: LimitFunction): ReadBody {
  const medium = pLimit(MEDIUM_AT_ONCE);
  const large = pLimit(1);
  const unfinished = new Set<AbortController>();

  /** Hono's `bodyLimit` works only where its adapter has replaced the global `Request`. */
  async function receive(incoming: IncomingMessage, answered: Promise<void>, cut: AbortController): Promise<Buffer> {
    const line = Number(incoming.headers["content-length"]) <= MEDIUM_BYTES ? medium : large;
    const chunks: Buffer[] = [];
    let size = 0;
    let stopPacing: (() => void) | undefined;
    try {
      for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
        size += chunk.length;
        checkSize("A request", size);
        chunks.push(chunk);
        if (size > SMALL_BYTES && !stopPacing) {
          await abortable(
            hold(line, () => answered),
            cut.signal,
          );
          stopPacing = pace(line, () => size, cut);
        }
        cut.signal.throwIfAborted();
      }
      return Buffer.concat(chunks);
    } finally {
      stopPacing?.();
    }
  }

  return async (c) => {
    const { incoming, outgoing } = c.env;
    checkDeclaredSize(c);
    const answered = new Promise<void>((resolve) => (outgoing.closed ? resolve() : outgoing.once("close", resolve)));
    const cut = new AbortController();
    const [oldest] = unfinished;
    if (oldest && unfinished.size >= MOST_UNFINISHED) {
      unfinished.delete(oldest);
      oldest.abort(new AtnError("unavailable", "Too many requests are being sent at once. Send this one again."));
    }
    unfinished.add(cut);
    let body: Buffer;
    try {
      body = await abortable(receive(incoming, answered, cut), cut.signal);
    } finally {
      unfinished.delete(cut);
    }
    if (body.length > SMALL_BYTES) await hold(turns, () => takeTurn(answered));
    return body;
  };
}

/** Resolves once there is a place in the line, and keeps that place until `during` has resolved. */
function hold(line: LimitFunction, during: () => Promise<unknown>): Promise<void> {
  return new Promise((admit) => {
    void line(() => {
      admit();
      return during();
    });
  });
}

/** Parsing and storing hold the thread, and its agent takes as long again to read it. Other work gets the rest. */
async function takeTurn(answered: Promise<void>): Promise<void> {
  const began = performance.now();
  await Promise.race([answered, sleep(LONGEST_TURN_MS, undefined, { ref: false })]);
  await sleep(2 * (performance.now() - began), undefined, { ref: false });
}

/** Cuts off a sender that keeps others waiting by being slow. Returns the function that stops it. */
function pace(line: LimitFunction, received: () => number, cut: AbortController): () => void {
  let before = received();
  const timer = setInterval(() => {
    if (line.pendingCount > 0 && received() - before < PACE.bytes) {
      cut.abort(new AtnError("unavailable", "The body came too slowly while others waited. Send it again."));
    }
    before = received();
  }, PACE.ms).unref();
  const stop = () => clearInterval(timer);
  cut.signal.addEventListener("abort", stop);
  return stop;
}
