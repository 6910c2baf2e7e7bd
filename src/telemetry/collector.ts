/** OTLP over HTTP. The official transport cannot be aborted, and its retries would keep a finished command from ending. */
import http from "node:http";
import https from "node:https";
import { finished } from "node:stream/promises";
import type { Environment } from "../core/config.ts";
import type { Destination } from "./settings.ts";

/** The answers after which OTLP allows the same data to be sent again. */
const PASSING = [429, 502, 503, 504];

const CONTENT_TYPES = { "http/protobuf": "application/x-protobuf", "http/json": "application/json" };

export interface Collector extends Destination {
  /** Throws if it is worth sending again later. What the collector refuses for good is dropped. */
  post(body: Uint8Array | undefined): Promise<void>;
}

interface Line {
  env: Environment;
  /** Aborted when the time for closing is up. */
  cutOff: AbortSignal;
  /** Hears of each answer: what was wrong, or nothing. */
  report(fault?: string): void;
}

export function collectorAt(destination: Destination, { env, cutOff, report }: Line): Collector {
  const { url, protocol, timeoutMs } = destination;
  const { request, Agent } = url.protocol === "https:" ? https : http;
  const headers = { ...destination.headers, "content-type": CONTENT_TYPES[protocol] };
  const proxyEnv = { ...env, no_proxy: `localhost,127.0.0.1,::1,${env.no_proxy || env.NO_PROXY || ""}` };
  // The rest of it may hold a key.
  const address = url.origin + url.pathname;

  async function statusAfter(body: Uint8Array | undefined): Promise<number> {
    const timeout = AbortSignal.timeout(timeoutMs);
    const signal = AbortSignal.any([cutOff, timeout]);
    try {
      const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
        const agent = new Agent({ proxyEnv });
        request(url, { method: "POST", headers, signal, agent }, resolve).on("error", reject).end(body);
      });
      await finished(response.resume());
      return response.statusCode as number;
    } catch (error) {
      const why = timeout.aborted || cutOff.aborted ? "no answer in time" : (error as NodeJS.ErrnoException).code;
      throw new Error(`cannot reach ${address} (${why}). Check that an OTLP/HTTP collector listens there.`);
    }
  }

  return {
    ...destination,
    async post(body) {
      const status = await statusAfter(body);
      if (PASSING.includes(status)) throw new Error(`${address} answered ${status}.`);
      report(status < 300 ? undefined : `${address} answered ${status}. Check the endpoint, protocol and headers.`);
    },
  };
}
