/** A daemon's channels. Their code is loaded only once the config has one. */
import type { Channels } from "../channels/channels.ts";
import type { Environment } from "../core/config.ts";
import type { Store } from "../store/store.ts";

export function lazyChannels(store: Store, env: Environment, onWarning: (message: string) => void) {
  let state: "new" | "started" | "stopped" = "new";
  let loaded: Promise<Channels> | undefined;

  async function sync(): Promise<void> {
    if (state !== "started" || !(loaded || Object.keys(store.settings.config.channels).length)) return;
    loaded ??= import("../channels/channels.ts").then(({ createChannels }) => createChannels(store, env, onWarning));
    await (await loaded).sync();
  }

  return {
    sync,
    start(): Promise<void> {
      if (state === "new") state = "started";
      return sync();
    },
    async stop(): Promise<void> {
      state = "stopped";
      await (await loaded)?.stop();
    },
  };
}
