/** What a view would lose when it leaves the page: typed text, and the place that it was scrolled to. */
import { type RefCallback, type SetStateAction, useCallback } from "react";
import { create } from "zustand";

const PREFIX = "atn.kept.";
/** One large attachment must not take the room of all else. */
const MOST_STORED_CHARS = 1_000_000;

function stored(): Record<string, unknown> {
  const names = Object.keys(sessionStorage).filter((name) => name.startsWith(PREFIX));
  return Object.fromEntries(names.map((name) => [name.slice(PREFIX.length), JSON.parse(sessionStorage[name])]));
}

/** Each window has its own, which outlasts a reload. */
export const useAllKept = create<Record<string, unknown>>(stored);

export function kept<T>(key: string): T | undefined {
  return useAllKept.getState()[key] as T | undefined;
}

/** `value` is JSON. `undefined` forgets it. */
export function keep(key: string, value: unknown): void {
  const { [key]: _, ...others } = useAllKept.getState();
  useAllKept.setState(value === undefined ? others : { ...others, [key]: value }, true);
  sessionStorage.removeItem(PREFIX + key);
  const json = JSON.stringify(value);
  try {
    if (json && json.length <= MOST_STORED_CHARS) sessionStorage.setItem(PREFIX + key, json);
  } catch {
    // What is too large for the browser to store still lasts until a reload.
  }
}

/**
 * `useState` for what the owner types. Its setter works after the view has gone, too.
 * End the key with a space and the agent's id, as in `settings ${id}`, and the text moves with that agent's pop-out.
 */
export function useKept<T>(key: string, initial: T): [T, (next: SetStateAction<T>) => void] {
  const value = useAllKept((all) => all[key] as T | undefined) ?? initial;
  function set(next: SetStateAction<T>): void {
    const now = next instanceof Function ? next(kept<T>(key) ?? initial) : next;
    keep(key, JSON.stringify(now) === JSON.stringify(initial) ? undefined : now);
  }
  return [value, set];
}

const places = new Map<string, { top: number; left: number }>();

/** A ref for an element that scrolls. It goes back to its place as soon as its content has grown enough. */
export function useScrollPlace(key: string): RefCallback<HTMLElement> {
  return useCallback(
    (scroller: HTMLElement) => {
      const place = places.get(key) ?? { top: 0, left: 0 };
      const growth = new ResizeObserver(restore);
      const gone = new AbortController();
      const options = { signal: gone.signal, passive: true };
      let isSettled = false;

      function settle(): void {
        isSettled = true;
        growth.disconnect();
      }
      function restore(): void {
        scroller.scrollTo(place);
        if (scroller.scrollTop >= place.top - 1 && scroller.scrollLeft >= place.left - 1) settle();
      }
      function remember(): void {
        if (isSettled) places.set(key, { top: scroller.scrollTop, left: scroller.scrollLeft });
      }

      for (const child of scroller.children) growth.observe(child);
      restore();
      // The reader's own move wins over a place that has not been reached yet.
      for (const type of ["wheel", "pointerdown", "keydown"]) scroller.addEventListener(type, settle, options);
      scroller.addEventListener("scroll", remember, options);
      return () => {
        gone.abort();
        growth.disconnect();
      };
    },
    [key],
  );
}
