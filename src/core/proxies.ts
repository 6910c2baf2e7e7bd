/** The proxies that ATN's own requests go through, to providers and to remote connectors. */
import type { Environment } from "./config.ts";
import { AtnError } from "./errors.ts";

export interface Proxies {
  httpProxy: string;
  httpsProxy: string;
  noProxy: string;
}

/** Undefined when none is set. This machine is always reached directly. */
export function proxiesIn(env: Environment): Proxies | undefined {
  const httpProxy = proxyIn(env, "HTTP_PROXY");
  const httpsProxy = proxyIn(env, "HTTPS_PROXY");
  if (!httpProxy && !httpsProxy) return undefined;
  return { httpProxy, httpsProxy, noProxy: `localhost,127.0.0.1,::1,${env.no_proxy || env.NO_PROXY || ""}` };
}

/** As curl reads it: the lower-case name first, and `http://` may be left out. */
function proxyIn(env: Environment, name: string): string {
  const written = (env[name.toLowerCase()] || env[name] || "").trim();
  const url = written.includes("://") ? written : written && `http://${written}`;
  if (!url || /^(https?|socks5?):$/.test(URL.parse(url)?.protocol ?? "")) return url;
  throw new AtnError("invalid", `${name} is not the address of a proxy. Write it as http://HOST:PORT, or unset it.`);
}
