import { isIP } from "node:net";
import { covers } from "../core/authority.ts";
import { AtnError } from "../core/errors.ts";

/** A fetch was not made, because the owner must be asked about its host first. */
export class NotAllowed extends AtnError {
  readonly host: string;

  constructor(url: URL) {
    super("refused", `${url.href} was not fetched.`);
    this.host = entryFor(...endpointOf(url));
  }
}

export function endpointOf({
  hostname,
  port,
  protocol,
}: Pick<URL, "hostname" | "port" | "protocol">): [host: string, port: number] {
  return [hostname.replace(/^\[|\]$/g, ""), Number(port) || (protocol === "https:" ? 443 : 80)];
}

export function webAddress(url: string): string {
  if (/^https?:$/.test(URL.parse(url)?.protocol ?? "")) return url;
  throw new AtnError("invalid", `"${url}" is not a web address. Give one that starts with https:// or http://.`);
}

export function isListed(network: string[], host: string, port: number): boolean {
  return network.some((pattern) => covers(pattern, `${spell(host)}:${port}`));
}

/** The entry of `network` that would allow a connection. Only a site on the web's own ports goes without its port. */
export function entryFor(host: string, port: number): string {
  const name = spell(host);
  const isSite = (port === 80 || port === 443) && name.includes(".") && !isIP(host);
  return isSite ? name : `${name}:${port}`;
}

function spell(host: string): string {
  return isIP(host) === 6 ? `[${host}]` : host.toLowerCase().replace(/\.$/, "");
}
