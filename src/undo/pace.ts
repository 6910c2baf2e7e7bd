import { setImmediate } from "node:timers/promises";

const STRETCH_MS = 25;

/** For long synchronous work. What it returns lets other work go on now and then, after calling `before`. */
export function pacer(before?: () => void): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < STRETCH_MS) return;
    before?.();
    await setImmediate();
    since = performance.now();
  };
}
