import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { FetchLike, OAuthClientProvider } from "@modelcontextprotocol/client";
import type { ConnectorEntry, Environment } from "../core/config.ts";
import { AtnError } from "../core/errors.ts";
import { abortable } from "../system/abortable.ts";
import { causesOf, requireVariables } from "./errors.ts";
import { type Login, readLogin, saveLogin } from "./logins.ts";

const WAIT_MS = 10 * 60_000;

export interface LoginOptions {
  home: string;
  id: string;
  entry: ConnectorEntry;
  env: Environment;
  /** Shows the person the page on which to approve the login. */
  open(url: string): unknown;
  /** A client that the person registered, for a server that does not let ATN register itself. */
  client?: { id: string; secret?: string };
  /** The port of the redirect address, `http://127.0.0.1:<port>/callback`. Any free one, unless given. */
  port?: number;
  signal?: AbortSignal;
}

/** Logs in to a remote connector with OAuth, and stores the tokens in the home. */
export async function login(options: LoginOptions): Promise<void> {
  const { home, id, entry } = options;
  if (!entry.url) {
    throw new AtnError("invalid", `Connector "${id}" runs a command, so it has no login. Put its keys in its "env".`);
  }
  requireVariables(id, entry);
  const signal = AbortSignal.any([AbortSignal.timeout(WAIT_MS), ...(options.signal ? [options.signal] : [])]);
  let redirect: Redirect | undefined;
  try {
    redirect = await listen(options.port ?? 0);
    saveLogin(home, id, await abortable(authorize(options, entry.url, redirect, signal), signal));
  } catch (cause) {
    options.signal?.throwIfAborted();
    const reason = signal.aborted ? "nobody approved it within ten minutes" : causesOf(cause);
    throw new AtnError("refused", `Could not log in to connector "${id}": ${reason}`, { cause });
  } finally {
    redirect?.close();
  }
}

async function authorize(options: LoginOptions, url: string, redirect: Redirect, signal: AbortSignal): Promise<Login> {
  const { home, id, entry, open, client } = options;
  const { auth, computeScopeUnion, extractWWWAuthenticateParams } = await import("@modelcontextprotocol/client");
  const fetch = (await import("./fetch.ts")).boundedFetch(options.env);
  const fetchFn: FetchLike = (target, init) => fetch(target, { ...init, signal });

  const challenge = extractWWWAuthenticateParams(await knock(url, entry, fetchFn));
  const request = {
    serverUrl: url,
    resourceMetadataUrl: challenge.resourceMetadataUrl,
    scope: computeScopeUnion(challenge.scope, readLogin(home, id, url)?.wanted_scope),
    fetchFn,
  };
  const draft: Partial<Login> = { url, client: client && { client_id: client.id, client_secret: client.secret } };
  const keep = (part: Partial<Login>): void => void Object.assign(draft, part);
  let verifier = "";
  let page = new URL(url);
  const provider: OAuthClientProvider = {
    redirectUrl: redirect.url,
    clientMetadata: {
      client_name: "ATN",
      redirect_uris: [redirect.url],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
    },
    sdkLogger: {},
    state: () => redirect.state,
    clientInformation: () => draft.client,
    saveClientInformation: (client) => keep({ client }),
    tokens: () => undefined,
    saveTokens: (tokens) => keep({ tokens: { scope: page.searchParams.get("scope") ?? undefined, ...tokens } }),
    discoveryState: () => draft.discovery,
    saveDiscoveryState: (discovery) => keep({ discovery }),
    saveResourceUrl: (resource) => keep({ resource }),
    codeVerifier: () => verifier,
    saveCodeVerifier(made) {
      verifier = made;
    },
    redirectToAuthorization(made) {
      page = made;
    },
  };

  await auth(provider, request);
  // The server chose this address, and the desktop would open any kind.
  if (!/^https?:$/.test(page.protocol)) throw new Error(`its login page is no web address: ${page}`);
  await open(page.href);
  const answer = await redirect.answer;
  const authorizationCode = answer.get("code");
  if (!authorizationCode)
    throw new Error(answer.get("error_description") ?? answer.get("error") ?? "no code came back");
  await auth(provider, { ...request, authorizationCode, iss: answer.get("iss") ?? undefined });
  return draft as Login;
}

/** Asks without a token. The refusal says where to log in, and for what scope. */
async function knock(url: string, entry: ConnectorEntry, fetchFn: FetchLike): Promise<Response> {
  const headers = new Headers(entry.headers);
  headers.delete("authorization");
  headers.set("content-type", "application/json");
  headers.set("accept", "application/json, text/event-stream");
  const body = JSON.stringify({ jsonrpc: "2.0", id: 0, method: "tools/list" });
  const response = await fetchFn(url, { method: "POST", headers, body, redirect: "manual" });
  await response.body?.cancel();
  return response;
}

/** The loopback address that the browser comes back to. */
interface Redirect {
  url: string;
  state: string;
  answer: Promise<URLSearchParams>;
  close(): void;
}

async function listen(port: number): Promise<Redirect> {
  const state = randomUUID();
  const { promise: answer, resolve } = Promise.withResolvers<URLSearchParams>();
  const server = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.replace(/^[^?]*/, ""));
    // Any web page can call this port, but only the real redirect knows the state.
    const isOurs = query.get("state") === state;
    response.writeHead(isOurs ? 200 : 400, { "content-type": "text/plain" });
    if (isOurs) response.end("You can close this tab, and go back to the terminal.", () => resolve(query));
    else response.end("This is not the login that ATN is waiting for.");
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`;
  return { url, state, answer, close: () => server.close().closeAllConnections() };
}
