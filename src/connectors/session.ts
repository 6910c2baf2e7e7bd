import { Client, type Tool as McpTool, ProtocolError, type RequestOptions } from "@modelcontextprotocol/client";
import { z } from "zod";
import { toMs } from "../core/duration.ts";
import { messageOf } from "../core/errors.ts";
import { abortable } from "../system/abortable.ts";
import { timeout } from "../system/clock.ts";
import { version } from "../system/package.ts";
import type { ToolOutput } from "../tools/tool.ts";
import { requireVariables } from "./errors.ts";
import { explain, Silence, statusOf } from "./explain.ts";
import type { Link, Setup } from "./link.ts";
import { Listed } from "./listing.ts";
import { toOutput } from "./result.ts";

const DEFAULT_TIMEOUT = "60s";
const MAX_PAGES = 100;
const NEVER_MS = 2 ** 31 - 1;

const Page = z.object({ tools: z.array(Listed), nextCursor: z.string().nullish() });

type Mode = "legacy" | "auto";
type Send<T> = (options: RequestOptions) => Promise<T>;

/** One conversation with a server, from its handshake until either side ends it. */
export interface Session {
  /** What the server said in its handshake about using its tools. */
  instructions: string | undefined;
  list(): Promise<Listed[]>;
  call(tool: Listed, input: Record<string, unknown>, signal: AbortSignal): Promise<ToolOutput>;
  isUsable(): boolean;
  /** Whether the error says that the server has forgotten this session. */
  wasExpired(error: unknown): boolean;
  close(): Promise<void>;
  closed: Promise<void>;
}

/** Starts or reaches the server. `closing` fails whatever is then under way. */
export async function openSession(setup: Setup, closing: AbortSignal, onToolsChanged: () => void): Promise<Session> {
  requireVariables(setup.id, setup.entry);
  try {
    return await open(setup, closing, onToolsChanged, "legacy");
  } catch (error) {
    // `initialize` goes first because some servers die of anything else. Only those of 2026 and later refuse it.
    const { cause } = error as Error;
    if (!(cause instanceof ProtocolError) && statusOf(cause) !== 400) throw error;
    return open(setup, closing, onToolsChanged, "auto");
  }
}

async function openLink(setup: Setup): Promise<Link> {
  const { command = "", url } = setup.entry;
  if (url) return (await import("./http.ts")).httpLink(setup, url);
  return (await import("./stdio.ts")).stdioLink(setup, command);
}

async function open(setup: Setup, closing: AbortSignal, onChanged: () => void, mode: Mode): Promise<Session> {
  closing.throwIfAborted();
  const link = await openLink(setup).catch((error) => Promise.reject(explain(setup, error)));
  const listChanged = { tools: { autoRefresh: false, debounceMs: 0, onChanged } };
  const client = new Client({ name: "atn", version }, { versionNegotiation: { mode }, listChanged, logger: {} });
  // The option above hears only from servers that declared that their list may change.
  client.setNotificationHandler("notifications/tools/list_changed", onChanged);
  const closed = Promise.withResolvers<void>();
  const expiries = new WeakSet<object>();
  let state: "open" | "expired" | "closed" = "open";
  let openRequests = 0;

  client.onclose = () => {
    state = "closed";
    closed.resolve();
  };

  function close(): Promise<void> {
    state = "closed";
    return link.close();
  }

  /** Only a tool call has a `caller`. Other requests serve all agents. */
  async function ask<T>(send: Send<T>, caller?: AbortSignal): Promise<T> {
    const stop = caller ? AbortSignal.any([closing, caller]) : closing;
    openRequests++;
    try {
      return await untilSilence(setup, stop, send);
    } catch (cause) {
      stop.throwIfAborted();
      const error = explain(setup, cause, link, caller !== undefined);
      if (link.transport.sessionId && isUnknownSession(cause)) {
        if (state === "open") state = "expired";
        expiries.add(error);
      }
      throw error;
    } finally {
      // Each open request must get its own refusal, which is what makes it safe to send again.
      if (--openRequests === 0 && state === "expired") void close();
    }
  }

  const closeIfSilent = ({ cause }: Error) => (cause instanceof Silence ? close() : undefined);

  /** One slow tool is no reason to restart a server. One that cannot even answer a ping is stuck. */
  function request<T>(send: Send<T>, caller?: AbortSignal): Promise<T> {
    return ask(send, caller).catch((error: Error) => {
      if (error.cause instanceof Silence) ask((options) => client.ping(options)).catch(closeIfSilent);
      throw error;
    });
  }

  await ask((options) => client.connect(link.transport, options)).catch(async (error) => {
    await close();
    throw error;
  });

  return {
    instructions: client.getInstructions(),
    async list() {
      const tools: Listed[] = [];
      if (!client.getServerCapabilities()?.tools) return tools;
      let cursor: string | undefined;
      for (let pages = 0; pages < MAX_PAGES; pages++) {
        const params = cursor ? { cursor } : {};
        const page = await request((options) => client.request({ method: "tools/list", params }, Page, options));
        tools.push(...page.tools);
        if (!page.nextCursor || page.nextCursor === cursor) return tools;
        cursor = page.nextCursor;
      }
      throw explain(setup, new Error(`its list of tools has not ended after ${MAX_PAGES} pages`), link);
    },
    async call({ name, inputSchema }, input, signal) {
      // No output schema: by the time that a result breaks it the tool has acted, and the model should see how.
      const toolDefinition = { name, inputSchema } as McpTool;
      const params = { name, arguments: input };
      return toOutput(await request((options) => client.callTool(params, { ...options, toolDefinition }), signal));
    },
    isUsable: () => state === "open" && !link.fault(),
    wasExpired: (error) => expiries.has(error as object),
    close,
    closed: closed.promise,
  };
}

/** Sends a request, and cancels it when the server has sent neither an answer nor progress for its `timeout`. */
async function untilSilence<T>({ entry, clock }: Setup, stop: AbortSignal, send: Send<T>): Promise<T> {
  const ms = toMs(entry.timeout ?? DEFAULT_TIMEOUT);
  const silence = new AbortController();
  const signal = AbortSignal.any([stop, silence.signal]);
  const wait = (): (() => void) =>
    timeout(clock, ms, () => silence.abort(new Silence(`sent nothing for ${ms / 1000} s`)));
  let cancel = wait();
  let isSettled = false;
  const onprogress = (): void => {
    cancel();
    if (!isSettled) cancel = wait();
  };
  try {
    return await abortable(send({ signal, onprogress, timeout: NEVER_MS }), signal);
  } finally {
    isSettled = true;
    cancel();
  }
}

/** The specification says 404, but the many servers that copy the SDK's old example say 400. */
function isUnknownSession(error: unknown): boolean {
  return statusOf(error) === 404 || (statusOf(error) === 400 && /session/i.test(messageOf(error)));
}
