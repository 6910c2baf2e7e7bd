/**
 * How the web page and a host come to trust each other without sending the token. The host answers a challenge, and
 * both then work out a pass and a proof from the token and the host's `salt`, which lasts only as long as the host.
 * The page has no `crypto.subtle` over plain HTTP, so each side brings its own HMAC-SHA256, in hexadecimal.
 */
export type Hmac = (key: string, text: string) => string;

/** Carries a host's `proof` to a caller that sent its `pass`. */
export const PROOF_HEADER = "atn-proof";

export interface Keys {
  /** What a caller sends in place of the token. */
  pass: string;
  /** What the host answers with, which a stranger cannot. */
  proof: string;
}

export interface HostIdentity {
  salt: string;
  /** The port that it listens on, so that a stranger cannot pass a challenge on to a host elsewhere. 0 in a cluster. */
  port: number;
}

/** All that the page needs of the token. It has a fixed length, whatever the token's. */
export function pageKeyOf(hmac: Hmac, token: string): string {
  return hmac(token, "page key");
}

export function answerTo(hmac: Hmac, pageKey: string, challenge: string, { salt, port }: HostIdentity): string {
  return hmac(pageKey, JSON.stringify(["answer", challenge, salt, port]));
}

export function keysOf(hmac: Hmac, pageKey: string, salt: string): Keys {
  return { pass: hmac(pageKey, JSON.stringify(["pass", salt])), proof: hmac(pageKey, JSON.stringify(["proof", salt])) };
}
