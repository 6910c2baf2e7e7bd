import { AtnError } from "../core/errors.ts";
import { head } from "../core/text.ts";
import { abortable } from "../system/abortable.ts";
import type { Tool, ToolOutput } from "../tools/tool.ts";
import type { Setup } from "./link.ts";
import { type Listed, toTools } from "./listing.ts";
import type { Session } from "./session.ts";

const FIRST_REST_MS = 1000;
const LONGEST_REST_MS = 60_000;

/** How long a turn waits for a newer list, when there is an older list or error to go on with. */
const PATIENCE_MS = 2000;

/** A server's instructions are in every request of each agent that has its tools. */
const MAX_INSTRUCTION_CHARS = 4000;

export interface Connector {
  tools(signal: AbortSignal): Promise<Tool[]>;
  instructions(): string | undefined;
  close(because?: string): Promise<void>;
}

/** One server through its starts, crashes and changes of tools. `ids` are those of all connectors. */
export function createConnector(setup: Setup, ids: string[]): Connector {
  const { id, clock } = setup;
  const closing = new AbortController();
  const unclosed = new Set<Session>();
  let current: Promise<Session> | undefined;
  let failure: { error: unknown; count: number; restUntil: number } | undefined;
  let known: { json: string; tools: Tool[] } | undefined;
  let instructions: string | undefined;
  let isStale = true;
  let updating: Promise<unknown> | undefined;

  const isResting = (): boolean => failure !== undefined && clock.steady() < failure.restUntil;

  function fail(error: unknown): void {
    if (failure?.error === error) return;
    const count = failure?.count ?? 0;
    const restUntil = clock.steady() + Math.min(FIRST_REST_MS * 2 ** count, LONGEST_REST_MS);
    failure = { error, count: count + 1, restUntil };
  }

  async function start(): Promise<Session> {
    const { openSession } = await import("./session.ts");
    await setup.beforeStart?.();
    const session = await openSession(setup, closing.signal, () => {
      isStale = true;
    });
    instructions = shorten(setup.secrets.mask(session.instructions?.trim()));
    unclosed.add(session);
    void session.closed.then(() => unclosed.delete(session));
    // A server that has started again may have other tools.
    isStale = true;
    return session;
  }

  async function connect(): Promise<Session> {
    closing.signal.throwIfAborted();
    const shared = current;
    if (shared) {
      const session = await shared;
      if (session.isUsable()) return session;
      if (current !== shared) return connect();
    }
    if (isResting()) throw failure?.error;
    current = start().catch((error) => {
      current = undefined;
      fail(error);
      throw error;
    });
    return current;
  }

  async function withSession<T>(signal: AbortSignal, use: (session: Session) => Promise<T>): Promise<T> {
    const session = await abortable(connect(), signal);
    try {
      return await use(session);
    } catch (error) {
      // A server that has forgotten the session ran nothing, so any request is safe to send again.
      if (!session.wasExpired(error)) throw error;
      return use(await abortable(connect(), signal));
    }
  }

  async function call(tool: Listed, input: Record<string, unknown>, signal: AbortSignal): Promise<ToolOutput> {
    signal.throwIfAborted();
    return withSession(signal, (session) => session.call(tool, input, signal));
  }

  async function list(): Promise<void> {
    try {
      const listed = await withSession(closing.signal, (session) => {
        isStale = false;
        return session.list();
      });
      const tools = toTools(id, ids, listed, call);
      const json = JSON.stringify(tools);
      if (json !== known?.json) known = { json, tools };
      failure = undefined;
    } catch (error) {
      isStale = true;
      fail(error);
    }
  }

  function update(): Promise<unknown> {
    const listing = list().finally(() => {
      updating = undefined;
    });
    if (!known && !failure) return listing;
    return new Promise<void>((resolve) => {
      const cancel = clock.after(PATIENCE_MS, resolve);
      void listing.then(cancel).then(resolve);
    });
  }

  return {
    async tools(signal) {
      signal.throwIfAborted();
      if (setup.entry.disabled) return [];
      if (isStale && !isResting()) updating ??= update();
      if (updating) await abortable(updating, signal);
      closing.signal.throwIfAborted();
      if (!known) throw failure?.error;
      return known.tools;
    },
    instructions: () => instructions,
    async close(because = "ATN is stopping") {
      closing.abort(new AtnError("unavailable", `Connector "${id}" is closed, because ${because}.`));
      await current?.catch(() => {});
      await Promise.all([...unclosed].map((session) => session.close()));
    },
  };
}

function shorten(text: string | undefined): string | undefined {
  if (!text || text.length <= MAX_INSTRUCTION_CHARS) return text;
  return `${head(text, MAX_INSTRUCTION_CHARS)}\n[The rest is left out.]`;
}
