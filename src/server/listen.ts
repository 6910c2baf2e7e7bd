/** The socket. The routes load with the first request, which most hosts that only run one command never get. */
import { once } from "node:events";
import type { RequestListener, ServerResponse } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { AtnError, messageOf } from "../core/errors.ts";
import type { AppOptions } from "./options.ts";

// An `import` of it would also load Node's WebSocket and fetch.
const { createServer } = process.getBuiltinModule("node:http");

export const DEFAULT_PORT = 7286;
/** How long answers that are on their way have to arrive, once the server closes. */
const PARTING_MS = 500;
/** Longer than proxies keep an idle connection, so that none sends a request on one that is closing. */
const KEEP_ALIVE_MS = 125_000;
/** A large body may wait this long for its turn. `bodies.ts` cuts off slow senders that are in the way. */
const REQUEST_MS = 15 * 60_000;

export interface Listener {
  /** Where this machine reaches it. */
  url: string;
  /** Whether only this machine can. */
  isLocal: boolean;
  close(): Promise<void>;
}

export async function listen(options: Omit<AppOptions, "closing"> & { port: number }): Promise<Listener> {
  const { port } = options;
  const host = options.host.replace(/^\[(.*)\]$/, "$1");
  const closing = new AbortController();
  const open = new Set<ServerResponse>();
  let app: Promise<RequestListener> | undefined;

  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_MS }, (request, response) => {
    open.add(response);
    response.once("close", () => open.delete(response));
    app ??= import("./app.ts").then(({ createApp }) => createApp({ ...options, host, closing: closing.signal }));
    app
      .then((handle) => handle(request, response))
      .catch((cause) => {
        options.onFault(new AtnError("unavailable", `The HTTP server failed: ${messageOf(cause)}`, { cause }));
        response.destroy();
      });
  });
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    const isTaken = (cause as NodeJS.ErrnoException).code === "EADDRINUSE";
    const why = isTaken ? "another program has that port. Choose another with --port" : messageOf(cause);
    throw new AtnError("invalid", `Cannot listen on ${host}:${port}: ${why}.`, { cause });
  }
  server.on("error", (cause) => options.onFault(new AtnError("unavailable", messageOf(cause), { cause })));

  const bound = server.address() as AddressInfo;
  const reached = { "0.0.0.0": "127.0.0.1", "::": "::1" }[bound.address] ?? bound.address;
  return {
    url: `http://${isIPv6(reached) ? `[${reached}]` : reached}:${bound.port}`,
    isLocal: /^(127\.|::1$)/.test(bound.address),
    async close() {
      closing.abort(new AtnError("unavailable", "ATN is stopping. Try again when it is back."));
      const closed = once(server.close(), "close");
      const answered = Promise.allSettled([...open].map((response) => once(response, "close")));
      await Promise.race([answered, sleep(PARTING_MS, undefined, { ref: false })]);
      server.closeAllConnections();
      await closed;
    },
  };
}
