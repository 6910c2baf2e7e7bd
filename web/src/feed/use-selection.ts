/** A browser copies only what is on the page, so the items that a selection covers must stay there. */
import { type RefObject, useEffect, useEffectEvent, useState } from "react";
import { toast } from "../state/toasts.ts";

/** The key of the item at one end of a selection, or where that end lies if it is outside them all. */
type End = string | typeof BEFORE | typeof AFTER;
const BEFORE = 0;
const AFTER = 1;

/** Returns the indexes of the items that are selected. `hasOlder` says that `keys` are not all that there are. */
export function useSelection(content: RefObject<HTMLElement | null>, keys: string[], hasOlder: boolean): number[] {
  const [start, setStart] = useState<End>();
  const [end, setEnd] = useState<End>();

  const onChange = useEffectEvent(() => {
    const selection = getSelection();
    const range = selection?.rangeCount ? selection.getRangeAt(0) : undefined;
    const list = content.current;
    const items = list?.querySelectorAll<HTMLElement>("[data-key]") ?? [];
    // A mere click counts too, as a Shift+click may extend it from screens away.
    const covered = range ? [...items].filter((item) => range.intersectsNode(item)) : [];
    if (!range || !list || !covered.length) {
      setStart(undefined);
      return setEnd(undefined);
    }
    const isInside = (node: Node) => node !== list && list.contains(node);
    setStart(isInside(range.startContainer) ? covered[0]?.dataset.key : BEFORE);
    setEnd(isInside(range.endContainer) ? covered.at(-1)?.dataset.key : AFTER);
  });
  const onCopy = useEffectEvent(() => {
    if (start === BEFORE && hasOlder)
      toast("Earlier turns are not loaded, and were not copied. Scroll up to load them.");
  });
  useEffect(() => {
    const gone = new AbortController();
    document.addEventListener("selectionchange", () => onChange(), { signal: gone.signal });
    document.addEventListener("copy", () => onCopy(), { signal: gone.signal });
    return () => gone.abort();
  }, []);

  if (start === undefined || end === undefined) return [];
  const from = typeof start === "string" ? keys.indexOf(start) : 0;
  const to = typeof end === "string" ? keys.indexOf(end) : keys.length - 1;
  return from < 0 ? [] : Array.from({ length: Math.max(0, to - from + 1) }, (_, index) => from + index);
}
