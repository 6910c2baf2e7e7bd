/** The scrolling part of a chat. */
import type { Component } from "@earendil-works/pi-tui";
import { type Item, itemLines } from "./items.ts";
import type { Theme } from "./theme.ts";

export interface Transcript extends Component {
  /** Shows the whole of every item, or its usual part again. A click does so for one. */
  toggleAll(): void;
  heightOf(item: Item, width: number): number;
}

export function createTranscript(theme: Theme, itemsNow: () => Item[]): Transcript {
  const laidOut = new WeakMap<Item, { width: number; isWhole: boolean; lines: string[] }>();
  const markdown = theme.markdown();
  let isAllWhole = false;
  let clicked = new WeakSet<Item>();
  /** The row at which each item began, in the last frame. */
  let starts: { item: Item; row: number }[] = [];

  function linesOf(item: Item, width: number): string[] {
    const isWhole = item.is !== "text" && isAllWhole !== clicked.has(item);
    const kept = laidOut.get(item);
    if (kept?.width === width && kept.isWhole === isWhole) return kept.lines;
    // Secrets are masked first, since a wrapped one could no longer be found.
    const lines =
      item.is === "text"
        ? markdown(item.text, width)
        : itemLines(theme.mask(item), { width, isWhole }).flatMap((line) => theme.rows(line, width));
    laidOut.set(item, { width, isWhole, lines });
    return lines;
  }

  return {
    invalidate() {},
    heightOf: (item, width) => linesOf(item, width).length,
    toggleAll() {
      isAllWhole = !isAllWhole;
      clicked = new WeakSet();
    },
    render(width) {
      const rows: string[] = [];
      let followsShortCall = false;
      starts = itemsNow().map((item) => {
        const lines = linesOf(item, width);
        if (rows.length && !(followsShortCall && item.is === "call")) rows.push("");
        followsShortCall = item.is === "call" && lines.length === 1;
        const row = rows.length;
        for (const line of lines) rows.push(line);
        return { item, row };
      });
      return rows;
    },
    handleMouse({ type, button, y }) {
      const item = type === "click" && button === "left" && starts.findLast(({ row }) => row <= y)?.item;
      if (!item || item.is === "text") return undefined;
      if (!clicked.delete(item)) clicked.add(item);
      return { handled: true };
    },
  };
}
