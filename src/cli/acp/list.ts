import { resolve } from "node:path";
import type { ListSessionsRequest, ListSessionsResponse } from "@agentclientprotocol/sdk";
import type { Client } from "../../runtime/client.ts";
import { destination } from "../../sandbox/links.ts";

const PAGE = 100;

/** The agent's conversations, wherever they were begun, but for those of guests and those that are archived. */
export async function listSessions(
  client: Client,
  agent_id: string,
  { cwd, cursor }: ListSessionsRequest,
): Promise<ListSessionsResponse> {
  const { definition } = await client.call("get_agent", { agent_id });
  // An agent with a workspace of its own works there from any folder.
  const folder = cwd && !definition?.workspace ? destination(resolve(cwd)) : undefined;
  for (let before = cursor ?? undefined; ; ) {
    const page = await client.call("list_conversations", { agent_id, before, limit: PAGE });
    const sessions = page
      .filter(({ guest, archived }) => guest === null && !archived)
      .filter(({ workspace }) => !folder || destination(workspace) === folder)
      .map(({ id, title, name, workspace, active_at }) => ({
        sessionId: id,
        cwd: cwd ?? workspace,
        title: title || name,
        updatedAt: active_at,
      }));
    before = page.length === PAGE ? page.at(-1)?.id : undefined;
    if (sessions.length || !before) return { sessions, nextCursor: before };
  }
}
