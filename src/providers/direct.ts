/** Requests on Node's own client, which needs no library loaded and no parser compiled. */
import type { Agent, IncomingHttpHeaders } from "node:http";
import type { Socket } from "node:net";
import type { Readable } from "node:stream";

// An `import` of it would also load Node's WebSocket and fetch.
const http = process.getBuiltinModule("node:http");

export const CONNECT_MS = 4000;

export interface Outgoing {
  method: string;
  headers: Record<string, string>;
  body: string | Buffer | undefined;
  signal: AbortSignal | undefined;
  /** Called once there is a connection for the request to go down, with its handshake done. */
  onConnected(): void;
}

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

/** It sets no limit on how long a provider may be silent, which is the engine's to judge. */
export interface Transport {
  send(url: string, outgoing: Outgoing): Promise<Answer>;
  close(): Promise<void>;
}

/** An idle connection is dropped before a server is likely to, lest a call be sent down one that is closing. */
const POOL = { keepAlive: true, timeout: 4000 };

export function direct(): Transport {
  const plain = new http.Agent(POOL);
  let secure: Promise<Agent> | undefined;
  return {
    async send(url, { body, onConnected, ...options }) {
      if (url.startsWith("https:")) secure ??= import("node:https").then((https) => new https.Agent(POOL));
      const agent = url.startsWith("https:") ? await secure : plain;
      return new Promise((resolve, reject) => {
        http
          .request(url, { ...options, agent }, (body) =>
            resolve({ status: body.statusCode ?? 0, headers: body.headers, body }),
          )
          .on("socket", (socket) => watchConnecting(socket, onConnected))
          .on("error", reject)
          .end(body);
      });
    },
    async close() {
      plain.destroy();
      (await secure)?.destroy();
    },
  };
}

function watchConnecting(socket: Socket, onConnected: () => void): void {
  if (!socket.connecting) {
    onConnected();
    return;
  }
  const giveUp = () => socket.destroy(Object.assign(new Error("no answer"), { code: "EHOSTUNREACH" }));
  const timer = setTimeout(giveUp, CONNECT_MS);
  socket.once("close", () => clearTimeout(timer));
  socket.once("encrypted" in socket ? "secureConnect" : "connect", () => {
    clearTimeout(timer);
    onConnected();
  });
}
