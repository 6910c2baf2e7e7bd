/** Requests to providers. It follows no redirect, so a key stays put. */
import { Readable } from "node:stream";
import type { Environment } from "../core/config.ts";
import { proxiesIn } from "../core/proxies.ts";
import { type Answer, direct, type Outgoing, type Transport } from "./direct.ts";
import { type Listener, MOST_REPLY_CHARS, ProviderError, tooLarge } from "./model.ts";

export interface Http {
  /** The caller reads the answer's body at once, to its end or until it destroys it. */
  send(url: string, request: Omit<Outgoing, "onConnected">): Promise<Answer>;
  close(): Promise<void>;
}

/** The SDKs pass nothing of a call on to `fetch` but its signal, so its listener is found by that. */
const listeners = new WeakMap<AbortSignal, Listener>();

/** Tells the listener of each request that is made with its signal: when it is sent, and whenever bytes come back. */
export function report(listener: Listener): void {
  listeners.set(listener.signal, listener);
}

export function createHttp(env: Environment): Http {
  const proxies = proxiesIn(env);
  const transport: Promise<Transport> = proxies
    ? import("./proxied.ts").then(({ proxied }) => proxied(proxies))
    : Promise.resolve(direct());
  return {
    async send(url, request) {
      const listener = request.signal && listeners.get(request.signal);
      listener?.onSent?.(false);
      const answer = await (await transport).send(url, { ...request, onConnected: () => listener?.onSent?.(true) });
      if (answer.status < 300 && String(answer.headers["content-type"]).startsWith("text/html")) {
        answer.body.resume();
        throw new ProviderError("refused", `${new URL(url).origin} answered with a web page; check its base_url`);
      }
      let lineBytes = 0;
      // Paused, it shows each chunk here only as the caller reads it.
      answer.body.pause().on("data", (chunk: Buffer) => {
        // A comment that keeps the connection alive is a sign of life, though no wire passes it on.
        listener?.onProgress();
        // A wire holds a whole event, or a whole error, before it shows any of it.
        lineBytes = answer.status < 300 && chunk.includes("\n") ? 0 : lineBytes + chunk.length;
        if (lineBytes > 2 * MOST_REPLY_CHARS) answer.body.destroy(tooLarge());
      });
      return answer;
    },
    close: async () => (await transport).close(),
  };
}

/** As much of `fetch` as the SDKs use, at a fraction of its cost. */
export function fetchOver({ send }: Http): typeof fetch {
  return async (url, { method = "GET", headers, body, signal } = {}) => {
    const answer = await send(String(url), {
      method,
      headers: headers as Record<string, string>,
      body: body as string | undefined,
      signal: signal ?? undefined,
    });
    const init = { status: answer.status, headers: answer.headers as Record<string, string> };
    return new Response(Readable.toWeb(answer.body) as ReadableStream, init);
  };
}
