/** Pop-outs: opening one where it last was, and handing its view back to the main window. */
import { prove } from "../api/session.ts";
import { keep, useAllKept } from "./kept.ts";
import { takeOver } from "./outbox.ts";
import { type Frame, usePreferences } from "./preferences.ts";
import { go, hrefOf } from "./route.ts";
import { attempt, toast } from "./toasts.ts";

type Kept = Record<string, unknown>;

/** What passes between a pop-out and the window that opened it. No other tab hears it. */
type Word =
  | { type: "opened"; id: string }
  | { type: "kept"; kept: Kept }
  | { type: "dock"; hash: string; kept: Kept }
  | { type: "docked" };

const MOST_FRAMES = 50;

/** The agent that this window was popped out for. */
export const poppedFor = new URLSearchParams(location.search).get("popout");
export const isPopOut = poppedFor !== null;

const DOCK_PATIENCE_MS = 8000;

const tell = (other: Window, word: Word) => other.postMessage(word, location.origin);

/** The window that opened this one, if it still shows the page. */
function mainWindow(): Window | undefined {
  try {
    return window.opener?.closed === false && window.opener.origin === origin ? window.opener : undefined;
  } catch {
    // It has gone to another site.
    return undefined;
  }
}

/** Typed text is in one window at a time, so that no older copy is left to be sent. */
function handOver(ending = ""): Kept {
  const moved = Object.entries(useAllKept.getState()).filter(([key]) => key.endsWith(ending));
  for (const [key] of moved) keep(key, undefined);
  return Object.fromEntries(moved);
}

/** The window is loaded from whatever listens, and can reach into this one, so the listener proves itself first. */
export function popOut(id: string, conversation?: string): void {
  attempt(prove().then(() => openWindow(id, hrefOf(id, "feed", { conversation }))));
}

function openWindow(id: string, hash: string): void {
  const { frames } = usePreferences.getState();
  const { width, height } = frames.at(-1)?.[1] ?? { width: 520, height: 760 };
  const frame = new Map(frames).get(id) ?? { width, height };
  const features = ["popup", ...Object.entries(frame).map(([name, value]) => `${name}=${value}`)].join();
  const opened = open(`/?popout=${id}${hash}`, `atn.${id}`, features);
  if (opened) opened.focus();
  else toast("The browser blocked the window. Allow pop-ups for this page.");
}

const frameNow = (): Frame => ({ left: screenX, top: screenY, width: outerWidth, height: outerHeight });

function rememberFrame(id: string): void {
  const others = usePreferences.getState().frames.filter(([other]) => other !== id);
  usePreferences.setState({ frames: [...others.slice(1 - MOST_FRAMES), [id, frameNow()]] });
}

/** No event tells of a move. A window that is closing reports a wrong frame, so one counts once it is seen twice. */
function watchFrame(id: string): void {
  let last = "";
  let saved = "";
  setInterval(() => {
    const now = JSON.stringify(frameNow());
    if (now === last && now !== saved && !document.hidden) {
      rememberFrame(id);
      saved = now;
    }
    last = now;
  }, 250);
}

function giveBack(): void {
  const main = mainWindow();
  if (main) tell(main, { type: "kept", kept: handOver() });
}

function becomeMain(): void {
  removeEventListener("pagehide", giveBack);
  location.replace(`/${location.hash}`);
}

export function dock(): void {
  if (poppedFor) rememberFrame(poppedFor);
  usePreferences.setState({ layout: "docked" });
  const main = mainWindow();
  if (!main) {
    becomeMain();
    return;
  }
  setTimeout(becomeMain, DOCK_PATIENCE_MS);
  // The text stays here too, until the main window says that it has it.
  tell(main, { type: "dock", hash: location.hash, kept: useAllKept.getState() });
}

function hear({ data, origin: from, source }: MessageEvent<Word>): void {
  if (from !== origin) return;
  switch (data?.type) {
    case "opened":
      tell(source as Window, { type: "kept", kept: handOver(` ${data.id}`) });
      break;
    case "kept":
      takeOver(data.kept);
      break;
    case "dock":
      takeOver(data.kept);
      go(data.hash);
      focus();
      tell(source as Window, { type: "docked" });
      break;
    case "docked":
      handOver();
      close();
  }
}

export function followWindows(): void {
  addEventListener("message", hear);
  if (poppedFor === null) return;
  // Browsers differ on whether `open` counts the title bar, and a window would creep by that much each time.
  const frame = new Map(usePreferences.getState().frames).get(poppedFor);
  if (frame) {
    resizeTo(frame.width, frame.height);
    moveTo(frame.left, frame.top);
  }
  watchFrame(poppedFor);

  const main = mainWindow();
  if (!main) return;
  // A new window begins with a copy of all that its opener had stored.
  handOver();
  tell(main, { type: "opened", id: poppedFor });
  addEventListener("pagehide", giveBack);
}
