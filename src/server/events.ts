/** The events, as server-sent events. The next is read from the store only when the socket has taken the last. */
import { once } from "node:events";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import type { AtnEvent } from "../core/events.ts";
import { parse } from "../core/parse.ts";
import { AgentId, ExecutionId } from "../operations/operation.ts";
import type { Client } from "../runtime/client.ts";
import { describeError, fail } from "./failure.ts";
import type { Exchange } from "./options.ts";
import { departureOf } from "./request.ts";

/** Proxies drop a silent connection, and the page takes silence for a daemon that hangs. */
const KEEP_ALIVE_MS = 3000;
/** nginx holds a response back unless it is told not to. */
const HEADERS = { "content-type": "text/event-stream", "x-accel-buffering": "no" };

export const EventQuery = z
  .strictObject({
    after: z
      .string()
      .regex(/^\d{1,15}$/, "expected the id of an event")
      .describe("Begin after the event with this id. A Last-Event-ID header overrides it. Default: from now"),
    agent_id: AgentId.describe("Send only this agent's events"),
    execution_id: ExecutionId.describe("Send only this execution's events"),
    type: z
      .string()
      .describe("Send only these types or families, separated by commas, such as `execution,model.completed`"),
    live: z.enum(["true", "false"]).describe("false leaves out the events that are not stored"),
  })
  .partial();

function filterOf({ agent_id, execution_id, type, live }: z.infer<typeof EventQuery>): (event: AtnEvent) => boolean {
  const types = type ? type.split(",").map((each) => each.trim()) : undefined;
  return (event) =>
    (!agent_id || event.agent_id === agent_id) &&
    (!execution_id || event.execution_id === execution_id) &&
    (!types || types.some((each) => event.type === each || event.type.startsWith(`${each}.`))) &&
    (live !== "false" || event.id !== null);
}

export async function serveEvents(c: Exchange, client: Client): Promise<Response> {
  const { incoming, outgoing } = c.env;
  const resumed = c.req.header("last-event-id");
  const query = parse(EventQuery, { ...c.req.query(), ...(resumed && { after: resumed }) });
  const isWanted = filterOf(query);
  if (incoming.method === "HEAD") return c.body(null, 200, HEADERS);
  const signal = departureOf(c);

  const newest = (await client.call("get_open_work", {})).last_event_id;
  const after = Number(query.after ?? newest);
  const events = client.events({ after, signal })[Symbol.asyncIterator]();
  const first = events.next();
  // Any other cursor has an event after it or has expired, so this is quick, and the status can say which.
  const fault = after !== newest && (await first.catch((error: Error) => error));
  if (fault instanceof AtnError && fault.code === "missing") return fail(c, "missing", fault.message, 410);

  outgoing.writeHead(200, HEADERS);
  outgoing.write(": open\n\n");
  const keepAlive = setInterval(() => outgoing.writableNeedDrain || outgoing.write(": alive\n\n"), KEEP_ALIVE_MS);
  try {
    for (let next = await first; !next.done; next = await events.next()) {
      const event = next.value;
      if (!isWanted(event)) continue;
      const frame = `${event.id === null ? "" : `id: ${event.id}\n`}data: ${JSON.stringify(event)}\n\n`;
      if (!outgoing.write(frame)) await once(outgoing, "drain", { signal });
    }
  } catch (error) {
    if (!signal.aborted) outgoing.write(`event: error\ndata: ${JSON.stringify({ error: describeError(error) })}\n\n`);
  } finally {
    clearInterval(keepAlive);
    await events.return?.();
    outgoing.end();
  }
  return RESPONSE_ALREADY_SENT;
}
