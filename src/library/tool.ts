import type { z } from "zod";
import { AtnError } from "../core/errors.ts";
import { abortable } from "../system/abortable.ts";
import * as tools from "../tools/tool.ts";

/** What a tool is told of the call that it serves. */
export interface ToolCallContext<Context = unknown> {
  agentId: string;
  executionId: string;
  /** What your program gave as the run's `context`, in the whole tree and after a restart. */
  context: Context;
  /** The absolute path of the agent's workspace. Your own code is not confined to it. */
  workspace: string;
  /** Aborted when the execution ends, or ATN is closed. */
  signal: AbortSignal;
}

/** A tool of your own, for `createAtn({ tools })`. An agent has it once its `tools` list names it. */
export interface CustomTool<Input extends z.ZodType = z.ZodType, Context = unknown> {
  /** Up to 64 letters, digits, `_` and `-`. */
  name: string;
  /** Tells the model what the tool does, and when to use it. */
  description: string;
  /** A zod 4 object. A call that does not match it never reaches `run`. */
  input: Input;
  /** It changes nothing, so calls run side by side, and agents that cannot write may use it. False unless given. */
  readOnly?: boolean;
  /** A call that a crash cut off may be made again. Otherwise its outcome is reported as unknown. As `readOnly`, unless given. */
  repeatable?: boolean;
  /** The model gets a string as it is, any other value as JSON, and what is thrown as an error. */
  run(input: z.output<Input>, context: ToolCallContext<Context>): unknown;
}

/** Defines a tool, with the type of `run`'s input inferred from its schema. */
export function defineTool<Input extends z.ZodType, Context = unknown>(
  tool: CustomTool<Input, Context>,
): CustomTool<Input, Context> {
  return tool;
}

export function toTool(custom: CustomTool): tools.Tool {
  const invalid = (message: string) => new AtnError("invalid", `The tool "${custom.name}": ${message}`);
  if (!/^[\w-]{1,64}$/.test(custom.name ?? "")) throw invalid("a name is up to 64 letters, digits, _ and -.");
  if (!custom.input?._zod || tools.jsonSchemaOf(custom.input).type !== "object") {
    throw invalid("its input must be an object schema of zod 4, such as z.object({}).");
  }
  return tools.defineTool({
    ...custom,
    async run(input, { agentId, executionId, context, workspace, signal }) {
      // A tool that ignores the signal must not hold up a kill.
      const work = async () => custom.run(input, { agentId, executionId, context, workspace: workspace.root, signal });
      const result = await abortable(work(), signal);
      return typeof result === "string" ? result : (JSON.stringify(result) ?? "Done.");
    },
  });
}
