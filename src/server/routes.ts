/** A route for each entry of the table. */
import { Hono } from "hono";
import { AtnError } from "../core/errors.ts";
import type { Client } from "../runtime/client.ts";
import { givingWay } from "../system/give-way.ts";
import type { ReadBody } from "./bodies.ts";
import type { Env, Exchange } from "./options.ts";
import { departureOf, parseJson } from "./request.ts";
import { callTable, type Endpoint, type InputSchema, invoke, schemaOf, statusOf } from "./table.ts";

type Fields = NonNullable<InputSchema["properties"]>;
type Input = Record<string, unknown>;

const BOOLEANS = new Map(Object.entries({ true: true, 1: true, "": true, false: false, 0: false }));

export function callRoutes(client: Client, read: ReadBody): Hono<Env> {
  const routes = new Hono<Env>();

  function make(c: Exchange, call: Endpoint, input: Input): Promise<unknown> {
    return invoke(client, call, input, { signal: departureOf(c), idempotencyKey: c.req.header("idempotency-key") });
  }

  for (const call of callTable.values()) {
    let known: Fields | undefined;
    routes.on(call.method, call.path, async (c) => {
      known ??= schemaOf(call).properties ?? {};
      const query = c.req.query() as Record<string, string>;
      const input = { ...typed(query, known), ...(await bodyOf(c, read)), ...typed(c.req.param(), known) };
      const result = await make(c, call, input);
      const cursor = nextCursor(known, input, result);
      if (cursor) c.header("link", `<${c.req.path}?${new URLSearchParams({ ...query, ...cursor })}>; rel="next"`);
      return c.json(result as object, statusOf(call));
    });
  }

  routes.post("/calls/:name", async (c) => {
    const call = callTable.get(c.req.param("name"));
    if (!call) throw new AtnError("missing", "There is no such operation. /api/openapi.json lists them.");
    return c.json((await make(c, call, await bodyOf(c, read))) as object, statusOf(call));
  });
  return routes;
}

/** A body is JSON whatever its type says, since `curl -d` calls it a form. */
async function bodyOf(c: Exchange, read: ReadBody): Promise<Input> {
  const text = c.req.method === "GET" ? "" : new TextDecoder().decode(await read(c));
  const body = text.trim() ? await givingWay(() => parseJson(text)) : {};
  if (typeof body === "object" && body !== null && !Array.isArray(body)) return body as Input;
  throw new AtnError("invalid", "The body must be a JSON object.");
}

/** Text that is not of its field's type is left as it is, for the schema to complain of. */
function typed(texts: Record<string, string>, fields: Fields): Input {
  function convert(text: string, type?: string): unknown {
    if (type === "boolean") return BOOLEANS.get(text.toLowerCase()) ?? text;
    return (type === "integer" || type === "number") && /^-?\d+(\.\d+)?$/.test(text) ? Number(text) : text;
  }
  return Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, convert(text, fields[name]?.type)]));
}

/** A list that takes `after` runs oldest first. One that takes `before` is paged backwards, unless `after` is given. */
function nextCursor({ limit, after, before }: Fields, input: Input, page: unknown): Record<string, string> | undefined {
  if (!Array.isArray(page) || page.length !== (input.limit ?? limit?.default)) return undefined;
  const cursorAt = (index: number) => page.at(index).seq ?? page.at(index).id;
  if (before && input.after === undefined) return { before: cursorAt(after ? 0 : -1) };
  return after && { after: cursorAt(-1) };
}
