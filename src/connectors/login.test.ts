import { hash } from "node:crypto";
import { existsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text as textOf } from "node:stream/consumers";
import { expect, it } from "vitest";
import { connect } from "../../test/support/connectors.ts";
import { serve } from "../../test/support/workbench.ts";
import { addConnectors, removeConnector } from "./edit.ts";
import { login } from "./login.ts";

/** An MCP server that is its own authorization server. Each refresh token is good once. */
async function guarded() {
  const state = { issued: 0, isExpired: false, challenge: "", refusal: undefined as undefined | [number, string] };
  const url = await serve(async (request, response) => {
    const send = (body, status = 200) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const { pathname, searchParams: query } = new URL(request.url!, url);
    const body = await textOf(request);
    if (pathname === "/register") return send({ ...JSON.parse(body), client_id: "atn" }, 201);
    if (pathname === "/authorize") {
      state.challenge = query.get("code_challenge")!;
      return response
        .writeHead(302, { location: `${query.get("redirect_uri")}?code=c&state=${query.get("state")}` })
        .end();
    }
    if (pathname === "/token") {
      const form = new URLSearchParams(body);
      const isProven = hash("sha256", form.get("code_verifier") ?? "", "base64url") === state.challenge;
      const isGood = isProven || form.get("refresh_token") === `refresh-token-${state.issued}`;
      const refusal = state.refusal ?? (isGood ? undefined : [400, "invalid_grant"]);
      if (refusal) return send({ error: refusal[1] }, refusal[0]);
      state.isExpired = false;
      const issued = ++state.issued;
      return send({
        token_type: "Bearer",
        access_token: `access-token-${issued}`,
        refresh_token: `refresh-token-${issued}`,
      });
    }
    if (!pathname.startsWith("/mcp") || request.method !== "POST") return send({}, 404);
    if (state.isExpired || request.headers.authorization !== `Bearer access-token-${state.issued}`)
      return send({}, 401);
    const { id, method } = JSON.parse(body);
    const serverInfo = { name: "guarded", version: "1" };
    const result = {
      initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo },
      "tools/list": { tools: [{ name: "act" }] },
      "tools/call": { content: [{ type: "text", text: "done" }] },
    }[method];
    send({ jsonrpc: "2.0", id, result }, result ? 200 : 202);
  });
  const entry = { url: `${url}/mcp` };
  const host = connect({ a: entry });
  const logIn = (more = {}) =>
    login({ home: host.home, id: "a", entry, env: {}, open: (page) => fetch(page), ...more });
  return { ...host, state, entry, logIn, file: join(host.home, "logins/a.json") };
}

function returnTo(page: string, query: string) {
  const { redirect_uri, state } = Object.fromEntries(new URL(page).searchParams);
  return fetch(`${redirect_uri}?${query.replace("STATE", state!)}`);
}

it("asks for a login, which a running host takes up, keeps private and masks", async () => {
  const { tools, text, logIn, advance, file, secrets } = await guarded();
  await expect(tools()).rejects.toThrow('Connector "a" needs a login. Run `atn connectors login a`.');
  await logIn();
  advance(1000);
  expect(await text("act")).toBe("done");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(secrets.mask("access-token-1 refresh-token-1")).toMatch(/^\[secret:\w+\] \[secret:\w+\]$/);
});

it("refreshes once for all the calls that an expired token fails, and keeps the new tokens", async () => {
  const { text, logIn, state } = await guarded();
  await logIn();
  await text("act");
  for (const issued of [2, 3]) {
    state.isExpired = true;
    expect(await Promise.all([text("act"), text("act"), text("act")])).toEqual(["done", "done", "done"]);
    expect(state.issued).toBe(issued);
  }
});

it("asks for a new login when the refresh is refused, but not when it meets an outage", async () => {
  const { text, logIn, state } = await guarded();
  await logIn();
  await text("act");
  Object.assign(state, { isExpired: true, refusal: [503, "temporarily_unavailable"] });
  await expect(text("act")).rejects.toThrow(/^Connector "a" failed: temporarily_unavailable/);
  state.refusal = [400, "invalid_grant"];
  await expect(text("act")).rejects.toThrow("needs a login");
  state.refusal = undefined;
  expect(await text("act")).toBe("done");
});

it("sends a token to no other address than the one that it was made for", async () => {
  const { tools, logIn, entry } = await guarded();
  await logIn();
  entry.url += "/other";
  await expect(tools()).rejects.toThrow("needs a login");
});

it("takes a damaged login for none, and deletes a login with its connector", async () => {
  const { tools, logIn, file, home, entry } = await guarded();
  addConnectors(home, JSON.stringify({ a: entry }), home);
  await logIn();
  writeFileSync(file, "{");
  await expect(tools()).rejects.toThrow("needs a login");
  removeConnector(home, "a");
  expect(existsSync(file)).toBe(false);
});

it("ignores a redirect with the wrong state, and reports a denial", async () => {
  const { logIn, file } = await guarded();
  async function open(page) {
    expect((await returnTo(page, "code=c&state=wrong")).status).toBe(400);
    await returnTo(page, "error=access_denied&state=STATE");
  }
  await expect(logIn({ open })).rejects.toThrow('Could not log in to connector "a": access_denied');
  expect(existsSync(file)).toBe(false);
});

it("stops listening when it is interrupted", async () => {
  const { logIn } = await guarded();
  const terminal = new AbortController();
  let shown;
  function open(page) {
    shown = page;
    terminal.abort(new Error("interrupted"));
  }
  await expect(logIn({ open, signal: terminal.signal })).rejects.toThrow("interrupted");
  await expect(returnTo(shown, "code=c&state=STATE")).rejects.toThrow("fetch failed");
});

it("says when an Authorization header is refused, and that a command has no login", async () => {
  const { entry, logIn } = await guarded();
  const { tools } = connect({ a: { ...entry, headers: { Authorization: "Bearer old" } } });
  await expect(tools()).rejects.toThrow("refused its Authorization header");
  await expect(logIn({ entry: { command: "server" } })).rejects.toThrow("has no login");
});
