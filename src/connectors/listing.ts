import { hash } from "node:crypto";
import { z } from "zod";
import { AtnError } from "../core/errors.ts";
import type { Tool, ToolOutput } from "../tools/tool.ts";
import { isObject, objectSchema } from "./schema.ts";

const LONGEST_NAME = 64;

/** More lenient than the SDK's schema, under which one sloppy tool would hide all of a server's others. */
export const Listed = z.object({
  name: z.string(),
  title: z.string().catch(""),
  description: z.string().catch(""),
  inputSchema: z.record(z.string(), z.unknown()).catch({}),
  annotations: z.record(z.string(), z.unknown()).catch({}),
  execution: z.record(z.string(), z.unknown()).catch({}),
});
export type Listed = z.infer<typeof Listed>;

type CallTool = (tool: Listed, input: Record<string, unknown>, signal: AbortSignal) => Promise<ToolOutput>;

/** A server's list as tools for a model, in an order that does not depend on the server's. */
export function toTools(id: string, ids: string[], listed: Listed[], call: CallTool): Tool[] {
  // A tool that runs only as an MCP task refuses every plain call.
  const callable = listed.filter((tool) => tool.execution.taskSupport !== "required");
  const byName = new Map(callable.map((tool) => [toolName(id, tool.name, ids), tool]));
  return [...byName]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, tool]) => ({
      name,
      description: tool.description || tool.title || tool.name,
      input_schema: objectSchema(tool.inputSchema),
      readOnly: tool.annotations.readOnlyHint === true,
      repeatable: tool.annotations.readOnlyHint === true || tool.annotations.idempotentHint === true,
      async run(input, { signal }) {
        const fields = input ?? {};
        if (!isObject(fields)) throw new AtnError("invalid", `The input of ${name} must be a JSON object.`);
        return call(tool, fields, signal);
      },
    }));
}

/** Depends on no other tool, so that a name in an `approve` list never passes from one tool to another. */
export function toolName(id: string, tool: string, ids: string[]): string {
  const plain = `mcp_${id}_${tool}`;
  const suffix = `_${hash("sha256", JSON.stringify([id, tool])).slice(0, 8)}`;
  const hashed = (name: string) => name.replace(/[^\w-]/g, "_").slice(0, LONGEST_NAME - suffix.length) + suffix;
  const looksHashed = /_[0-9a-f]{8}$/.test(plain);
  const name = /^[\w-]+$/.test(plain) && plain.length <= LONGEST_NAME && !looksHashed ? plain : hashed(plain);
  // `mcp_a_b_c` could be the tool `b_c` of `a`, or `c` of `a_b`. The longer id keeps all names that begin so.
  const isClaimed = ids.some((other) => other.length > id.length && name.startsWith(`mcp_${other}_`));
  return isClaimed ? hashed(`mcp_${id}_-${tool}`) : name;
}
