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
    async send(url, { onConnected, ...outgoing }) {
      const watched = dispatcher.compose((dispatch) => (options, handler) => {
        const { onRequestStart } = handler;
        handler.onRequestStart = (...started) => {
          onConnected();
          onRequestStart?.apply(handler, started);
        };
        return dispatch(options, handler);
      });
      const { statusCode: status, headers, body } = await request(url, { ...outgoing, dispatcher: watched });
      return { status, headers, body };
    },
    close: () => dispatcher.destroy(),
  };
}
