import "./feed.css";
import { ArrowDown, MessageSquare } from "lucide-react";
import {
  type KeyboardEvent,
  useCallback,
  useEffect,
  useEffectEvent,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { useStore } from "zustand";
import { isMissing } from "../api/http.ts";
import type { Row } from "../api/types.ts";
import type { Thread, ThreadState } from "../state/thread.ts";
import { Empty, IconButton, Problem } from "../ui/controls.tsx";
import { Folds } from "./fold.tsx";
import { FeedItem } from "./item.tsx";
import { type Item, itemsOf } from "./items.ts";
import { Tail, useDrafts, withDrafts } from "./tail.tsx";
import { useSelection } from "./use-selection.ts";

const NEAR_TOP_PX = 1500;
const NEAR_END_PX = 24;

interface ListProps {
  thread: Thread;
  state: ThreadState;
  items: Item[];
}

/** Only the items in view are on the page. It keeps to the end until the reader leaves it. */
function List({ thread, state, items: stored }: ListProps) {
  const { scope, place } = thread;
  const { hasOlder } = state;
  const drafts = useDrafts(scope, state);
  const items = withDrafts(stored, drafts);
  const scroller = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const isPinned = useRef(!place.top);
  // Until the items around the old place are measured, the list may be too short, and seem to be at its end.
  const isReturning = useRef(Boolean(place.top));
  // The item to return to stays on the page meanwhile, so that it is measured.
  const anchor = isReturning.current ? items.findIndex(({ key }) => key === place.top?.key) : -1;
  const [sizes] = useState(() => (place.sizes?.from === items[0]?.key ? place.sizes?.cache : undefined));
  const selected = useSelection(
    content,
    items.map(({ key }) => key),
    hasOlder,
  );
  const last = useRef({ scrollTop: 0, scrollHeight: 0 });
  const [isAway, setAway] = useState(!isPinned.current);
  const unpin = useCallback(() => {
    isPinned.current = false;
  }, []);
  const folds = useMemo(() => ({ unfolded: place.unfolded, onToggle: unpin }), [place, unpin]);

  // The list holds its place from the end in the one render that adds older items.
  const oldest = state.entries[0]?.id;
  const lastOldest = useRef(oldest);
  const hasGrownAtTop = lastOldest.current !== undefined && lastOldest.current !== oldest;
  useLayoutEffect(() => {
    lastOldest.current = oldest;
  });

  function stopReturning(): void {
    isReturning.current = false;
  }

  function toEnd(): void {
    stopReturning();
    isPinned.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }

  /** Not by `scrollToIndex`, which cannot be cancelled, and pulls the reader back for as long as items change size. */
  function toPlace(): void {
    if (anchor < 0 || !place.top || !list.current) toEnd();
    else scroller.current?.scrollTo({ top: list.current.getItemOffset(anchor) + place.top.offset });
  }

  function look(): void {
    if (!scroller.current || !list.current || isReturning.current) return;
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    const isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
    // The offset also falls when the content shrinks, which is not the reader's doing.
    const hasLeft = scrollTop < last.current.scrollTop && scrollHeight === last.current.scrollHeight;
    if (isAtEnd || hasLeft) isPinned.current = isAtEnd;
    last.current = { scrollTop, scrollHeight };
    setAway(!isPinned.current);
    const index = list.current.findItemIndex(scrollTop);
    const key = isPinned.current ? undefined : items[index]?.key;
    place.top = key === undefined ? undefined : { key, offset: scrollTop - list.current.getItemOffset(index) };
    if (hasOlder && scrollTop < NEAR_TOP_PX) thread.readOlder();
  }

  function settle(): void {
    stopReturning();
    look();
    if (list.current) place.sizes = { from: items[0]?.key, cache: list.current.cache };
  }

  /** Selects the feed alone, and not the page around it. */
  function onKeyDown(event: KeyboardEvent): void {
    const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
    if (event.key !== "a" || !(event.ctrlKey || event.metaKey) || isTyping || !content.current) return;
    event.preventDefault();
    getSelection()?.selectAllChildren(content.current);
  }

  const onJump = useEffectEvent(toEnd);
  useEffect(() => thread.store.subscribe((now, before) => now.jumps !== before.jumps && onJump()), [thread]);

  const onResize = useEffectEvent(() => {
    if (isReturning.current) toPlace();
    else if (isPinned.current) toEnd();
    look();
  });
  const restore = useEffectEvent(toPlace);
  useLayoutEffect(() => {
    restore();
    const observer = new ResizeObserver(() => onResize());
    for (const { current } of [scroller, content]) if (current) observer.observe(current);
    return () => observer.disconnect();
  }, []);

  // A page may hold too little to fill the view, or only results whose calls are on the page before.
  const isSparse = hasOlder && items.length < 30;
  useEffect(() => {
    if (isSparse && oldest) thread.readOlder();
  }, [isSparse, oldest, thread]);

  return (
    <div className="feed-frame">
      <section
        ref={scroller}
        className="feed"
        aria-label="Feed"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
        tabIndex={0}
        onScroll={look}
        onKeyDown={onKeyDown}
        onKeyDownCapture={stopReturning}
        onPointerDown={stopReturning}
        onWheel={({ deltaY, currentTarget }) => {
          stopReturning();
          if (deltaY < 0 && currentTarget.scrollHeight > currentTarget.clientHeight) unpin();
        }}
      >
        <div ref={content} className="column">
          <Folds value={folds}>
            <Virtualizer
              ref={list}
              scrollRef={scroller}
              data={items}
              shift={hasGrownAtTop}
              bufferSize={600}
              cache={sizes}
              keepMounted={anchor < 0 ? selected : [anchor, ...selected]}
              onResize={() => isReturning.current && toPlace()}
              onScrollEnd={settle}
            >
              {(item) => (
                <div key={item.key} className="item" data-kind={item.kind} data-key={item.key}>
                  <FeedItem item={item} thread={thread} />
                </div>
              )}
            </Virtualizer>
            <Tail scope={scope} state={state} paused={drafts.at(-1)?.paused} />
          </Folds>
        </div>
      </section>
      {isAway && <IconButton icon={ArrowDown} label="Go to the latest" className="to-end" onClick={toEnd} />}
    </div>
  );
}

export function EmptyFeed({ row: { status, is_file_gone } }: { row: Row }) {
  const isOff = status === "stopped" || status === "registered";
  return (
    <div className="feed-frame centred">
      <Empty icon={MessageSquare} title="Nothing here yet">
        {!is_file_gone && (
          <p>
            {isOff ? "Activate it and send it a message" : "Send it a message"}, and its work appears here as it
            happens.
          </p>
        )}
      </Empty>
    </div>
  );
}

export function Feed({ row, thread }: { row: Row; thread: Thread }) {
  const state = useStore(thread.store);
  const items = useMemo(() => itemsOf(state, thread.scope), [state, thread]);
  useEffect(() => thread.follow(), [thread]);

  const { status } = state.shown ?? row;
  const isBusy = status === "running" || status === "waiting";
  if (!state.isLoaded || isMissing(state.error)) {
    return <div className="feed-frame centred">{state.error && <Problem text={state.error.message} />}</div>;
  }
  if (items.length || state.hasOlder || isBusy) return <List thread={thread} state={state} items={items} />;
  return <EmptyFeed row={row} />;
}
