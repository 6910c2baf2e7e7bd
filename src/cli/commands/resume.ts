import { setTimeout as sleep } from "node:timers/promises";
import type { Cli } from "../cli.ts";
import { outputLines } from "../results.ts";
import { wasStopped } from "../signals.ts";
import { mark } from "../terminal/format.ts";
import { bold, dim } from "../terminal/text.ts";
import type { Steady } from "../watch/steady.ts";
import { showTree } from "../watch/view.ts";
import { watch } from "../watch/watch.ts";
import { openForWork, SUSPENDED, untilIdle } from "../work.ts";

const LOOK_MS = 250;
const HOSTED = "ATN is already running for this home, and will finish any unfinished work.";
const NOTHING = "Nothing was left unfinished.";

export default async function resume(cli: Cli): Promise<number> {
  const { out } = cli;
  let open: { id: string }[] = [];
  const client = await openForWork(cli, async (session) => {
    ({ open } = await session.call("get_open_work", {}));
  });
  if (open.length) await hearFromNodes(cli, client);
  if (client.session.kind !== "host") {
    out.print([], [open.length || client.session.address ? HOSTED : NOTHING]);
    return 0;
  }
  const watching = await watch(cli, client, { everything: true });
  const view = showTree(cli, watching);
  try {
    for (const { id } of open) await watching.adopt(id);
    await untilIdle(cli, watching);
    view.freeze();
  } catch (error) {
    if (wasStopped(cli.signal)) out.say(dim(SUSPENDED));
    throw error;
  } finally {
    view.close();
    watching.stop();
  }

  const results = await Promise.all(
    open.map(({ id }) => client.call("get_result", { execution_id: id, timeout: "1ms" })),
  );
  const lines = results.flatMap(({ execution_id, status, output, error }, index) => [
    index > 0 && "",
    [mark(status), " ", bold(execution_id), ` ${status}`],
    ...(error ? [error] : outputLines(output, out.width)),
  ]);
  out.print(results, results.length ? lines : [NOTHING]);
  return results.every(({ status }) => status === "completed") ? 0 : 1;
}

/** A killed node stays listed for a while. Waits for a fresh heartbeat, or until this command has become the host. */
async function hearFromNodes({ out, signal }: Cli, client: Steady): Promise<void> {
  if (client.session.kind !== "store") return;
  const heartbeats = async () => (await client.call("list_nodes", {})).nodes?.map(({ seen_at }) => seen_at) ?? [];
  const before = await heartbeats();
  out.say(dim("Waiting for a heartbeat from one of the cluster's nodes."));
  while (client.session.kind === "store" && (await heartbeats()).every((at) => before.includes(at))) {
    await sleep(LOOK_MS, undefined, { signal });
  }
}
