/** The OpenAPI description, from the schemas that check the requests. */

import { version } from "../system/package.ts";
import { jsonSchemaOf } from "../tools/tool.ts";
import { EventQuery } from "./events.ts";
import { STATUSES } from "./failure.ts";
import { callTable, type Endpoint, type InputSchema, schemaOf, statusOf } from "./table.ts";

const TEXT = { type: "string" };
const json = (schema: object = {}) => ({ "application/json": { schema } });
const header = (name: string, description: string) => ({ name, in: "header", description, schema: TEXT });
const inPath = (name: string, schema: object) => ({ name, in: "path", required: true, schema });

const IDEMPOTENCY = header("Idempotency-Key", "A repeat with the same key changes nothing, and gets the first answer");
const LINK = { Link: { description: 'The next page, as rel="next", if this one is full', schema: TEXT } };

function responses(status: number, description: string, more: object = { content: json() }) {
  return { [status]: { description, ...more }, default: { $ref: "#/components/responses/Error" } };
}

function inQuery({ properties = {}, required = [] }: InputSchema) {
  return Object.entries(properties).map(([name, { description, ...schema }]) => ({
    ...{ name, in: "query", description, schema },
    required: required.includes(name),
  }));
}

function operationOf(call: Endpoint) {
  const { properties = {}, required = [], ...schema } = schemaOf(call);
  const named = call.path.split("/").flatMap((part) => (part.startsWith(":") ? [part.slice(1)] : []));
  const rest = {
    ...schema,
    properties: Object.fromEntries(Object.entries(properties).filter(([name]) => !named.includes(name))),
    required: required.filter((name) => !named.includes(name)),
  };
  const hasBody = call.method === "POST" || call.method === "PATCH";
  const status = statusOf(call);
  return {
    operationId: call.name,
    description: call.description,
    parameters: [
      ...named.map((name) => inPath(name, properties[name] ?? TEXT)),
      ...(hasBody ? [] : inQuery(rest)),
      ...(call.method === "GET" || call.waits ? [] : [IDEMPOTENCY]),
    ],
    ...(hasBody && { requestBody: { required: rest.required.length > 0, content: json(rest) } }),
    responses: responses(status, status === 202 ? "The message is stored" : "The result", {
      content: json(),
      ...(properties.limit && (properties.after || properties.before) && { headers: LINK }),
    }),
  };
}

const OTHER_PATHS = {
  "/api/calls/{name}": {
    post: {
      operationId: "call",
      description: "Make any of the other calls by its operationId, with all its input in the body.",
      parameters: [inPath("name", { enum: [...callTable.keys()] }), IDEMPOTENCY],
      requestBody: { content: json({ type: "object" }) },
      responses: { ...responses(200, "The result"), ...responses(202, "The message is stored") },
    },
  },
  "/api/events": {
    get: {
      operationId: "follow_events",
      description: "Follow events as server-sent events. An expired cursor gets status 410.",
      parameters: [
        ...inQuery({ ...jsonSchemaOf(EventQuery), type: "object" }),
        header("Last-Event-ID", "The id of the last event seen"),
      ],
      responses: responses(200, "An event as JSON in each data line", { content: { "text/event-stream": {} } }),
    },
  },
  "/api/mcp": {
    post: {
      operationId: "mcp",
      description: "The Model Context Protocol, over streamable HTTP.",
      requestBody: { required: true, content: json({ type: "object" }) },
      responses: responses(200, "A JSON-RPC response", { content: { ...json(), "text/event-stream": {} } }),
    },
  },
  "/api/openapi.json": {
    get: { operationId: "get_openapi", description: "This document.", responses: responses(200, "OpenAPI 3.1") },
  },
  "/hooks/{id}": {
    post: {
      operationId: "deliver_webhook",
      description: "Start an execution of an agent that has a webhook.",
      security: [{ signature: [] }, { secret: [] }],
      parameters: [
        inPath("id", TEXT),
        header("X-GitHub-Event", "Given to the agent as `event`"),
        header("X-GitHub-Delivery", "A delivery that has been seen before is dropped"),
        IDEMPOTENCY,
      ],
      requestBody: { content: { ...json(), "application/x-www-form-urlencoded": {}, "text/plain": {} } },
      responses: responses(202, "The delivery is stored"),
    },
  },
  "/healthz": {
    get: {
      operationId: "get_health",
      description: "Whether its store can be written. If not, the status is 503.",
      security: [],
      responses: responses(200, "It can"),
    },
  },
};

const FAILURE = {
  type: "object",
  required: ["error"],
  properties: {
    error: {
      type: "object",
      required: ["code", "message"],
      properties: { code: { enum: Object.keys(STATUSES) }, message: TEXT },
    },
  },
};

export function describeApi() {
  const paths: Record<string, object> = {};
  for (const call of callTable.values()) {
    const path = `/api${call.path.replace(/:(\w+)/g, "{$1}")}`;
    paths[path] = { ...paths[path], [call.method.toLowerCase()]: operationOf(call) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "ATN", version, description: "The caller is the owner, and every agent is beneath the owner." },
    security: [{ token: [] }],
    paths: { ...paths, ...OTHER_PATHS },
    components: {
      responses: { Error: { description: "What was wrong, and what to do about it", content: json(FAILURE) } },
      securitySchemes: {
        token: { type: "http", scheme: "bearer", description: "The token of daemon.json" },
        secret: { type: "http", scheme: "bearer", description: "The secret of the agent's webhook" },
        signature: { type: "apiKey", in: "header", name: "X-Hub-Signature-256" },
      },
    },
  };
}
