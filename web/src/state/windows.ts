/** Pop-outs: opening one where it last was, and handing its view back to the main window. */
import { prove } from "../api/session.ts";
import { type Frame, usePreferences } from "./preferences.ts";
import { go, hrefOf } from "./route.ts";
import { attempt, toast } from "./toasts.ts";

type Word = { type: "dock"; hash: string } | { type: "docked" };

const MOST_FRAMES = 50;

/** The agent that this window was popped out for. */
export const poppedFor = new URLSearchParams(location.search).get("popout");
export const isPopOut = poppedFor !== null;

const channel = new BroadcastChannel("atn.windows");
const say = (word: Word) => channel.postMessage(word);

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

export function dock(): void {
  if (poppedFor) rememberFrame(poppedFor);
  // With no main window left to answer, this one becomes it.
  const patience = window.opener && !window.opener.closed ? 8000 : 1000;
  const alone = setTimeout(() => location.replace(`/${location.hash}`), patience);
  channel.onmessage = ({ data }: MessageEvent<Word>) => {
    if (data.type !== "docked") return;
    clearTimeout(alone);
    close();
  };
  usePreferences.setState({ layout: "docked" });
  say({ type: "dock", hash: location.hash });
}

export function followWindows(): void {
  if (poppedFor !== null) {
    // Browsers differ on whether `open` counts the title bar, and a window would creep by that much each time.
    const frame = new Map(usePreferences.getState().frames).get(poppedFor);
    if (frame) {
      resizeTo(frame.width, frame.height);
      moveTo(frame.left, frame.top);
    }
    watchFrame(poppedFor);
    return;
  }
  channel.onmessage = ({ data }: MessageEvent<Word>) => {
    if (data.type !== "dock") return;
    go(data.hash);
    focus();
    say({ type: "docked" });
  };
}
