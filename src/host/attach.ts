/** A session on a home that another process hosts. */
import { createSecrets } from "../core/secrets.ts";
import type { Client } from "../runtime/client.ts";
import type { RuntimeOptions } from "../runtime/runtime.ts";
import type { DaemonFile } from "./daemon-file.ts";
import { remoteClient } from "./remote.ts";
import type { Session } from "./types.ts";

export async function attach(host: DaemonFile, { config, secrets }: RuntimeOptions["settings"]): Promise<Session> {
  const { url, token, pid, daemon, pass } = host;
  const { call, events, close } = remoteClient(host);
  // The host may not have seen a file that was saved just before this command.
  const { problems } = await call("reload", {});
  return {
    ...{ call, events, close, config, problems },
    kind: "attached",
    secrets: createSecrets([...secrets, token, pass]),
    address: { url, token, pid, daemon },
    resumed: 0,
    idle: () => untilIdle({ call, events }),
  };
}

async function untilIdle(client: Omit<Client, "close">): Promise<void> {
  for (let seen: number | undefined; ; ) {
    const { executions, last_event_id } = await client.call("get_open_work", {});
    // A queued execution is either about to run, which a second look shows, or stands behind one that waits.
    if (!executions.running && (!executions.queued || seen === last_event_id)) return;
    seen = last_event_id;
    if (!executions.running) continue;
    for await (const { id } of client.events({ after: seen })) if (id !== null) break;
  }
}
