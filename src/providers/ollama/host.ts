import { isIPv6 } from "node:net";

/** The server's root, from an address written in any way that Ollama itself takes; undefined if it is no address. */
export function ollamaUrl(written: string): string | undefined {
  const text = written.replace(/^[\s"']+|[\s"']+$/g, "");
  const [, scheme, authority = "", path = ""] = /^(?:(https?):\/\/)?([^/]*)(.*)$/is.exec(text) ?? [];
  const host = isIPv6(authority) ? `[${authority}]` : authority.replace(/^(?=:|$)/, "127.0.0.1");
  // With a scheme and no port, Ollama takes the scheme's port.
  const port = scheme || /:\d+$/.test(host) ? "" : ":11434";
  const url = URL.parse(`${scheme ?? "http"}://${host}${port}${path}`);
  if (!url || path.startsWith("//")) return undefined;
  // The same variable tells the server where to listen, so it often says "everywhere".
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  if (url.hostname === "[::]") url.hostname = "[::1]";
  return url.origin + url.pathname.replace(/\/*(\/v1|\/api)?\/*$/, "");
}
