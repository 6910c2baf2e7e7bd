/** Writes the pages of `docs/reference/` from the schemas, the table of operations and the list of commands. */
import { type CommandEntry, GROUPS } from "../src/cli/commands.ts";
import { describeApi } from "../src/server/openapi.ts";
import { cell, fieldsIn, fieldTable, page, type Schema, sentence, table } from "./markdown.ts";

const DURATION = "A duration is a number of seconds, or an interval such as `30s` or `1h30m`.";
const PLACES = "`a[]` stands for each item of the list `a`, and `a.NAME` for each entry of the mapping `a`.";

/** The sections for the kinds of a step or a channel, which its `type` tells apart. */
function kinds(title: string, { oneOf = [] }: Schema, fieldsOf: (kind: Schema) => Schema): string[] {
  return oneOf.flatMap((kind) => [`### ${title}: ${kind.properties?.type?.const}`, fieldTable(fieldsOf(kind))]);
}

function without({ properties = {}, ...schema }: Schema, ...names: string[]): Schema {
  return { ...schema, properties: Object.fromEntries(Object.entries(properties).filter(([n]) => !names.includes(n))) };
}

export function agentPage(schema: Schema): string {
  const step = schema.properties?.steps?.items ?? {};
  return page("Fields of an agent file", [
    `[Agent files](../agent-files.md) explains how they are used. Every top-level field is optional. ${DURATION} ${PLACES}`,
    fieldTable(schema),
    "## Steps",
    "Each step has a `type` and a `config`, and may have these:",
    fieldTable(without(step.oneOf?.[0] ?? {}, "type", "config")),
    "The keys of `config` depend on the type.",
    ...kinds("Type", step, (kind) => kind.properties?.config ?? {}),
  ]);
}

export function configPage(schema: Schema): string {
  const channel = schema.properties?.channels?.additionalProperties as Schema;
  return page("Settings in config.yaml", [
    `[Configuration](../configuration.md) explains how they are used. Every top-level setting is optional. ${DURATION} ${PLACES}`,
    fieldTable(schema),
    "## Channels",
    "Each entry of `channels` has a `type`, and the keys of that type.",
    ...kinds("Type", channel, (kind) => without(kind, "type")),
  ]);
}

export function commandsPage(): string {
  function section(entry: CommandEntry, parent: string): string[] {
    const { usage, summary, details, options = [], examples, commands = [] } = entry;
    const rows = options.map(([flags, description]) => [cell(`\`${flags}\``), cell(description)]);
    return [
      `### ${parent} ${usage.split(" ")[0]}`,
      `\`${parent} ${usage}\``,
      [sentence(summary), details].filter(Boolean).join(" "),
      table(["option", "meaning"], rows),
      ["```sh", ...examples, "```"].join("\n"),
      ...commands.flatMap((each) => section(each, `${parent} ${usage}`)),
    ];
  }
  return page("Commands and options", [
    "This is what `--help` prints for each command. Every command also takes `--json`, and then prints one JSON value. " +
      "[Commands](../commands.md) explains the output, exit statuses and signals.",
    ...Object.entries(GROUPS).flatMap(([group, entries]) => [
      `## ${group}`,
      ...entries.flatMap((entry) => section(entry, "atn")),
    ]),
  ]);
}

type Content = { content?: Record<string, { schema?: Schema; "x-data-schema"?: Schema }> };

interface Route {
  operationId: string;
  description: string;
  parameters?: { name: string; in: string; required?: boolean; description?: string; schema: Schema }[];
  requestBody?: Content;
  responses: Record<string, Content>;
}

/** A route's path, query and body as one object, which is how the library and MCP take them. */
function inputOf({ parameters = [], requestBody }: Route): Schema {
  const body = requestBody?.content?.["application/json"]?.schema ?? {};
  const given = parameters.filter((each) => each.in !== "header");
  const fields = given.map(({ name, description, schema }) => [name, { ...schema, description }]);
  return {
    properties: { ...Object.fromEntries(fields), ...body.properties },
    required: [...given.filter(({ required }) => required).map(({ name }) => name), ...(body.required ?? [])],
  };
}

function resultOf({ responses }: Route, named: Record<string, Schema>): string {
  const [{ schema = {}, "x-data-schema": event } = {}] = Object.values(Object.values(responses)[0]?.content ?? {});
  const shape = fieldsIn(event ?? schema, named);
  return shape && `Result: ${shape}.`;
}

export function operationsPage(agentFields: string[]): string {
  const { paths, components } = describeApi();
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods as Record<string, Route>).map(([method, route]) => ({
      ...route,
      line: `\`${method.toUpperCase()} ${path}\``,
    })),
  );
  const index = routes.map(({ operationId: name, line }) => [`[\`${name}\`](#${name})`, line]);
  return page("Operations", [
    "Each operation is an [HTTP route](../api.md). Those above `call` are also [MCP tools](../mcp-server.md) and " +
      "[library calls](../library.md) of the same name. `GET /api/openapi.json` has the whole schema of each input, " +
      "result and error. A name such as `StoredEvent` is that of a schema there, and `?` marks a field that may be absent.",
    table(["operation", "route"], index),
    ...routes.flatMap((route) => {
      const input = route.operationId === "call" ? {} : inputOf(route);
      const takesAgent = agentFields.every((name) => input.properties?.[name]);
      return [
        `## ${route.operationId}`,
        route.line,
        route.description,
        takesAgent ? "It takes the [fields of an agent file](agent-files.md)." : "",
        fieldTable(takesAgent ? without(input, ...agentFields) : input),
        resultOf(route, components.schemas),
      ];
    }),
  ]);
}
