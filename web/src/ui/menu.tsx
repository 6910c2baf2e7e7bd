import { Check, type LucideIcon } from "lucide-react";
import { type KeyboardEvent, type ReactNode, type ToggleEvent, useId, useRef } from "react";
import { Mark, type State } from "./status.tsx";

export interface Choice {
  /** Where labels may repeat. */
  key?: string;
  label: string;
  /** A second line. */
  detail?: string;
  icon?: LucideIcon;
  state?: State;
  isChosen?: boolean;
  isDangerous?: boolean;
  act(): void;
}

interface Props {
  label: string;
  className: string;
  choices: Choice[];
  children: ReactNode;
}

const GAP = 6;

/** A button with a menu. The browser's popover closes it, and gives the focus back. */
export function Menu({ label, className, choices, children }: Props) {
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const menu = useRef<HTMLDivElement>(null);
  const items = () => [...(menu.current?.querySelectorAll("button") ?? [])];

  /** It opens towards the middle of the window, where there is room. */
  function place({ currentTarget }: ToggleEvent<HTMLElement>): void {
    const { top, right, bottom, left } = button.current?.getBoundingClientRect() ?? new DOMRect();
    const [above, below] =
      top < innerHeight / 2 ? [`${bottom + GAP}px`, "auto"] : ["auto", `${innerHeight - top + GAP}px`];
    const [start, end] = left < innerWidth - 280 ? [`${left}px`, "auto"] : ["auto", `${innerWidth - right}px`];
    currentTarget.style.inset = `${above} ${end} ${below} ${start}`;
  }

  function onKeyDown(event: KeyboardEvent): void {
    const all = items();
    const at = all.indexOf(event.target as HTMLButtonElement);
    const next = { ArrowDown: (at + 1) % all.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (event.key === "Tab") menu.current?.hidePopover();
    if (next === undefined) return;
    event.preventDefault();
    all.at(next)?.focus();
  }

  return (
    <>
      <button
        ref={button}
        type="button"
        className={className}
        popoverTarget={id}
        aria-haspopup="menu"
        aria-label={label}
        title={label}
      >
        {children}
      </button>
      <div
        ref={menu}
        id={id}
        className="menu"
        role="menu"
        popover="auto"
        aria-label={label}
        onBeforeToggle={place}
        onToggle={({ newState }) => newState === "open" && items()[0]?.focus()}
        onKeyDown={onKeyDown}
      >
        {choices.map(({ label, key = label, detail, icon: Icon, state, isChosen, isDangerous, act }) => (
          <button
            key={key}
            type="button"
            className={isDangerous ? "dangerous" : undefined}
            {...(isChosen === undefined ? { role: "menuitem" } : { role: "menuitemradio", "aria-checked": isChosen })}
            onClick={() => {
              menu.current?.hidePopover();
              act();
            }}
          >
            {Icon && <Icon />}
            {state && <Mark state={state} />}
            <span className="clip">
              {label}
              {detail && <small className="clip">{detail}</small>}
            </span>
            {isChosen && <Check />}
          </button>
        ))}
      </div>
    </>
  );
}
