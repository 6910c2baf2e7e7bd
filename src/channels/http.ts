/** A channel's requests. Each has a limit on its time and size, so that a connection that stalls is noticed. */
import { Agent, type Dispatcher, EnvHttpProxyAgent, fetch } from "undici";
import type { Environment } from "../core/config.ts";
import { messageOf } from "../core/errors.ts";
import { ATTACHED } from "../core/message-size.ts";
import { proxiesIn } from "../core/proxies.ts";
import { type Clock, timeoutSignal } from "../system/clock.ts";
import { ServiceError } from "./service.ts";

export const ANSWER_MS = 40_000;
const DOWNLOAD_MS = 120_000;

interface Request {
  method?: string | undefined;
  headers?: Record<string, string> | undefined;
  body?: unknown;
  signal?: AbortSignal | undefined;
}

export interface Http {
  clock: Clock;
  /** Set if the environment names a proxy. */
  proxy: Dispatcher | undefined;
  /** Resolves once the whole answer is there. It follows no redirect, so a token stays put. */
  fetch(url: string | URL, request?: Request): Promise<Response>;
  download(url: string, headers?: Record<string, string>): Promise<Response>;
  /** For an answer that never ends. Its caller watches for silence. */
  stream(url: string, request: Request): ReturnType<typeof fetch>;
  close(): Promise<void>;
}

export function createHttp(env: Environment, clock: Clock): Http {
  const proxies = proxiesIn(env);
  const dispatcher = proxies ? new EnvHttpProxyAgent(proxies) : new Agent();

  function stream(url: string | URL, { method, headers, body, signal }: Request, redirect: "manual" | "follow") {
    return fetch(url, { method, headers, body: body as string, signal, redirect, dispatcher });
  }

  async function whole(url: string | URL, request: Request, ms: number, redirect: "manual" | "follow") {
    const deadline = timeoutSignal(clock, ms);
    const stop = new AbortController();
    const abort = () => stop.abort();
    // grammY's signal is a look-alike, which `AbortSignal.any` refuses.
    if (request.signal?.aborted) abort();
    request.signal?.addEventListener("abort", abort);
    try {
      const signal = AbortSignal.any([deadline.signal, stop.signal]);
      const { status, statusText, headers, body } = await stream(url, { ...request, signal }, redirect);
      const chunks: Uint8Array[] = [];
      let size = 0;
      for await (const chunk of body ?? []) {
        size += chunk.length;
        if (size > ATTACHED.bytes) throw new ServiceError("it is larger than 18 MiB", { isFinal: true });
        chunks.push(chunk);
      }
      return new Response(size ? Buffer.concat(chunks) : null, { status, statusText, headers: [...headers] });
    } catch (error) {
      if (error instanceof ServiceError) throw error;
      const { host } = new URL(url);
      if (deadline.signal.aborted) throw new ServiceError(`${host} did not answer within ${ms / 1000} seconds`);
      throw unreachable(host, error);
    } finally {
      deadline.cancel();
      request.signal?.removeEventListener("abort", abort);
    }
  }

  return {
    clock,
    proxy: proxies && dispatcher,
    fetch: (url, request = {}) => whole(url, request, ANSWER_MS, "manual"),
    async download(url, headers) {
      // A redirect to another origin drops the Authorization header.
      const response = await whole(url, { headers }, DOWNLOAD_MS, "follow");
      const { ok, status } = response;
      if (!ok)
        throw new ServiceError(`its download failed with ${status}`, { isFinal: status < 500 && status !== 429 });
      return response;
    },
    stream: (url, request) => stream(url, request, "manual"),
    close: () => dispatcher.destroy(),
  };
}

export function unreachable(host: string, error: unknown): ServiceError {
  const { cause = error } = Object(error);
  return new ServiceError(`${host} cannot be reached: ${Object(cause).code ?? messageOf(cause)}`);
}
