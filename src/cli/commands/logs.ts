import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AtnError } from "../../core/errors.ts";
import type { StoredEvent } from "../../core/events.ts";
import { STORE_FILE } from "../../core/places.ts";
import type { Session } from "../../host/session.ts";
import type { Cli } from "../cli.ts";
import { detailOf } from "../events.ts";
import { wholeNumber } from "../input.ts";
import { PAGE, pages } from "../pages.ts";
import { localTime } from "../terminal/format.ts";
import { bold, cyan, dim, fit, red, type Text } from "../terminal/text.ts";

const TAIL = 20;
const LOOK_MS = 250;

export default async function logs(
  cli: Cli,
  agent_id: string | undefined,
  options: { follow?: boolean; limit?: string },
): Promise<void> {
  const { out, signal, home } = cli;
  const limit = wholeNumber("--limit", options.limit, 1, PAGE) ?? (options.follow ? TAIL : undefined);
  const lineOf = createLines(() => out.width);
  let cursor = 0;

  async function print(events: StoredEvent[]): Promise<void> {
    signal.throwIfAborted();
    cursor = events.at(-1)?.id ?? cursor;
    await out.printMore(events, out.json ? [] : events.flatMap(lineOf));
  }

  async function catchUp(session: Session): Promise<void> {
    const { last_event_id } = await session.call("get_open_work", {});
    for await (const page of pages<StoredEvent>((limit) =>
      session.call("list_events", { agent_id, limit, after: cursor }),
    ))
      await print(page);
    cursor = Math.max(cursor, last_event_id);
  }

  async function stream(session: Session): Promise<void> {
    try {
      for await (const event of session.events({ after: cursor, signal })) {
        if (event.id !== null && (!agent_id || event.agent_id === agent_id)) await print([event]);
        cursor = event.id ?? cursor;
      }
    } catch (error) {
      // The host has gone, or the cursor has expired. Catching up mends both.
      if (!(error instanceof AtnError)) throw error;
    }
  }

  let seen = fingerprintOf(home);
  let session = await cli.open();
  const last = await session.call("list_events", { agent_id, limit: limit ?? 1 });
  // A removed agent still has events. One with none may be a slip of the hand.
  if (agent_id && !last.length) await session.call("get_agent", { agent_id });
  await print(limit ? last : []);
  await catchUp(session);

  while (options.follow) {
    if (session.kind === "attached") await stream(session);
    // An open session on the store would keep every host out.
    await session.close();
    do await sleep(session.config.database ? 4 * LOOK_MS : LOOK_MS, undefined, { signal });
    while (seen === fingerprintOf(home) && !session.config.database);
    seen = fingerprintOf(home);
    session = await cli.open();
    await catchUp(session);
  }
}

/** Changes when a host starts, or anything is stored. */
function fingerprintOf(home: string): string {
  const stats = ["daemon.json", STORE_FILE, `${STORE_FILE}-wal`].map((name) =>
    statSync(join(home, name), { throwIfNoEntry: false }),
  );
  return stats.map((stat) => (stat?.size ? stat.mtimeMs : 0)).join();
}

/** The day is said when it changes, and the agents' column grows to the longest id so far. */
function createLines(width: () => number): (event: StoredEvent) => Text[] {
  let lastDay = "";
  let idWidth = 0;
  return (event) => {
    const [day = "", time = ""] = localTime(event.at).split(" ");
    const isPiped = !Number.isFinite(width());
    const heading = !isPiped && day !== lastDay && bold(day);
    lastDay = day;
    idWidth = Math.max(idWidth, Math.min(event.agent_id.length, 24));
    const isBad = /failed|exceeded|killed|retried/.test(event.type);
    const detail = detailOf(event);
    const type = (isBad ? red : cyan)(detail ? event.type.padEnd(19) : event.type);
    const line = [
      dim(isPiped ? `${day} ${time}` : time),
      " ",
      event.agent_id.padEnd(idWidth),
      " ",
      type,
      detail && ` ${detail}`,
    ];
    return [heading, fit(line, width())];
  };
}
