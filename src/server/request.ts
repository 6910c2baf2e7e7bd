/** What a request says, within the limits. */
import { AtnError, messageOf } from "../core/errors.ts";
import { checkDepth, checkJsonValues } from "./limits.ts";
import type { Exchange } from "./options.ts";

export function parseJson(text: string): unknown {
  checkJsonValues(text);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new AtnError("invalid", `The body is not JSON: ${messageOf(error)}`);
  }
  checkDepth(value);
  return value;
}

/** Aborts if the caller leaves before its answer is complete. */
export function departureOf({ env: { outgoing } }: Exchange): AbortSignal {
  const leaving = new AbortController();
  if (outgoing.closed) leaving.abort();
  else outgoing.once("close", () => outgoing.writableFinished || leaving.abort());
  return leaving.signal;
}
