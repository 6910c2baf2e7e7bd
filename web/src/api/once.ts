/** An action that is tried again after a lost answer must not happen twice, so it keeps its idempotency key. */
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, randomBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { keep, kept } from "../state/kept.ts";
import { ApiError, type Name } from "./http.ts";

/** Those that make something new each time. A message has a key of its own. */
export const MAKES_ANEW = new Set<Name>(["start_run", "create_agent", "create_conversation", "fork_conversation"]);

/** The same action after longer than this is meant as another. */
const SAME_MS = 10 * 60_000;

export const newKey = () => bytesToHex(randomBytes(16));

/** Whether ATN may have done what a call asked, although the call failed. */
export const isInDoubt = (error: unknown) => !(error instanceof ApiError) || error.status === 0 || error.status >= 500;

export async function once<Result>(action: unknown, attempt: (key: string) => Promise<Result>): Promise<Result> {
  const name = `attempt.${bytesToHex(sha256(utf8ToBytes(JSON.stringify(action))))}`;
  const last = kept<{ key: string; at: number }>(name);
  const key = last && Date.now() - last.at < SAME_MS ? last.key : newKey();
  keep(name, { key, at: Date.now() });
  try {
    const result = await attempt(key);
    keep(name, undefined);
    return result;
  } catch (error) {
    if (!isInDoubt(error)) keep(name, undefined);
    throw error;
  }
}
