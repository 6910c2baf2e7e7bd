import { ChevronRight } from "lucide-react";
import { createContext, type ReactNode, use, useState } from "react";

/** Items leave the page when they are scrolled away, so what is unfolded is kept outside them. */
export const Folds = createContext({ unfolded: new Map<string, boolean>(), onToggle() {} });

interface Props {
  id: string;
  summary: ReactNode;
  /** Shown while it is folded. */
  preview?: ReactNode;
  children: ReactNode;
}

/** Whether something is unfolded, and the function that turns that round. */
export function useFold(id: string): [boolean, () => void] {
  const { unfolded, onToggle } = use(Folds);
  const [isOpen, setOpen] = useState(unfolded.get(id) ?? false);

  function toggle(): void {
    unfolded.set(id, !isOpen);
    setOpen(!isOpen);
    onToggle();
  }

  return [isOpen, toggle];
}

export function Fold({ id, summary, preview, children }: Props) {
  const [isOpen, toggle] = useFold(id);
  return (
    <div className="fold">
      <button type="button" aria-expanded={isOpen} onClick={toggle}>
        {summary}
        <ChevronRight className="chevron" />
      </button>
      {isOpen ? <div className="fold-body">{children}</div> : preview}
    </div>
  );
}
