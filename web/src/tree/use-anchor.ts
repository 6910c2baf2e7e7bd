import { type RefObject, useLayoutEffect, useRef } from "react";
import type { Line } from "./lines.ts";

/** Keeps the rows in view where they are, when others come or go above them. A new search starts from the top. */
export function useAnchor(tree: RefObject<HTMLElement | null>, lines: Line[], search: string): void {
  const before = useRef({ lines, search });
  // Read before the change is drawn, since the browser moves a list that has become too short.
  const top = tree.current?.scrollTop ?? 0;

  useLayoutEffect(() => {
    const old = before.current;
    before.current = { lines, search };
    const scroller = tree.current;
    if (!scroller || !top || old.lines === lines) return;
    if (old.search !== search) return scroller.scrollTo(0, 0);
    const height = scroller.querySelector(".tree-row")?.clientHeight;
    if (!height) return;
    const places = new Map(lines.map(({ row }, index) => [row.id, index]));
    // The first row that is wholly in view may be one that has gone.
    for (const [index, { row }] of [...old.lines.entries()].slice(Math.ceil(top / height))) {
      const place = places.get(row.id);
      if (place === undefined) continue;
      if (place !== index) scroller.scrollTop = top + (place - index) * height;
      return;
    }
  });
}
