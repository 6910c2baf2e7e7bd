/** The table, and the pipelines that are exposed, as MCP tools. */
import { randomUUID } from "node:crypto";
import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  type Tool,
  type ToolAnnotations,
} from "@modelcontextprotocol/server";
import { AtnError } from "../core/errors.ts";
import { isOpen } from "../core/lifecycle.ts";
import { outputText } from "../core/text.ts";
import { checkerFor } from "../definitions/json-schema.ts";
import type { Client } from "../runtime/client.ts";
import { checkDepth } from "./limits.ts";
import { callTable, type Endpoint, invoke, schemaOf, statusOf } from "./table.ts";

export interface ToolOptions {
  cwd?: string | undefined;
  signal?: AbortSignal | undefined;
}

type Input = Record<string, unknown>;

/** Besides the calls that send a message, these can set an agent to work, and an agent can do anything. */
const STARTING = [
  "create_agent",
  "run_workflow",
  "update_agent",
  "activate_agent",
  "approve",
  "reload",
  "trust_project",
];
const GENTLE = ["clear_inbox", "deactivate_agent", "deny"];

function hintsOf(call: Endpoint): ToolAnnotations {
  if (call.method === "GET" || call.waits || ["check_definition", "expand_command"].includes(call.name)) {
    return { readOnlyHint: true, openWorldHint: false };
  }
  const starts = statusOf(call) === 202 || STARTING.includes(call.name);
  return { readOnlyHint: false, destructiveHint: !GENTLE.includes(call.name), openWorldHint: starts };
}

const fixedTools = new Map(
  [...callTable].map(([name, call]): [string, Tool] => {
    const inputSchema = { properties: {}, ...schemaOf(call) } as Tool["inputSchema"];
    return [name, { name, description: call.description, inputSchema, annotations: hintsOf(call) }];
  }),
);

export async function listTools(client: Client): Promise<Tool[]> {
  const pipelines = (await client.call("list_pipelines", {})).map(
    ({ name, title, description, input_schema }): Tool => ({
      ...{ name, title, description },
      inputSchema: { ...input_schema, type: "object" },
      annotations: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
    }),
  );
  return [...fixedTools.values(), ...pipelines];
}

/** What ATN refuses is a result, which a model reads and can act on. */
export async function callTool(client: Client, name: string, input: Input, options: ToolOptions) {
  const { cwd, signal } = options;
  try {
    checkDepth(input);
    const call = callTable.get(name);
    if (!call) return await callPipeline(client, name, input, options);
    const where = cwd && fixedTools.get(name)?.inputSchema.properties?.cwd ? { cwd } : {};
    const result = await invoke(client, call, { ...where, ...input }, { signal, ...once() });
    return resultOf(JSON.stringify(result), Array.isArray(result) ? { items: result } : result);
  } catch (error) {
    if (error instanceof AtnError) return { ...resultOf(error.message), isError: true };
    throw error;
  }
}

/** A client whose host ends may make its call again, on the next. */
function once() {
  return { idempotencyKey: randomUUID() };
}

function resultOf(text: string, data?: unknown): CallToolResult {
  return { content: [{ type: "text", text }], ...(data !== undefined && { structuredContent: data as Input }) };
}

async function callPipeline(client: Client, name: string, data: Input, { cwd, signal }: ToolOptions) {
  const pipeline = (await client.call("list_pipelines", {})).find((each) => each.name === name);
  if (!pipeline) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool "${name}".`);
  const fault = (await checkerFor(pipeline.input_schema))(data);
  if (fault) throw new AtnError("invalid", `The input does not match the tool's schema: ${fault}`);
  const started = await client.call("start_run", { agent_id: pipeline.agent_id, data, cwd }, once());
  const result = await client.call("get_result", started, { signal });
  const { execution_id, status, error, output } = result;
  if (isOpen(status)) return resultOf(`It is still ${status}. Call get_result for ${execution_id}.`, result);
  if (error !== null) return { ...resultOf(error, result), isError: true };
  return resultOf(outputText(output) || "[No output]", result);
}
