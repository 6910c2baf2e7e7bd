/** The OpenAPI description. Inputs come from the schemas that check them, and results from their types. */
import { version } from "../system/package.ts";
import { EventQuery } from "./events.ts";
import type { Code } from "./failure.ts";
import { documented, inputSchemaOf } from "./inputs.ts";
import { readResultSchemas } from "./results.ts";
import { callTable, type Endpoint, type InputSchema, statusOf } from "./table.ts";

const TEXT = { type: "string" };
const json = (schema: object = {}) => ({ "application/json": { schema } });
const header = (name: string, description: string) => ({ name, in: "header", description, schema: TEXT });
const inPath = (name: string, { description, ...schema }: Record<string, unknown>) => ({
  name,
  in: "path",
  required: true,
  description,
  schema,
});

const IDEMPOTENCY = header("Idempotency-Key", "A repeat with the same key changes nothing, and gets the first answer");
const LINK = { Link: { description: 'The next page, as rel="next", if this one is full', schema: TEXT } };

const ERRORS: Record<number, [name: string, code: Code, description: string]> = {
  400: ["Invalid", "invalid", "The input is wrong"],
  401: ["Unauthorized", "refused", "The token, or a webhook's secret, is missing or wrong"],
  403: ["Forbidden", "refused", "The Host or Origin header is not one of ATN's"],
  404: ["Missing", "missing", "Something that the request names does not exist"],
  409: ["Refused", "refused", "The request is valid, but the present state does not allow it"],
  410: ["Expired", "missing", "The events after that cursor are no longer kept"],
  413: ["TooLarge", "too_large", "The request is past a limit"],
  500: ["Internal", "internal", "ATN has a bug. The host's output has the cause"],
  503: ["Unavailable", "unavailable", "The store cannot be used, the body came too slowly, or the host is stopping"],
};
const CALL_ERRORS = [400, 401, 403, 404, 409, 413, 500, 503];

const objectOf = (properties: object) => ({ type: "object", properties, required: Object.keys(properties) });
const exactly = (text: string) => ({ type: "string", enum: [text] });
const failure = (code: Code) => objectOf({ error: objectOf({ code: exactly(code), message: TEXT }) });
const answer = (description: string, schema?: object) => ({ description, content: json(schema) });

function errors(statuses: number[]) {
  return Object.fromEntries(statuses.map((each) => [each, { $ref: `#/components/responses/${ERRORS[each]?.[0]}` }]));
}

function inQuery({ properties = {}, required = [] }: InputSchema) {
  return Object.entries(properties).map(([name, { description, ...schema }]) => ({
    name,
    in: "query",
    required: required.includes(name),
    description,
    schema,
  }));
}

function operationOf(call: Endpoint, result: object | undefined) {
  const { description, input } = documented(call);
  const { properties = {}, required = [], ...schema } = input;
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
    description,
    parameters: [
      ...named.map((name) => inPath(name, properties[name] ?? TEXT)),
      ...(hasBody ? [] : inQuery(rest)),
      ...(call.access === "write" && !call.waits ? [IDEMPOTENCY] : []),
    ],
    ...(hasBody && { requestBody: { required: rest.required.length > 0, content: json(rest) } }),
    responses: {
      [status]: {
        ...answer(status === 202 ? "The message is stored" : "The result", result),
        ...(properties.limit && (properties.after || properties.before) && { headers: LINK }),
      },
      ...errors(CALL_ERRORS),
    },
  };
}

function otherPaths(results: Record<string, object>) {
  const health = (status: string) => objectOf({ status: exactly(status) });
  const events = { schema: { type: "string" }, "x-data-schema": results.follow_events };
  return {
    "/api/calls/{name}": {
      post: {
        operationId: "call",
        description: "Make any of the other calls by its operationId, with all its input in the body.",
        parameters: [inPath("name", { type: "string", enum: [...callTable.keys()] }), IDEMPOTENCY],
        requestBody: { content: json({ type: "object" }) },
        responses: {
          200: answer("The result, as that call's own route describes it"),
          202: answer("The message is stored. The result is as that call's own route describes it"),
          ...errors(CALL_ERRORS),
        },
      },
    },
    "/api/events": {
      get: {
        operationId: "follow_events",
        description: "Follow events as server-sent events.",
        parameters: [...inQuery(inputSchemaOf(EventQuery)), header("Last-Event-ID", "The id of the last event seen")],
        responses: {
          200: { description: "Each data line holds an AtnEvent as JSON", content: { "text/event-stream": events } },
          ...errors([400, 401, 403, 410, 500, 503]),
        },
      },
    },
    "/api/mcp": {
      post: {
        operationId: "mcp",
        description: "The Model Context Protocol, over streamable HTTP.",
        requestBody: { required: true, content: json({ type: "object" }) },
        responses: {
          200: { description: "A JSON-RPC response", content: { ...json(), "text/event-stream": {} } },
          202: { description: "The notification was accepted" },
          ...errors([401, 403, 413, 500, 503]),
          "4XX": answer("The request breaks the protocol", { type: "object", required: ["error"] }),
        },
      },
    },
    "/api/openapi.json": {
      get: {
        operationId: "get_openapi",
        description: "Get the OpenAPI description of this API.",
        responses: { 200: answer("OpenAPI 3.1", { type: "object" }), ...errors([401, 403, 500, 503]) },
      },
    },
    "/hooks/{id}": {
      post: {
        operationId: "deliver_webhook",
        description: "Start an execution of an agent that has a webhook.",
        security: [{ signature: [] }, { secret: [] }],
        parameters: [
          inPath("id", { ...TEXT, description: "The agent's id" }),
          header("X-GitHub-Event", "The agent gets this as `event`"),
          header("X-GitHub-Delivery", "A delivery that has been seen before is dropped"),
          IDEMPOTENCY,
        ],
        requestBody: { content: { ...json(), "application/x-www-form-urlencoded": {}, "text/plain": {} } },
        responses: {
          202: answer("The delivery is stored", results.deliver_webhook),
          ...errors(CALL_ERRORS),
        },
      },
    },
    "/healthz": {
      get: {
        operationId: "get_health",
        description: "Check that the store can be written. This needs no token.",
        security: [],
        responses: {
          200: answer("The store can be written", health("ok")),
          503: answer("It cannot, or the host is stopping", { anyOf: [health("unavailable"), failure("unavailable")] }),
        },
      },
    },
  };
}

export function describeApi() {
  const { results, components } = readResultSchemas();
  const paths: Record<string, object> = {};
  for (const call of callTable.values()) {
    const path = `/api${call.path.replace(/:(\w+)/g, "{$1}")}`;
    paths[path] = { ...paths[path], [call.method.toLowerCase()]: operationOf(call, results[call.name]) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "ATN", version, description: "The caller is the owner. Later versions may add fields to results." },
    security: [{ token: [] }],
    paths: { ...paths, ...otherPaths(results) },
    components: {
      ...components,
      responses: Object.fromEntries(
        Object.values(ERRORS).map(([name, code, description]) => [name, answer(description, failure(code))]),
      ),
      securitySchemes: {
        token: { type: "http", scheme: "bearer", description: "The token of daemon.json" },
        secret: { type: "http", scheme: "bearer", description: "The secret of the agent's webhook" },
        signature: { type: "apiKey", in: "header", name: "X-Hub-Signature-256" },
      },
    },
  };
}
