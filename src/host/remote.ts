/** A `Client` whose store is behind the HTTP API of a host on this machine. */
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { AtnError, type Cause } from "../core/errors.ts";
import type { AtnEvent } from "../core/events.ts";
import { checkSize } from "../core/message-size.ts";
import { PROOF_HEADER } from "../core/sign-in.ts";
import type { CallOptions, Client } from "../runtime/client.ts";
import type { DaemonFile } from "./daemon-file.ts";

// An `import` of it would also load Node's WebSocket and fetch, and every command would start later.
const { Agent, request } = process.getBuiltinModule("node:http");

/** The host has ended. What it acknowledged is stored, and a new session finds it. */
export class HostGone extends AtnError {
  override readonly name = "HostGone";

  /** With no `pid`, it is the last node of a cluster that has ended. */
  constructor(pid?: number, cause?: unknown) {
    const advice = "Its work is stored: `atn resume` or `atn serve` goes on with it.";
    const who = pid ? `Process ${pid}, which hosted this home,` : "The cluster's last node";
    super("unavailable", `${who} has stopped. ${advice}`, { cause });
  }
}

type Failure = { error: { code: Cause | "internal"; message: string } };

function errorOf({ error: { code, message } }: Failure): Error {
  return code === "internal" ? new Error(message) : new AtnError(code, message);
}

export interface Remote extends Client {
  /** Whether the host that wrote the file is there, and ready. */
  answers(signal: AbortSignal): Promise<boolean>;
}

export function remoteClient({ url, pid, pass, proof }: DaemonFile): Remote {
  // Its own agent takes no proxy from the environment. Without keep-alive, a reset can only mean that the host is gone.
  const agent = new Agent();
  const closing = new AbortController();
  const within = (signal?: AbortSignal) => AbortSignal.any(signal ? [signal, closing.signal] : [closing.signal]);
  let subscribing: Promise<unknown> | undefined;

  async function send(path: string, signal: AbortSignal, body?: string, key?: string): Promise<IncomingMessage> {
    const headers = { authorization: `Bearer ${pass}`, ...(key && { "idempotency-key": encodeURI(key) }) };
    const sent = request(new URL(path, url), { method: body ? "POST" : "GET", agent, headers, signal });
    // An error after the response has begun reaches whoever reads it.
    sent.on("error", () => {}).end(body);
    const [response] = (await once(sent, "response").catch(lost(signal))) as [IncomingMessage];
    if (response.headers[PROOF_HEADER] !== proof || response.headers["retry-after"]) {
      response.destroy();
      throw new HostGone(pid);
    }
    if ((response.statusCode ?? 0) < 300) return response;
    throw errorOf((await json(response).catch(lost(signal))) as Failure);
  }

  const lost = (signal: AbortSignal) => (cause: unknown) => {
    throw signal.aborted ? signal.reason : new HostGone(pid, cause);
  };

  async function call(name: string, input: unknown, options: CallOptions = {}): Promise<unknown> {
    const signal = within(options.signal);
    const body = JSON.stringify(input ?? {});
    // A host that hangs up on a long body would pass for one that has stopped.
    checkSize("A request", Buffer.byteLength(body));
    await subscribing;
    const response = await send(`/api/calls/${name}`, signal, body, options.idempotencyKey);
    return json(response).catch(lost(signal));
  }

  async function* read(opening: Promise<IncomingMessage>, signal: AbortSignal): AsyncGenerator<AtnEvent> {
    try {
      for await (const line of linesOf(await opening, lost(signal))) {
        if (!line.startsWith("data: ")) continue;
        const data: AtnEvent | Failure = JSON.parse(line.slice("data: ".length));
        if ("error" in data) throw errorOf(data);
        yield data;
      }
      throw new HostGone(pid);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  return {
    call: call as Client["call"],
    events({ after, signal: given } = {}) {
      const signal = within(given);
      const opening = send(`/api/events${after === undefined ? "" : `?after=${after}`}`, signal);
      // A later call waits for this, so that the stream misses nothing that the call causes.
      subscribing = Promise.allSettled([subscribing, opening]).then(() => {});
      return read(opening, signal);
    },
    answers: (signal) =>
      send("/api/status", signal).then(
        (response) => Boolean(response.resume()),
        (error) => error instanceof AtnError && !(error instanceof HostGone),
      ),
    async close() {
      closing.abort(new AtnError("unavailable", "ATN has been closed."));
      agent.destroy();
    },
  };
}

/** It reads no further than its reader has, which `readline` would. */
async function* linesOf(response: IncomingMessage, onError: (error: unknown) => never): AsyncGenerator<string> {
  let rest = "";
  try {
    for await (const chunk of response.setEncoding("utf8")) {
      const lines = (chunk as string).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      yield* lines;
    }
  } catch (error) {
    onError(error);
  }
}
