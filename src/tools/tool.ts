import { z } from "zod";
import type { Image, ToolSpec } from "../core/conversation.ts";
import { parse } from "../core/parse.ts";
import type { FileRead } from "../core/transcript.ts";
import type { Workspace } from "../sandbox/workspace.ts";

export { toImage } from "./images.ts";

export interface ToolContext {
  agentId: string;
  executionId: string;
  /** What the program gave as the run's `context`. */
  context?: unknown;
  /** Aborted when the execution ends or the host stops. */
  signal: AbortSignal;
  workspace: Workspace;
  /** The most characters of a result that reach the model. A tool that can page should stay within it. */
  maxChars: number;
  /** Turns each mask in `text` into its secret, if that is in `file`, a file's present text. Throws for any other mask. */
  restore(text: string, file: string): string;
  /** The `read` of the conversation's earlier results. */
  lastRead?: ReadonlyMap<string, string>;
}

export interface ToolOutput {
  text: string;
  images?: Image[];
  isError?: boolean;
  /** Hosts that the sandbox kept the call from, which the owner is then asked about. */
  blockedHosts?: string[];
  /** The addresses that a page from the web links to. */
  links?: string[];
  /** A file that the conversation now knows as it is. */
  read?: FileRead | undefined;
  /** The text that it wrote over, for people to see. */
  replaced?: string | undefined;
}

/** A tool that acts on the world outside the store. What it throws becomes the call's error result. */
export interface Tool extends ToolSpec {
  /** A call that only reads runs beside its neighbours. Any other runs alone, in order. */
  readOnly: boolean;
  /** Whether a call that a crash cut off may be made again. */
  repeatable: boolean;
  /** It only reads local files, which mostly takes less time than a commit. */
  isQuick?: boolean;
  /** It may be given masks, and passes them to `restore`. A call of any other tool that holds one is refused. */
  takesMasks?: boolean;
  /** It changes only the files that it gets from `workspace.writable`, so undo need not scan for its changes. */
  isFileTool?: boolean;
  run(input: unknown, context: ToolContext): Promise<ToolOutput>;
}

export interface ToolDefinition<Input extends z.ZodType> {
  name: string;
  description: string;
  input: Input;
  /** Whether it changes nothing, and so can run beside other such calls. False unless given. */
  readOnly?: boolean;
  /** Whether a call that a crash cut off may be made again. As `readOnly`, unless given. */
  repeatable?: boolean;
  run(input: z.output<Input>, context: ToolContext): Promise<string | ToolOutput> | string | ToolOutput;
}

/** Makes a tool whose input is checked against, and typed by, a zod schema. */
export function defineTool<Input extends z.ZodType>(tool: ToolDefinition<Input>): Tool {
  const { name, description, readOnly = false, repeatable = readOnly } = tool;
  return {
    name,
    description,
    input_schema: jsonSchemaOf(tool.input),
    readOnly,
    repeatable,
    async run(input, context) {
      const output = await tool.run(parse(tool.input, input), context);
      return typeof output === "string" ? { text: output } : output;
    },
  };
}

/** A schema as a model should see it: without the parts that cost tokens and tell it nothing. */
export function jsonSchemaOf(schema: z.ZodType): Record<string, unknown> {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.minLength === 1) delete jsonSchema.minLength;
      delete jsonSchema.propertyNames;
    },
  });
  return json;
}
