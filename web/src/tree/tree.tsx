import "./tree.css";
import { ChevronsDownUp, ChevronsUpDown, Plus, Search } from "lucide-react";
import {
  type KeyboardEvent,
  useCallback,
  useDeferredValue,
  useEffect,
  useEffectEvent,
  useMemo,
  useRef,
  useState,
} from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { Unloaded } from "../pages/file-errors.tsx";
import { useFleet } from "../state/fleet.ts";
import { ancestorsIn, useRoster } from "../state/roster.ts";
import { go, hrefOf } from "../state/route.ts";
import { popOut } from "../state/windows.ts";
import { IconButton } from "../ui/controls.tsx";
import { needOf } from "../ui/status.tsx";
import { linesOf } from "./lines.ts";
import { bestOf } from "./search.ts";
import { domIdOf, TreeRow } from "./tree-row.tsx";
import { useAnchor } from "./use-anchor.ts";

const PAGE_ROWS = 15;

export function Tree({ selected, onOpen }: { selected: string | undefined; onOpen(): void }) {
  const { rows, isWhole } = useRoster();
  const [collapsed, setCollapsed] = useState<ReadonlySet<string>>(new Set());
  const [typed, setTyped] = useState("");
  const [cursorId, setCursorId] = useState(selected);
  const search = useDeferredValue(typed.trim());
  const approvals = useFleet(({ approvals }) => approvals);
  // Reversed, so that an agent's first request counts, as it does in its row.
  const asking = useMemo(() => new Map(approvals.toReversed().map((each) => [each.agent, needOf(each)])), [approvals]);
  const lines = useMemo(() => linesOf(rows, asking, collapsed, search), [rows, asking, collapsed, search]);
  const indexOf = (id: string | undefined) => lines.findIndex(({ row }) => row.id === id);
  const cursor = Math.max(0, indexOf(cursorId));
  const current = lines[cursor];
  const list = useRef<VirtualizerHandle>(null);
  const tree = useRef<HTMLDivElement>(null);
  useAnchor(tree, lines, search);

  function moveTo(wanted: number): void {
    const index = Math.max(0, Math.min(wanted, lines.length - 1));
    setCursorId(lines[index]?.row.id);
    list.current?.scrollToIndex(index, { align: "nearest" });
  }

  const open = useCallback(
    (id: string) => {
      setCursorId(id);
      go(hrefOf(id));
      onOpen();
    },
    [onOpen],
  );

  const toggle = useCallback((id: string) => setCollapsed((ids) => ids.symmetricDifference(new Set([id]))), []);

  // An agent that is opened from elsewhere is unfolded, and then brought into view.
  const isListed = indexOf(selected) >= 0;
  const reveal = useEffectEvent(() => moveTo(indexOf(selected)));
  useEffect(() => {
    const above = new Set(ancestorsIn(useRoster.getState().rows, selected ?? ""));
    setCollapsed((ids) => (ids.isDisjointFrom(above) ? ids : ids.difference(above)));
  }, [selected]);
  useEffect(() => {
    if (selected && isListed) reveal();
  }, [selected, isListed]);

  function onKeyDown(event: KeyboardEvent): void {
    if (!current || event.ctrlKey || event.metaKey || event.altKey) return;
    const { row, isOpen, children } = current;
    const toParent = () => current.level > 1 && moveTo(indexOf(row.parent_id));
    const act = {
      ArrowDown: () => moveTo(cursor + 1),
      ArrowUp: () => moveTo(cursor - 1),
      PageDown: () => moveTo(cursor + PAGE_ROWS),
      PageUp: () => moveTo(cursor - PAGE_ROWS),
      Home: () => moveTo(0),
      End: () => moveTo(lines.length),
      ArrowRight: () => (isOpen ? moveTo(cursor + 1) : children && toggle(row.id)),
      ArrowLeft: () => (isOpen && !search ? toggle(row.id) : toParent()),
      Enter: () => open(row.id),
      " ": () => open(row.id),
      p: () => popOut(row.id),
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  }

  function onSearchKey(event: KeyboardEvent): void {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    // The list may lag behind what was typed.
    const wanted = typed.trim();
    const matches = linesOf(rows, asking, collapsed, wanted).flatMap(({ row, isMatch }) => (isMatch ? [row] : []));
    const best = wanted ? bestOf(matches, wanted) : current?.row;
    if (!best) return;
    moveTo(indexOf(best.id));
    setCursorId(best.id);
    tree.current?.focus();
    if (event.key === "Enter") open(best.id);
  }

  return (
    <>
      <div className="tree-tools">
        <label className="search">
          <Search />
          <input
            id="search"
            type="search"
            aria-label="Search agents"
            placeholder="Search agents"
            autoComplete="off"
            value={typed}
            onChange={({ target }) => setTyped(target.value)}
            onKeyDown={onSearchKey}
          />
          {!typed && <kbd>/</kbd>}
        </label>
        <IconButton
          icon={collapsed.size ? ChevronsUpDown : ChevronsDownUp}
          label={collapsed.size ? "Expand all" : "Collapse all"}
          onClick={() => setCollapsed(new Set(collapsed.size ? [] : [...rows.values()].map((row) => row.parent_id)))}
        />
        <a className="icon-button" href="#/new" aria-label="New agent" title="New agent">
          <Plus />
        </a>
      </div>
      {isWhole && <Unloaded />}
      {current ? (
        <div
          ref={tree}
          className="tree"
          role="tree"
          aria-label="Agents"
          aria-busy={!isWhole}
          aria-activedescendant={domIdOf(current.row.id)}
          tabIndex={0}
          onKeyDown={onKeyDown}
        >
          <Virtualizer ref={list} data={lines} keepMounted={[cursor]}>
            {(line) => (
              <TreeRow
                key={line.row.id}
                line={line}
                isSelected={line.row.id === selected}
                hasCursor={line === current}
                onOpen={open}
                onToggle={toggle}
              />
            )}
          </Virtualizer>
        </div>
      ) : (
        <p className="tree-empty">{isWhole && (search ? "No agent matches." : "No agents yet.")}</p>
      )}
    </>
  );
}
