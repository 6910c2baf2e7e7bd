/** Sends each signal at its interval, and once more on closing. Nothing that a run does waits for it. */
import { randomUUID } from "node:crypto";
import { defaultResource, resourceFromAttributes } from "@opentelemetry/resources";
import type { Environment } from "../core/config.ts";
import { messageOf } from "../core/errors.ts";
import type { Store } from "../store/store.ts";
import { version } from "../system/package.ts";
import { serially } from "../system/serially.ts";
import { collectorAt } from "./collector.ts";
import { metricsExport } from "./metrics.ts";
import type { Destination, Settings, SignalName } from "./settings.ts";
import type { Warn } from "./telemetry.ts";
import { tracesExport } from "./traces.ts";

const CLOSING_MS = 2000;
const EXPORTS = { traces: tracesExport, metrics: metricsExport };

/** Returns the function that ends it. */
export function startExports(store: Store, env: Environment, settings: Settings, warn: Warn): () => Promise<void> {
  const { clock, secrets } = store.settings;
  const own = { "service.name": "atn", "service.version": version, "service.instance.id": randomUUID() };
  const resource = defaultResource().merge(resourceFromAttributes({ ...own, ...settings.resource }));
  const source = { store, resource, scope: { name: "atn", version }, capture: settings.capture };
  const cutOff = new AbortController();

  function repeat(signal: SignalName, destination: Destination): () => Promise<void> {
    let isFailing = false;
    let isClosing = false;

    /** One line for an outage, however long it lasts. */
    function report(fault?: string): void {
      if (fault && !isFailing) warn(secrets.mask(`OpenTelemetry ${signal} were not sent: ${fault}`));
      isFailing = Boolean(fault);
    }

    const job = EXPORTS[signal](source, collectorAt(destination, { env, cutOff: cutOff.signal, report }));
    const flush = serially(() => job().catch((error) => report(messageOf(error))));

    let cancel = clock.after(destination.everyMs, async function tick() {
      await flush();
      if (!isClosing) cancel = clock.after(destination.everyMs, tick);
    });
    return () => {
      isClosing = true;
      cancel();
      return flush();
    };
  }

  const { traces, metrics } = settings;
  const stops = [traces && repeat("traces", traces), metrics && repeat("metrics", metrics)];

  return async () => {
    const deadline = setTimeout(() => cutOff.abort(), CLOSING_MS);
    await Promise.all(stops.map((stop) => stop?.()));
    clearTimeout(deadline);
  };
}
