/** The host's side of the page's sign-in. */
import { createHmac, randomUUID } from "node:crypto";
import { AtnError } from "../core/errors.ts";
import { answerTo, type Hmac, type Keys, keysOf, pageKeyOf } from "../core/sign-in.ts";
import type { AppOptions, Exchange } from "./options.ts";

const hmac: Hmac = (key, text) => createHmac("sha256", key).update(text).digest("hex");

export interface SignIn {
  answer(c: Exchange): Promise<Response>;
  /** The keys of a page that has signed in. */
  keys(): Promise<Keys>;
}

export function createSignIn({ token, client }: AppOptions): SignIn {
  const pageKey = pageKeyOf(hmac, token);
  const ownSalt = randomUUID();

  /** Nodes behind one address must take each other's passes, so theirs last until any node starts or stops. */
  async function clusterSalt(): Promise<string | undefined> {
    const { nodes } = await client.call("list_nodes", {});
    const starts = nodes?.map(({ name, pid, started_at }) => `${name} ${pid} ${started_at}`).sort();
    return starts?.length ? hmac(pageKey, JSON.stringify(["nodes", starts])) : undefined;
  }

  return {
    async answer(c) {
      const challenge = c.req.query("challenge") ?? "";
      if (!/^\w{16,64}$/.test(challenge))
        throw new AtnError("invalid", "challenge: expected 16 to 64 letters or digits.");
      const shared = await clusterSalt();
      const host = { salt: shared ?? ownSalt, port: shared ? 0 : (c.env.incoming.socket.localPort ?? 0) };
      return c.json({ ...host, answer: answerTo(hmac, pageKey, challenge, host) });
    },
    keys: async () => keysOf(hmac, pageKey, (await clusterSalt()) ?? ownSalt),
  };
}
