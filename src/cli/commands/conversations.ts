import type { ResultOf } from "../../runtime/client.ts";
import type { Cli } from "../cli.ts";
import { wholeNumber } from "../input.ts";
import { all, pages } from "../pages.ts";
import { fromNow, marked, shortPath } from "../terminal/format.ts";
import { table } from "../terminal/table.ts";
import { dim } from "../terminal/text.ts";

type Conversation = ResultOf<"list_conversations">[number];

export default async function conversations(
  { open, out }: Cli,
  agent_id: string | undefined,
  { remove, limit }: { remove?: string; limit?: string },
): Promise<void> {
  const most = wholeNumber("--limit", limit);
  const session = await open();
  if (remove !== undefined) {
    const result = await session.call("remove_conversation", { conversation: remove, agent_id });
    return out.print(result, [`Removed ${result.removed}.`]);
  }
  const read = (limit: number, last?: Conversation) =>
    session.call("list_conversations", { agent_id, limit, before: last?.id });
  const found = await all(pages(read, { most }));
  const lines = table(
    out.json ? [] : found,
    [
      { head: "ID", cell: ({ id }) => id },
      ...(found.some(nameOf) ? [{ head: "NAME", cell: nameOf }] : []),
      {
        head: "STATUS",
        cell: ({ status, archived }) => (status !== "idle" ? marked(status) : dim(archived ? "archived" : status)),
      },
      { head: "ACTIVE", cell: ({ active_at }) => fromNow(active_at) },
      { head: "WORKSPACE", cell: ({ workspace }) => shortPath(workspace), flexible: true },
      { head: "TITLE", cell: ({ title }) => title, flexible: true },
    ],
    out.width,
  );
  out.print(found, found.length ? lines : [`${agent_id ? `${agent_id} has` : "There are"} no conversations yet.`]);
}

function nameOf({ name, guest }: Conversation): string {
  if (guest === null) return name ?? "";
  return name === null || name === guest ? `${guest} (guest)` : `${name} (guest ${guest})`;
}
