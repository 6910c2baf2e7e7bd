/** Tells an owner who is looking elsewhere that something waits: in the tab's title, and by a notification. */
import { useEffect } from "react";
import { questionIn } from "../../../src/core/questions.ts";
import { spelledOut } from "../../../src/core/unseen.ts";
import { type Approval, OWNER } from "../api/types.ts";
import { listen } from "../live/connection.ts";
import { useFleet } from "./fleet.ts";
import { usePreferences } from "./preferences.ts";
import { useRoster } from "./roster.ts";
import { go } from "./route.ts";
import { isPopOut } from "./windows.ts";

/** A window holds this while it has the focus, so that the others know that the owner is here. */
const FOCUS = "atn.focus";
const MOST_AT_ONCE = 3;

export const canNotify = isSecureContext && "Notification" in globalThis;

/** The window's title, after the count of what waits. A pop-out speaks only for its own agent. */
export function useTitle(title: string | undefined): void {
  const asking = useFleet(({ approvals }) => approvals.length);
  const unread = useFleet(({ status }) => status?.unread ?? 0);
  const waiting = asking ? `(${asking}) Needs you · ` : unread ? `(${unread}) ` : "";
  useEffect(() => {
    if (title) document.title = isPopOut ? title : waiting + title;
  }, [title, waiting]);
}

function nameOf(id: string): string {
  if (id === OWNER) return "Reminder";
  return useRoster.getState().rows.get(id)?.title ?? id;
}

/** Those with one tag replace each other, also when several tabs make them. */
async function notify(tag: string, title: string, body: string): Promise<Notification | undefined> {
  if (Notification.permission !== "granted" || usePreferences.getState().isMuted) return undefined;
  const { held = [] } = await navigator.locks.query();
  if (document.hasFocus() || held.some(({ name }) => name === FOCUS)) return undefined;
  const oneLine = (text: string) => spelledOut(text.replace(/\s+/g, " "));
  try {
    const notification = new Notification(oneLine(title), { tag, body: oneLine(body), icon: "/icon.svg" });
    notification.onclick = () => {
      focus();
      go("#/inbox");
      notification.close();
    };
    return notification;
  } catch {
    // Chrome on Android allows them only from a service worker.
    return undefined;
  }
}

function notifyOfRequest(approval: Approval): Promise<Notification | undefined> {
  const { id, agent, hosts, tool } = approval;
  const question = questionIn(approval)?.question;
  const title = `${nameOf(agent)} ${question ? "has a question" : "needs your approval"}`;
  return notify(
    `request ${id}`,
    title,
    question ?? `It asks to ${hosts ? `reach ${hosts.join(", ")}` : `use ${tool}`}.`,
  );
}

function holdWhileFocused(): void {
  if (!document.hasFocus()) return;
  const blurred = new Promise((resolve) => addEventListener("blur", resolve, { once: true }));
  void navigator.locks.request(FOCUS, { mode: "shared" }, () => blurred);
}

export function followAttention(): void {
  if (!canNotify) return;
  holdWhileFocused();
  addEventListener("focus", holdWhileFocused);
  if (isPopOut) return;

  // Requests are taken from their list, and not from events, so that one made during an outage counts too.
  const shown = new Map<number, Promise<Notification | undefined> | undefined>();
  useFleet.subscribe(({ approvals }, before) => {
    if (approvals === before.approvals) return;
    const waiting = new Set(approvals.map(({ id }) => id));
    for (const [id, notification] of shown) {
      if (waiting.has(id)) continue;
      void notification?.then((open) => open?.close());
      shown.delete(id);
    }
    // Of many that come at once, the first few are enough to bring the owner.
    for (const [index, approval] of approvals.filter(({ id }) => !shown.has(id)).entries())
      shown.set(approval.id, index < MOST_AT_ONCE ? notifyOfRequest(approval) : undefined);
  });

  listen({
    resync() {},
    event({ type, agent_id, data }) {
      if (type !== "message.posted" || agent_id !== OWNER) return;
      const { kind, message_type, source, preview } = data;
      if (kind !== "approval" && message_type !== "info") void notify("inbox", nameOf(source), preview);
    },
  });
}
