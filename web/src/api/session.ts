/**
 * The token comes in the link that `atn serve` prints. Whatever program has this port next hears what the page sends,
 * and can read what it stores, so the token is neither sent nor stored. A reload, or a new tab, starts from a ticket.
 */
import { create } from "zustand";
import type { Keys } from "../../../src/core/sign-in.ts";
import { toast } from "../state/toasts.ts";
import { type Credential, credentialIn, redeem, shakeHands, type Ticket } from "./handshake.ts";
import { ApiError, type Name, ROUTES, request } from "./http.ts";
import type { InputOf, ResultOf } from "./types.ts";

const TICKET = "atn.ticket";

/** `missing` while there is no token, and `refused` while the listener does not know it. */
export const useSession = create<{ fault?: "missing" | "refused" | undefined }>(() => ({}));

/** Carries tickets, and `null` to ask for one. */
const channel = new BroadcastChannel(TICKET);

let credential: Credential | undefined;
let keys: Promise<Keys> | undefined;
let switching: Promise<void> | undefined;

function keep(ticket: Ticket): void {
  sessionStorage.setItem(TICKET, JSON.stringify(ticket));
  channel.postMessage(ticket);
}

async function renew(): Promise<Keys> {
  if (!credential) throw new ApiError(401, "This page needs its token.");
  try {
    const { keys, ticket } = await shakeHands(credential);
    credential.port = ticket.port;
    keep(ticket);
    useSession.setState({ fault: undefined });
    return keys;
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) useSession.setState({ fault: "refused" });
    throw error;
  }
}

/** Resolves once the listener has proved, just now, that it is this home's ATN. */
export function prove(): Promise<Keys> {
  keys = renew();
  return keys;
}

/** From now on nothing is sent until the listener has proved itself again. */
export function distrust(): void {
  keys = undefined;
}

export async function call<N extends Name>(name: N, input: InputOf<N>, idempotencyKey?: string): Promise<ResultOf<N>> {
  const attempt = (keys: Keys) =>
    request(keys, name, input, idempotencyKey ? { "idempotency-key": idempotencyKey } : {});
  // A write holds the owner's words, which must not go to a stranger who has only just taken the port.
  const known = ROUTES[name].startsWith("GET") ? await keys?.catch(() => undefined) : undefined;
  try {
    if (known) return await attempt(known);
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 0)) throw error;
  }
  return await attempt(await prove());
}

/** Starts the page afresh on another credential, but only from a listener that has proved itself. */
async function switchTo(next: Credential): Promise<void> {
  keep((await shakeHands(next)).ticket);
  location.reload();
}

/** A stranger can bring about the form that asks for the token, so a pasted one is held to the same port. */
export function signIn(pasted: string): Promise<void> {
  return switchTo({ ...credentialIn(pasted), port: credential?.port });
}

function takeFromAddress(): Credential | undefined {
  if (!location.hash.startsWith("#token=")) return undefined;
  const found = credentialIn(location.hash);
  history.replaceState(null, "", "#/");
  return found;
}

async function fromStorage(): Promise<Credential | undefined> {
  const stored = sessionStorage.getItem(TICKET);
  return stored ? redeem(JSON.parse(stored)) : undefined;
}

async function hear(ticket: Ticket | null): Promise<void> {
  const { fault } = useSession.getState();
  if (ticket && fault) {
    // Several tickets can come at once. The next is tried only if this one fails, so the page reloads once.
    const take = async () => switchTo(await redeem(ticket));
    switching = switching?.catch(take) ?? take();
    await switching;
  }
  if (!ticket && !fault) await prove();
}

/** Resolves to whether this window has a token. */
export async function openSession(): Promise<boolean> {
  addEventListener("hashchange", ({ oldURL }) => {
    const next = takeFromAddress();
    if (!next) return;
    // Before the view follows the address, so that a wrong link leaves the page as it was.
    const stays = new URL(oldURL).hash || "#/";
    history.replaceState(null, "", stays);
    switchTo(next).catch((error: Error) => {
      if (useSession.getState().fault) useSession.setState({ fault: "refused" });
      else
        toast(
          error instanceof ApiError && error.status === 401 ? "That link’s token does not work here." : error.message,
        );
    });
  });
  credential = takeFromAddress() ?? (await fromStorage().catch(() => undefined));
  // What fails here is tried again with the next ticket.
  channel.onmessage = ({ data }) => hear(data).catch(() => {});
  if (credential) return true;
  useSession.setState({ fault: "missing" });
  channel.postMessage(null);
  return false;
}
