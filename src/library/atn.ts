import { setTimeout as sleep } from "node:timers/promises";
import { AtnError } from "../core/errors.ts";
import type { AtnEvent } from "../core/events.ts";
import { formatProblem } from "../definitions/problem.ts";
import { operations } from "../operations/table.ts";
import type { CallName, CallOptions, Client, EventOptions, InputOf, ResultOf, RunResult } from "../runtime/client.ts";
import { answerApprovals } from "./approvals.ts";
import { open } from "./open.ts";
import { type AtnOptions, partsOf, type SpecInCode } from "./options.ts";
import { type RunOptions, type RunStream, run, stream } from "./run.ts";

type Camel<Name> = Name extends `${infer First}_${infer Rest}` ? `${First}${Capitalize<Camel<Rest>>}` : Name & string;

type Input<Name extends CallName> = Name extends "create_agent"
  ? SpecInCode
  : Name extends "update_agent"
    ? { agent_id: string; if_unchanged?: Record<string, unknown> } & {
        [Key in keyof SpecInCode]?: SpecInCode[Key] | null;
      }
    : InputOf<Name>;

type Method<Given, Result> = object extends Given
  ? (input?: Given, options?: CallOptions) => Promise<Result>
  : (input: Given, options?: CallOptions) => Promise<Result>;

/** Every operation, called as the owner: `kill_agent` is `killAgent`. */
type Methods = { [Name in CallName as Camel<Name>]: Method<Input<Name>, ResultOf<Name>> };

/** A running ATN. */
export interface Atn extends Methods, AsyncDisposable {
  /** Starts an agent, and resolves when it and all that it started have settled. Failed work resolves too: see `status`. */
  run<Value = unknown>(agentId: string, message?: string, options?: RunOptions<Value>): Promise<RunResult<Value>>;
  /** The same, with the run's events as they happen. */
  stream<Value = unknown>(agentId: string, message?: string, options?: RunOptions<Value>): RunStream<Value>;
  /** Events from now, or from a cursor, until `close()`. While one is being read, a request for approval waits for an answer. */
  events(options?: EventOptions): AsyncIterable<AtnEvent>;
  /** Where the page and the API are, given `home` or `serve`. */
  address: { url: string; token: string } | undefined;
  /** Suspends work for the next start, and lets the process end. */
  close(): Promise<void>;
}

const RETRY_MS = 2000;

/** Starts ATN in this process. With a `home`, work that was cut off there goes on at once. */
export async function createAtn(options: AtnOptions = {}): Promise<Atn> {
  const { home, serve, env = process.env, onApproval } = options;
  const { onNotice = (text: string) => process.emitWarning(text, "ATN") } = options;
  const parts = await partsOf(options, env, onNotice);
  let readers = 0;
  const hosted = await open({ home, serve, env, parts, onNotice, canAsk: () => Boolean(onApproval || readers) });
  const closing = new AbortController();

  function close(): Promise<void> {
    closing.abort();
    return hosted.close();
  }

  const own = hosted.problems.find(({ path }) => parts.agents.some(({ id }) => id === path));
  if (own) {
    await close();
    throw new AtnError("invalid", `The agent "${own.path}": ${own.message}`);
  }
  for (const problem of hosted.problems) onNotice(formatProblem(problem));

  async function keepAnswering(handler: NonNullable<typeof onApproval>): Promise<void> {
    // Only a fault of the store ends it early, and the engine reports those.
    while (!closing.signal.aborted) {
      await answerApprovals(hosted, handler).catch(() => sleep(RETRY_MS, undefined, closing).catch(() => {}));
    }
  }
  if (onApproval) void keepAnswering(onApproval);

  async function* counted(events: AsyncIterable<AtnEvent>): AsyncGenerator<AtnEvent> {
    readers++;
    try {
      yield* events;
    } finally {
      readers--;
    }
  }

  return {
    ...methodsOn(hosted),
    run: (agentId, message, given = {}) => run(hosted, agentId, message, given),
    stream: (agentId, message, given = {}) => stream(hosted, agentId, message, given),
    events: (given) => counted(hosted.events(given)),
    address: hosted.address && { url: hosted.address.url, token: hosted.address.token },
    close,
    [Symbol.asyncDispose]: close,
  };
}

function methodsOn(client: Client): Methods {
  const methods = (Object.keys(operations) as CallName[]).map((name) => [
    name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()),
    // A result may share its parts with rows that the store remembers.
    (input = {}, options?: CallOptions) => client.call(name, input, options).then(structuredClone),
  ]);
  return Object.fromEntries(methods);
}
