import { ChevronRight, PictureInPicture2 } from "lucide-react";
import { type CSSProperties, type MouseEvent, memo } from "react";
import { FileTag } from "../pages/file-errors.tsx";
import { popOut } from "../state/windows.ts";
import { IconButton } from "../ui/controls.tsx";
import { cost, count, plural } from "../ui/format.ts";
import { labelOf, Mark, type State, useStateOf } from "../ui/status.tsx";
import { type Line, NOTABLE } from "./lines.ts";

interface Props {
  line: Line;
  isSelected: boolean;
  hasCursor: boolean;
  onOpen(id: string): void;
  onToggle(id: string): void;
}

export const domIdOf = (id: string) => `tree-${id}`;

/** Deep levels step in less, so that their titles keep some room. */
const indentOf = (steps: number) => Math.min(steps, 4 + steps / 3, 10);

const only = (act: () => void) => (event: MouseEvent) => {
  event.stopPropagation();
  act();
};

function Folded({ state, amount }: { state: State; amount: number }) {
  const label = `${labelOf(state)}: ${plural(amount, "agent")} beneath it`;
  return (
    <span className="tree-folded" role="img" aria-label={label} title={label}>
      <Mark state={state} />
      {count(amount)}
    </span>
  );
}

export const TreeRow = memo(function TreeRow({ line, isSelected, hasCursor, onOpen, onToggle }: Props) {
  const { row, level, position, siblings, children, isOpen, folded } = line;
  const state = useStateOf(row) ?? row.status;
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the tree has the focus and the keys
    <div
      id={domIdOf(row.id)}
      className="tree-row"
      role="treeitem"
      aria-level={level}
      aria-posinset={position}
      aria-setsize={siblings}
      aria-selected={isSelected}
      aria-expanded={children ? isOpen : undefined}
      data-cursor={hasCursor || undefined}
      style={{ "--level": indentOf(level - 1) } as CSSProperties}
      onClick={() => onOpen(row.id)}
    >
      <span className="twisty" aria-hidden="true" onClick={children ? only(() => onToggle(row.id)) : undefined}>
        {children > 0 && <ChevronRight />}
      </span>
      <Mark state={state} />
      <span className="tree-title clip" title={`${row.title} (${row.id})`}>
        {row.title}
      </span>
      <FileTag row={row} />
      {NOTABLE.map((each) => folded[each] && <Folded key={each} state={each} amount={folded[each]} />)}
      {row.activity > 0 && (
        <span className="tree-activity" title={`${plural(row.activity, "action")} in its latest run`}>
          {count(row.activity)}
        </span>
      )}
      <span className="tree-cost" title="Spent by it and all beneath it">
        {cost(row)}
      </span>
      <IconButton icon={PictureInPicture2} label="Pop out" tabIndex={-1} onClick={only(() => popOut(row.id))} />
    </div>
  );
});
