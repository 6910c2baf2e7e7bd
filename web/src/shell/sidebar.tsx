import { ChartColumn, Contrast, Inbox, Monitor, Moon, SlidersHorizontal, Sun } from "lucide-react";
import { useEffect } from "react";
import { useFleet } from "../state/fleet.ts";
import { usePreferences } from "../state/preferences.ts";
import type { Route } from "../state/route.ts";
import { Tree } from "../tree/tree.tsx";
import { capital, count, money } from "../ui/format.ts";
import { Menu } from "../ui/menu.tsx";
import { useDrawer } from "./page.tsx";

const THEMES = [
  ["system", Monitor],
  ["light", Sun],
  ["dark", Moon],
] as const;

const closeDrawer = () => useDrawer.setState(false);

/** `/` goes to the search, and Escape puts the drawer away. */
function onKeyDown(event: KeyboardEvent): void {
  if (event.key === "Escape") closeDrawer();
  const isTyping = (event.target as Element).closest("input, textarea, select, dialog");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  useDrawer.setState(true);
  document.getElementById("search")?.focus();
}

export function Sidebar({ page, selected }: { page: Route["page"]; selected: string | undefined }) {
  const isOut = useDrawer();
  const status = useFleet(({ status }) => status);
  const chosen = usePreferences(({ theme }) => theme);
  const waiting = Math.max(status?.unread ?? 0, status?.approvals ?? 0);
  const current = (name: string) => (page === name ? "page" : undefined);

  useEffect(() => {
    addEventListener("keydown", onKeyDown);
    addEventListener("hashchange", closeDrawer);
    return () => {
      removeEventListener("keydown", onKeyDown);
      removeEventListener("hashchange", closeDrawer);
    };
  }, []);
  useEffect(() => {
    const isInside = document.activeElement?.closest(".sidebar");
    if (isOut && !isInside) document.querySelector<HTMLElement>(".brand")?.focus();
  }, [isOut]);

  return (
    <>
      <aside className="sidebar" data-out={isOut || undefined}>
        <header>
          <a className="brand" href="#/">
            <img src="/icon.svg" alt="" /> ATN
          </a>
          <Menu
            label="Theme"
            className="icon-button"
            choices={THEMES.map(([theme, icon]) => ({
              ...{ label: capital(theme), icon, isChosen: theme === chosen },
              act: () => usePreferences.setState({ theme }),
            }))}
          >
            <Contrast />
          </Menu>
        </header>
        <nav aria-label="Pages">
          <a href="#/inbox" aria-current={current("inbox")}>
            <Inbox /> Inbox
            {waiting > 0 && <span className={status?.approvals ? "badge asking" : "badge"}>{count(waiting)}</span>}
          </a>
          <a href="#/spend" aria-current={current("spend")}>
            <ChartColumn /> Spend
            {status && status.today_usd > 0 && <span className="faint">{money(status.today_usd)} today</span>}
          </a>
          <a href="#/memory" aria-current={current("manage")}>
            <SlidersHorizontal /> Manage
          </a>
        </nav>
        <Tree selected={selected} onOpen={closeDrawer} />
      </aside>
      {isOut && <button type="button" className="scrim" aria-label="Hide agents" onClick={closeDrawer} />}
    </>
  );
}
