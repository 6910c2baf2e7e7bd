export { AtnError } from "./core/errors.ts";
export type { AtnEvent, EventOf } from "./core/events.ts";
export { type Atn, createAtn } from "./library/atn.ts";
export type { AgentDefinition, ApprovalRequest, AtnOptions } from "./library/options.ts";
export type { AttachedFile, RunOptions, RunStream } from "./library/run.ts";
export { type CustomTool, defineTool, type ToolCallContext } from "./library/tool.ts";
export type { RunResult } from "./runtime/client.ts";
