/** The shared worker that holds the one stream of all windows. */
import type { Keys } from "../../../src/core/sign-in.ts";
import { channelOf, relay, type Word } from "./relay.ts";

const ASK_EVERY_MS = 1500;

const channel = channelOf(self.location.pathname);
const say = (word: Word) => channel.postMessage(word);
let onKeys: ((keys: Keys) => void) | undefined;

/** A window answers once the listener has proved itself to it. */
function askForKeys(): Promise<Keys> {
  const { promise, resolve } = Promise.withResolvers<Keys>();
  onKeys = resolve;
  say({ type: "ask" });
  const asking = setInterval(say, ASK_EVERY_MS, { type: "ask" });
  return promise.finally(() => clearInterval(asking));
}

const report = relay(askForKeys, say);
self.addEventListener("connect", report);
channel.onmessage = ({ data }: MessageEvent<Word>) => {
  if (data.type === "hello") report();
  if (data.type === "keys") onKeys?.(data.keys);
};
