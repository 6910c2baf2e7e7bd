/** `/healthz`, which anybody may ask, and so which neither says why it fails nor costs much. */
import { AtnError, messageOf } from "../core/errors.ts";
import type { AppOptions, Exchange } from "./options.ts";

/** How long one check answers for. */
const FRESH_MS = 1000;

export function serveHealth({ checkHealth, onFault }: AppOptions): (c: Exchange) => Promise<Response> {
  let latest: Promise<boolean> | undefined;
  let wasWell = true;

  async function check(): Promise<boolean> {
    try {
      await checkHealth();
      wasWell = true;
    } catch (cause) {
      if (wasWell) onFault(new AtnError("unavailable", `/healthz is failing: ${messageOf(cause)}`, { cause }));
      wasWell = false;
    }
    setTimeout(() => (latest = undefined), FRESH_MS).unref();
    return wasWell;
  }

  return async (c) => {
    latest ??= check();
    return (await latest) ? c.json({ status: "ok" }) : c.json({ status: "unavailable" }, 503);
  };
}
