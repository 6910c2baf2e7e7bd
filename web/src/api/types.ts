/** The API's shapes, from the declarations that `tsc` writes for the server, so that they cannot drift. */
import type { ResultOf } from "../../../dist/runtime/client.js";

export type { AtnEvent } from "../../../dist/core/events.js";
export type { InputOf, ResultOf } from "../../../dist/runtime/client.js";

export type Row = ResultOf<"get_outline">[number];
export type Agent = ResultOf<"get_agent">;
export type Approval = ResultOf<"list_approvals">[number];
export type Conversation = ResultOf<"list_conversations">[number];
export type FileError = ResultOf<"get_status">["file_errors"][number];
export type FeedPage = ResultOf<"get_feed">;
export type Entry = FeedPage["entries"][number];
export type Execution = FeedPage["executions"][number];
export type InboxMessage = Extract<Entry, { kind: "message" }>["message"];
export type ToolResult = Extract<Entry, { kind: "result" }>["result"];

export const OWNER = "user";
export const GUEST = "(guest)";
