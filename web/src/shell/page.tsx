import { Menu } from "lucide-react";
import type { ReactNode } from "react";
import { create } from "zustand";
import { useTitle } from "../state/attention.ts";
import { useFleet } from "../state/fleet.ts";
import { useScrollPlace } from "../state/kept.ts";
import { isPopOut } from "../state/windows.ts";
import { IconButton } from "../ui/controls.tsx";

/** Whether the sidebar is out, on a screen too narrow to keep it there. */
export const useDrawer = create<boolean>(() => false);

export function Bar({ children }: { children: ReactNode }) {
  const isAsking = useFleet(({ approvals }) => approvals.length > 0);
  return (
    <header className="bar">
      {!isPopOut && (
        <IconButton
          icon={Menu}
          label="Show agents"
          className={isAsking ? "drawer-button asking" : "drawer-button"}
          onClick={() => useDrawer.setState(true)}
        />
      )}
      {children}
    </header>
  );
}

interface Props {
  title: string;
  className?: string;
  /** It gives way to the agent's panel, where there is room for only one. */
  isAside?: boolean;
  /** At the end of its bar. */
  action?: ReactNode;
  tabs?: ReactNode;
  children: ReactNode;
}

export function Page({ title, className = "page", isAside, action, tabs, children }: Props) {
  useTitle(isAside ? undefined : `${title} · ATN`);
  return (
    <section className={className} aria-label={title} data-aside={isAside}>
      <Bar>
        <h1 className="clip">{title}</h1>
        {action}
      </Bar>
      {tabs}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
      <div className="scroll" tabIndex={0} ref={useScrollPlace(title)}>
        <div className="column">{children}</div>
      </div>
    </section>
  );
}
