import { lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import { networkInterfaces } from "node:os";
import { Agent, buildConnector, fetch } from "undici";
import { AtnError } from "../core/errors.ts";
import { isPublic } from "./addresses.ts";
import { endpointOf, entryFor, isListed, NotAllowed, webAddress } from "./hosts.ts";
import type { Policy } from "./workspace.ts";

const MOST_REDIRECTS = 20;

/** GETs a URL from a host in `network`, or from a public address that `mayFetch` allows. Each redirect is judged anew. */
export async function guardedFetch(
  first: string,
  { network, mayFetch }: Policy,
  signal: AbortSignal,
): Promise<Response> {
  const dispatcher = new Agent({ connect: guardedConnector(network), pipelining: 0 });
  let url = new URL(webAddress(first));
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const [host, port] = endpointOf(url);
    // The connector refuses these whatever the owner would say.
    const isPrivate = isIP(host) ? !isPublic(host) : host === "localhost";
    if (mayFetch && !isPrivate && !isListed(network, host, port) && !(await mayFetch(url))) throw new NotAllowed(url);
    const response = await fetch(url, { dispatcher, signal, redirect: "manual" }).catch((error: Error) => {
      throw error.cause instanceof AtnError ? error.cause : error;
    });
    const location = [301, 302, 303, 307, 308].includes(response.status) && response.headers.get("location");
    if (!location) return response as unknown as Response;
    await response.body?.cancel();
    url = new URL(webAddress(URL.parse(location, url.href)?.href ?? location));
  }
  throw new AtnError("refused", `${first} redirects more than ${MOST_REDIRECTS} times.`);
}

function guardedConnector(network: string[]): buildConnector.connector {
  return (options, callback) => {
    const [hostname, port] = endpointOf(options);
    if (isListed(network, hostname, port)) return buildConnector({})(options, callback);

    const own = Object.values(networkInterfaces()).flatMap((all = []) => all.map(({ address }) => address));
    const entry = entryFor(hostname, port);
    const refusal = new AtnError(
      "refused",
      `Cannot fetch from ${entry}: it is a private or local address. The owner can add it to this agent's \`network\`.`,
    );
    if (isIP(hostname) && !isPublic(hostname, own)) return callback(refusal, null);
    // The socket connects to the very addresses that were checked, so a second answer from DNS changes nothing.
    const checked: LookupFunction = (name, settings, done) =>
      lookup(name, { ...settings, all: true }, (error, addresses) => {
        if (error) return done(error, []);
        done(addresses.every(({ address }) => isPublic(address, own)) ? null : refusal, addresses);
      });
    return buildConnector({ lookup: checked, autoSelectFamily: true })(options, callback);
  };
}
