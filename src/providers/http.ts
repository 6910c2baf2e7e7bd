/** As much of `fetch` as the SDKs use, at a fraction of its cost. It follows no redirect, so a key stays put. */
import { Readable } from "node:stream";
import type { Environment } from "../core/config.ts";
import { proxiesIn } from "../core/proxies.ts";
import { direct, type Transport } from "./direct.ts";
import { ProviderError } from "./model.ts";

export interface Http {
  fetch: typeof fetch;
  close(): Promise<void>;
}

export function createHttp(env: Environment): Http {
  const proxies = proxiesIn(env);
  const transport: Promise<Transport> = proxies
    ? import("./proxied.ts").then(({ proxied }) => proxied(proxies))
    : Promise.resolve(direct());
  return {
    async fetch(url, { method = "GET", headers, body, signal } = {}) {
      const sent = {
        method,
        headers: headers as Record<string, string>,
        body: body as string,
        signal: signal ?? undefined,
      };
      const answer = await (await transport).send(String(url), sent);
      if (answer.status < 300 && String(answer.headers["content-type"]).startsWith("text/html")) {
        answer.body.resume();
        throw new ProviderError(
          "refused",
          `${new URL(String(url)).origin} answered with a web page; check its base_url`,
        );
      }
      const init = { status: answer.status, headers: answer.headers as Record<string, string> };
      return new Response(Readable.toWeb(answer.body) as ReadableStream, init);
    },
    close: async () => (await transport).close(),
  };
}
