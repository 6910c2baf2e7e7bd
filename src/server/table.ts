/** The operations as the routes, OpenAPI and the MCP tools see them. */
import type { z } from "zod";
import { everyOperation } from "../operations/table.ts";
import type { CallName, CallOptions, Client } from "../runtime/client.ts";
import { jsonSchemaOf } from "../tools/tool.ts";

export interface Endpoint {
  name: CallName;
  description: string;
  input: z.ZodType;
  shown?: z.ZodType | undefined;
  access: "read" | "write" | "host";
  waits?: true | undefined;
  method: string;
  /** Under `/api`, with `:name` for each part that is a field of the input. */
  path: string;
}

export interface InputSchema {
  type: "object";
  properties?: Record<string, { type?: string; description?: string | undefined; default?: unknown }>;
  required?: string[];
}

export const callTable: ReadonlyMap<string, Endpoint> = new Map(
  [...everyOperation].map(([name, entry]) => {
    const [method = "", path = ""] = entry.route.split(" ");
    return [name, { ...entry, name: name as CallName, method, path }];
  }),
);

export function schemaOf({ shown, input }: Endpoint): InputSchema {
  return { ...jsonSchemaOf(shown ?? input), type: "object" };
}

/** A call that stores a message is only accepted: the work comes later. */
export function statusOf({ method, path }: Endpoint): 200 | 202 {
  return method === "POST" && /\/(messages|runs|trigger)$/.test(path) ? 202 : 200;
}

/** Makes a call with input that the client has yet to check. */
export function invoke(client: Client, { name }: Endpoint, input: unknown, options: CallOptions): Promise<unknown> {
  return client.call(name, input as never, options);
}
