import { EnvHttpProxyAgent, request } from "undici";
import type { Proxies } from "../core/proxies.ts";
import { CONNECT_MS, type Transport } from "./direct.ts";

export function proxied(proxies: Proxies): Transport {
  const dispatcher = new EnvHttpProxyAgent({
    ...proxies,
    connectTimeout: CONNECT_MS,
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  return {
    async send(url, sent) {
      const { statusCode: status, headers, body } = await request(url, { ...sent, dispatcher });
      return { status, headers, body };
    },
    close: () => dispatcher.destroy(),
  };
}
