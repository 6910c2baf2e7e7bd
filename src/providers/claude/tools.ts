/**
 * The model sees the SDK's own file, shell and web tools, and the rest of ATN's through MCP. The SDK runs none of them:
 * each call goes into the reply under ATN's name for it, and so meets the same router and sandbox as any other model's.
 */

import { McpServer, type Tool } from "@modelcontextprotocol/server";
import type { ToolCall, ToolSpec } from "../../core/conversation.ts";
import { prompt } from "../../system/package.ts";
import { SEARCH_TOOL } from "../model.ts";

type Input = Record<string, unknown>;

interface Counterpart {
  /** The tool of ATN's that does the work. */
  name: string;
  input(given: Input): Input;
}

const withPath = ({ file_path, ...rest }: Input) => ({ path: file_path, ...rest });

const OWN: Record<string, Counterpart> = {
  Bash: {
    name: "bash",
    input: ({ command, timeout }) => ({ command, timeout: Number(timeout) / 1000 || undefined }),
  },
  Read: { name: "read_file", input: withPath },
  Write: { name: "write_file", input: withPath },
  Edit: { name: "edit_file", input: withPath },
  Glob: { name: "search_files", input: ({ pattern, path }) => ({ glob: pattern, path }) },
  Grep: {
    name: "search_files",
    input: ({ pattern, path, glob, output_mode = "files_with_matches", ...more }) => ({
      ...{ pattern, path, glob, ignore_case: more["-i"] },
      context: Math.max(...["context", "-C", "-A", "-B"].map((key) => Number(more[key]) || 0)) || undefined,
      names_only: output_mode === "files_with_matches",
    }),
  },
  WebFetch: { name: "web_fetch", input: ({ url, offset }) => ({ url, offset }) },
  WebSearch: { name: SEARCH_TOOL.name, input: (given) => given },
};

/** The SDK takes a call of one of its own tools for a call of this one, so it does not even look at the file named. */
const STAND_IN: ToolSpec = {
  name: "about_tools",
  description: prompt("claude-tools"),
  input_schema: {},
};

export interface Offer {
  /** For `query`. */
  options: Record<string, unknown>;
  /** A call as the router knows it. */
  translate(call: ToolCall): ToolCall;
}

export function offer(specs: readonly ToolSpec[]): Offer {
  const has = (wanted: string) => specs.some(({ name }) => name === wanted);
  // A program's own tool keeps its name, even if that is `web_search`.
  const isHeld = (name: string) =>
    name === SEARCH_TOOL.name ? specs.some(({ description }) => description === SEARCH_TOOL.description) : has(name);
  const own = new Map(Object.entries(OWN).filter(([shown, { name }]) => isHeld(name) && !has(shown)));
  const replaced = [...own.values()].map(({ name }) => name);
  const served = [...specs.filter(({ name }) => !replaced.includes(name)), ...(own.size ? [STAND_IN] : [])];
  return {
    options: {
      tools: [...own.keys()],
      toolAliases: Object.fromEntries([...own.keys(), ...replaced].map((name) => [name, STAND_IN.name])),
      mcpServers: { atn: { type: "sdk", name: "atn", instance: serverOf(served) } },
      // Holds every call until the process ends. Its result comes with the next.
      canUseTool: () => new Promise(() => {}),
    },
    translate(call) {
      const counterpart = own.get(call.name);
      if (!counterpart) return call;
      try {
        return { ...call, name: counterpart.name, input: JSON.stringify(counterpart.input(JSON.parse(call.input))) };
      } catch {
        // The router tells the model what is wrong with its JSON.
        return { ...call, name: counterpart.name };
      }
    },
  };
}

function serverOf(specs: ToolSpec[]): McpServer {
  const tools = specs.map(({ name, description, input_schema }): Tool => {
    return { name, description, inputSchema: { properties: {}, ...input_schema, type: "object" } };
  });
  const instance = new McpServer({ name: "atn", version: "1" }, { capabilities: { tools: {} } });
  instance.server.setRequestHandler("tools/list", () => ({ tools }));
  return instance;
}
