import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo, Socket } from "node:net";
import { createHttpProxyServer } from "@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js";
import { resolveParentProxy } from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import { createResolvedAddressGuard } from "@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js";
import type { Environment } from "../core/config.ts";
import { entryFor, isListed } from "./hosts.ts";
import type { Policy } from "./workspace.ts";

const MOST_REPORTED = 20;

export interface Gate {
  /** How the sandbox reaches it. */
  route: { httpSocketPath: string; socksSocketPath: string } | { httpProxyPort: number; proxyAuthToken: string };
  blockedHosts: Set<string>;
  close(): void;
}

/** The one way out of a command's sandbox: a proxy of its own, so that no command can borrow another's hosts. */
export async function openGate(
  socketPath: string,
  { network, mayConnect }: Pick<Policy, "network" | "mayConnect">,
  env: Environment,
): Promise<Gate> {
  const blockedHosts = new Set<string>();
  const sockets = new Set<Socket>();
  // On macOS it is a loopback port, which other users could connect to.
  const proxyAuthToken = process.platform === "linux" ? undefined : randomUUID();
  const server = createHttpProxyServer({
    async filter(port, host) {
      if (isListed(network, host, port)) return true;
      const entry = entryFor(host, port);
      if (blockedHosts.size >= MOST_REPORTED && !blockedHosts.has(entry)) return false;
      blockedHosts.add(entry);
      const isAllowed = (await mayConnect?.(entry)) ?? false;
      if (isAllowed) blockedHosts.delete(entry);
      return isAllowed;
    },
    lookupFor: createResolvedAddressGuard({ allowedDomains: network }).lookupFor,
    parentProxy: resolveParentProxy({
      http: env.HTTP_PROXY ?? env.http_proxy ?? "",
      https: env.HTTPS_PROXY ?? env.https_proxy ?? env.HTTP_PROXY ?? env.http_proxy ?? "",
      noProxy: env.NO_PROXY ?? env.no_proxy ?? "",
    }),
    proxyAuthToken,
  });
  server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  await once(server.listen(proxyAuthToken ? { host: "127.0.0.1", port: 0 } : { path: socketPath }), "listening");
  return {
    route: proxyAuthToken
      ? { httpProxyPort: (server.address() as AddressInfo).port, proxyAuthToken }
      : { httpSocketPath: socketPath, socksSocketPath: socketPath },
    blockedHosts,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
