/** Who may talk to the server. */
import { hash, timingSafeEqual } from "node:crypto";
import { isIP } from "node:net";
import { hostname } from "node:os";
import type { MiddlewareHandler } from "hono";
import { PROOF_HEADER } from "../core/sign-in.ts";
import { fail } from "./failure.ts";
import type { AppOptions, Env, Exchange } from "./options.ts";
import type { SignIn } from "./sign-in.ts";

/** Takes the same time wherever the two differ, and whatever their lengths. */
export function isSame(given: string, wanted: string): boolean {
  return timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", wanted, "buffer"));
}

export function bearerOf(c: Exchange): string {
  return /^bearer +(.+)$/i.exec(c.req.header("authorization") ?? "")?.[1] ?? "";
}

/** Lets in the token, the pass of commands and the pass of the page. A pass is answered with its proof. */
export function ownerOnly(options: AppOptions, signIn: SignIn): MiddlewareHandler<Env> {
  return async (c, next) => {
    const given = bearerOf(c);
    if (isSame(given, options.token)) return next();
    const { pass, proof } = isSame(given, options.pass) ? options : await signIn.keys();
    if (!isSame(given, pass)) {
      return fail(c, "refused", "Send the token of daemon.json, as `Authorization: Bearer <token>`.", 401);
    }
    c.env.outgoing.setHeader(PROOF_HEADER, proof);
    return next();
  };
}

type Names = Pick<AppOptions, "host" | "publicUrl">;

/** Which of a request's `Host` and `Origin` is a stranger's, if either is. */
export function foreignPart(names: Names, host = "", origin?: string): "Host" | "Origin" | undefined {
  const known = URL.parse(names.publicUrl ?? "");
  const asked = URL.parse(`http://${host}`);
  const name = bare(asked);
  const isOurs = (name: string) => isLoopback(name) || name === names.host.toLowerCase();
  // A page can only be pointed here through a name that its author controls, and an address is not one.
  const isThisMachine = () => !isLoopback(names.host) && (isIP(name) > 0 || name === hostname().toLowerCase());
  if (!name || !(isOurs(name) || name === bare(known) || isThisMachine())) return "Host";
  if (origin === undefined) return undefined;
  const from = URL.parse(origin);
  // A page on another port of this machine is another program's.
  const isOwnPage = from && from.port === asked?.port && (isOurs(bare(from)) || bare(from) === name);
  return isOwnPage || (from && from.origin === known?.origin) ? undefined : "Origin";
}

export function noStrangers(names: Names): MiddlewareHandler<Env> {
  return async (c, next) => {
    const part = foreignPart(names, c.req.header("host"), c.req.header("origin"));
    if (!part) return next();
    const advice = "Behind a proxy, set public_url in config.yaml, and restart.";
    return fail(c, "refused", `ATN does not accept this request's ${part} header. ${advice}`, 403);
  };
}

function bare(url: URL | null): string {
  return url?.hostname.replace(/^\[(.*)\]$/, "$1") ?? "";
}

function isLoopback(name: string): boolean {
  return name === "localhost" || name === "::1" || (isIP(name) === 4 && name.startsWith("127."));
}
