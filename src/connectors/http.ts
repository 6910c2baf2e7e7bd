import { isJSONRPCNotification, isJSONRPCRequest, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { boundedFetch } from "./fetch.ts";
import { DISCONNECTED, type Link, type Setup, TOO_LARGE } from "./link.ts";
import { withLogin } from "./tokens.ts";

const FAREWELL_MS = 1000;
const CONNECTION_CLOSED = -32000;

/** Reaches a server over streamable HTTP. */
export function httpLink(setup: Setup, url: string): Link {
  let fault: string | undefined;
  const bounded = boundedFetch(setup.env, () => {
    fault = TOO_LARGE;
    void transport.close();
  });
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers: setup.entry.headers },
    fetch: withLogin(setup, bounded),
    // On closing, the SDK cancels only the last of these timers.
    reconnectionScheduler: (reconnect, ms) => void setTimeout(reconnect, ms).unref(),
  });
  watchStreams(transport);
  return {
    transport,
    fault: () => fault,
    printed: () => "",
    async close() {
      const timer = setTimeout(() => transport.close(), FAREWELL_MS);
      await transport.terminateSession().catch(() => {});
      clearTimeout(timer);
      await transport.close();
    },
  };
}

/** Left alone, the SDK waits on a call whose stream has ended, and holds the socket of a call that was cancelled. */
function watchStreams(transport: StreamableHTTPClientTransport): void {
  const send = transport.send.bind(transport);
  const open = new Map<unknown, AbortController>();
  transport.send = async (message, options) => {
    if (isJSONRPCNotification(message) && message.method === "notifications/cancelled") {
      const stream = open.get(message.params?.requestId);
      open.delete(message.params?.requestId);
      return send(message, options).finally(() => stream?.abort());
    }
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return send(message, options);
    const { id } = message;
    const stream = new AbortController();
    // The client ignores this if the real answer came first.
    const error = { code: CONNECTION_CLOSED, message: DISCONNECTED };
    const onRequestStreamEnd = (): void => transport.onmessage?.({ jsonrpc: "2.0", id, error });
    if (!options?.requestSignal) open.set(id, stream);
    const requestSignal = options?.requestSignal ?? stream.signal;
    await send(message, { ...options, requestSignal, onRequestStreamEnd }).catch((cause) => {
      open.delete(id);
      throw cause;
    });
  };
  // The client calls this before its own handler.
  transport.onmessage = (message) => {
    if (!("method" in message)) open.delete(message.id);
  };
}
