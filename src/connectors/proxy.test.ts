import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { connect } from "../../test/support/connectors.ts";
import { login } from "./login.ts";

/** An MCP server that answers as a proxy too, and refuses every tunnel. */
async function server() {
  const seen: string[] = [];
  const listener = createServer(async (request, response) => {
    seen.push(request.url!);
    const { id, method }: any = request.method === "POST" ? await json(request) : {};
    const serverInfo = { name: "remote", version: "1" };
    const result = {
      initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo },
      "tools/list": { tools: [{ name: "act" }] },
    }[method];
    if (!result) return response.writeHead(method ? 202 : 405).end();
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
  listener.on("connect", (request, socket) => {
    seen.push(`CONNECT ${request.url}`);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  onTestFinished(() => listener.close().closeAllConnections());
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const { port } = listener.address() as any;
  // `alias` is the same socket, by an address that is not exempt from proxies.
  return { seen, url: `http://127.0.0.1:${port}`, alias: `[::ffff:7f00:1]:${port}` };
}

it("reaches a remote server through HTTP_PROXY", async () => {
  const [proxy, remote] = [await server(), await server()];
  const { tools } = connect({ a: { url: `http://${remote.alias}/mcp` } }, { HTTP_PROXY: proxy.url });
  expect(await tools()).toHaveLength(1);
  expect(proxy.seen).toContain(`http://${remote.alias}/mcp`);
  expect(remote.seen).toEqual([]);
});

it("tunnels through HTTPS_PROXY, for the server and for its login", async () => {
  const [proxy, remote] = [await server(), await server()];
  const [entry, env] = [{ url: `https://${remote.alias}/mcp` }, { https_proxy: proxy.url }];
  const { tools, home } = connect({ a: entry }, env);
  await expect(tools()).rejects.toThrow(/^Connector "a" .*Proxy response \(403\)/);
  await expect(login({ home, id: "a", entry, env, open() {} })).rejects.toThrow("Proxy response (403)");
  expect(proxy.seen).toEqual([`CONNECT ${remote.alias}`, `CONNECT ${remote.alias}`]);
});

it("goes straight to this machine, and to a host in NO_PROXY", async () => {
  const [proxy, remote] = [await server(), await server()];
  const entries = { a: { url: remote.url }, b: { url: `http://${remote.alias}` } };
  const { tools } = connect(entries, { HTTP_PROXY: proxy.url, NO_PROXY: remote.alias });
  expect(await tools("a")).toHaveLength(1);
  // A machine without IPv6 cannot reach the alias, but must not ask the proxy either.
  await tools("b").catch(() => {});
  expect(proxy.seen).toEqual([]);
});

it("names a proxy variable that holds no address", async () => {
  const { tools } = connect({ a: { url: (await server()).url } }, { HTTPS_PROXY: "not a proxy" });
  await expect(tools()).rejects.toThrow("HTTPS_PROXY is not the address of a proxy");
});
