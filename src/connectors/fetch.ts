import type { FetchLike } from "@modelcontextprotocol/client";
import { EnvHttpProxyAgent, fetch, getGlobalDispatcher, type RequestInit } from "undici";
import type { Environment } from "../core/config.ts";
import { proxiesIn } from "../core/proxies.ts";
import { MAX_MESSAGE_BYTES, TOO_LARGE } from "./link.ts";

/** A fetch whose body, or any one event of whose stream, fails once it is too large to hold. */
export function boundedFetch(env: Environment, onTooLarge?: () => void): FetchLike {
  const proxies = proxiesIn(env);
  const agent = proxies ? new EnvHttpProxyAgent(proxies) : getGlobalDispatcher();
  // The entry's `timeout` says how long a server may be silent; by default undici gives up after five minutes.
  const dispatcher = agent.compose(
    (dispatch) => (request, handler) => dispatch({ ...request, headersTimeout: 0, bodyTimeout: 0 }, handler),
  );
  return async (url, init) => {
    const response = await fetch(url, { ...(init as RequestInit), dispatcher });
    const { status, statusText, headers, body } = response;
    const isStream = response.ok && /^text\/event-stream/i.test(headers.get("content-type") ?? "");
    let size = 0;
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, output) {
        const endsAnEvent = isStream && /\n\r?\n/.test(Buffer.from(chunk).toString("latin1"));
        size = endsAnEvent ? 0 : size + chunk.length;
        if (size <= MAX_MESSAGE_BYTES) return output.enqueue(chunk);
        onTooLarge?.();
        output.error(new Error(`it ${TOO_LARGE}`));
      },
    });
    return new Response(body?.pipeThrough(counter), { status, statusText, headers: [...headers] });
  };
}
