/** The page's side of the sign-in that src/core/sign-in.ts describes. */
import { hmac as hmacOf } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, randomBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { answerTo, type Hmac, type Keys, keysOf, PROOF_HEADER, pageKeyOf } from "../../../src/core/sign-in.ts";
import { ApiError, reach, unreachable } from "./http.ts";

const hmac: Hmac = (key, text) => bytesToHex(hmacOf(sha256, utf8ToBytes(key), utf8ToBytes(text)));

/** What lets the page sign in to any host of its home. It is only ever in memory. */
export interface Credential {
  pageKey: string;
  /** Where the first host listened. Another host must listen there too. */
  port?: number | undefined;
}

/**
 * A credential in the form that is stored and given to other tabs, where a stranger's page on this port could read it.
 * The key is locked with the host's proof, which only that host can give, so a ticket dies with its host.
 */
export interface Ticket {
  pass: string;
  lockedKey: string;
  port: number;
}

function xor(a: string, b: string): string {
  return (BigInt(`0x${a}`) ^ BigInt(`0x${b}`)).toString(16).padStart(a.length, "0");
}

/** Takes a token, or a whole link with one in it. */
export function credentialIn(pasted: string): Credential {
  return { pageKey: pageKeyOf(hmac, pasted.replace(/.*#token=/s, "").trim()) };
}

/** Has the listener prove that it is this home's ATN. It is sent nothing but a random challenge. */
export async function shakeHands({ pageKey, port: expected }: Credential): Promise<{ keys: Keys; ticket: Ticket }> {
  const challenge = bytesToHex(randomBytes(16));
  const response = await reach(`/sign-in?challenge=${challenge}`);
  const { salt, port, answer } = Object(await response.json().catch(() => undefined));
  if (typeof answer !== "string") throw unreachable();
  if (answer !== answerTo(hmac, pageKey, challenge, { salt, port }) || port !== (expected ?? port)) {
    throw new ApiError(401, "What listens here is not the ATN that this page's link is for.");
  }
  const keys = keysOf(hmac, pageKey, salt);
  return { keys, ticket: { pass: keys.pass, lockedKey: xor(pageKey, keys.proof), port } };
}

export async function redeem({ pass, lockedKey, port }: Ticket): Promise<Credential> {
  const { headers } = await reach("/api/nodes", { headers: { authorization: `Bearer ${pass}` } });
  const proof = headers.get(PROOF_HEADER);
  if (!proof) throw unreachable();
  return { pageKey: xor(lockedKey, proof), port };
}
