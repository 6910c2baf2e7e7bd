/** Shows in each chat that its agent is working. It is only a courtesy, so what fails here is not tried again. */
import * as channels from "../store/channels.ts";
import { type Channel, follow, pause } from "./channel.ts";

/** A busy fleet has events all the time. */
const LOOK_MS = 500;

export async function showWork(channel: Channel): Promise<void> {
  const { name, store, service, signal } = channel;
  if (!service.showWork) return;
  const shown = new Map<string, AbortController>();
  const showing = new Set<unknown>();

  await follow(channel, ["events"], async () => {
    const chats = (await store.read(channels.atWork)).filter((chat) => chat.channel === name);
    const atWork = new Map(chats.map((chat) => [JSON.stringify(chat), chat]));
    for (const [key, stop] of shown) if (!atWork.has(key) && shown.delete(key)) stop.abort();
    for (const [key, chat] of atWork) {
      if (shown.has(key)) continue;
      const stop = new AbortController();
      shown.set(key, stop);
      const done: unknown = service
        .showWork?.(chat, AbortSignal.any([signal, stop.signal]))
        .catch(() => {})
        .finally(() => showing.delete(done));
      showing.add(done);
    }
    await pause(channel, LOOK_MS);
    return undefined;
  });
  await Promise.all(showing);
}
