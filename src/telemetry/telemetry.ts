/** The switch. OpenTelemetry, and all that uses it, is loaded only if a variable asks for it. */
import type { Environment } from "../core/config.ts";
import { messageOf } from "../core/errors.ts";
import type { Store } from "../store/store.ts";
import { dropCursor, openCursor } from "./cursor.ts";
import { headerLists, readSettings, type Settings } from "./settings.ts";

export interface Telemetry {
  /** Sends what happens from now on, and what the last host left unsent. */
  start(daemon: boolean): Promise<void>;
  /** Sends what is left, for two seconds at most. It never throws. */
  close(): Promise<void>;
}

export type Warn = (message: string) => void;

export function createTelemetry(store: Store, env: Environment, warn: Warn = console.warn): Telemetry {
  for (const list of headerLists(env)) store.settings.secrets.add(list);
  let stop: (() => Promise<void>) | undefined;

  /** The variables may be meant for another program, so they are no reason to refuse work. */
  function usableSettings(): Settings | undefined {
    try {
      return readSettings(env);
    } catch (error) {
      return void warn(`OpenTelemetry is off: ${messageOf(error)}`);
    }
  }

  return {
    async start(daemon) {
      const settings = usableSettings();
      for (const signal of ["traces", "metrics"] as const) {
        if (settings?.[signal]) await openCursor(store, signal);
        // A passing command does not switch a whole cluster's telemetry off.
        else if (daemon || !store.cluster) await dropCursor(store, signal);
      }
      if (!settings) return;
      const { startExports } = await import("./exports.ts");
      stop = startExports(store, env, settings, warn);
    },
    close: async () => stop?.(),
  };
}
