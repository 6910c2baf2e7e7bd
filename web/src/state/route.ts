/** The address is in the hash: `#/inbox`, `#/agents/boss.1/history`, `#/agents/boss?execution=boss@3`. */
import { flushSync } from "react-dom";
import { create } from "zustand";
import { useRoster } from "./roster.ts";

export const TABS = ["feed", "timeline", "spend", "history", "changes", "settings"] as const;
export type Tab = (typeof TABS)[number];

export const SECTIONS = ["memory", "reminders", "channels", "hosts"] as const;
export type Section = (typeof SECTIONS)[number];

export interface AgentRoute {
  page: "agent";
  id: string;
  tab: Tab;
  execution?: string | undefined;
  conversation?: string | undefined;
}
export type Route = AgentRoute | { page: "home" | "inbox" | "spend" | "new" } | { page: "manage"; section: Section };

function parse(hash: string): Route {
  const [path = "", search] = hash.slice(2).split("?");
  const [page, id = "", tab] = path.split("/");
  if (page === "inbox" || page === "spend" || page === "new") return { page };
  const section = SECTIONS.find((each) => each === page);
  if (section) return { page: "manage", section };
  if (page !== "agents" || !/^[\w.-]+$/.test(id)) return { page: "home" };
  const query = new URLSearchParams(search);
  return {
    ...{ page: "agent", id, tab: TABS.find((each) => each === tab) ?? "feed" },
    execution: query.get("execution") ?? undefined,
    conversation: query.get("conversation") ?? undefined,
  };
}

export function hrefOf(
  id: string,
  tab: Tab = "feed",
  query: Pick<AgentRoute, "execution" | "conversation"> = {},
): string {
  const search = String(
    new URLSearchParams(Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : []))),
  );
  return `#/agents/${id}${tab === "feed" ? "" : `/${tab}`}${search && `?${search}`}`;
}

/** `agent` is the last agent that was open, which the docked panel goes on showing. */
export const useRoute = create<{ route: Route; agent?: AgentRoute }>(() => ({ route: { page: "home" } }));

export function go(href: string): void {
  location.hash = href;
}

/** The address changes before the view does, so the reader may have gone elsewhere already. */
export function leaveHome(href: string): void {
  if (parse(location.hash).page === "home") location.replace(href);
}

function show(): void {
  const route = parse(location.hash);
  useRoute.setState(route.page === "agent" ? { route, agent: route } : { route });
}

/** Writes the conversation that a feed shows into its address, so that it stays: also after a reload, or Back. */
export function pin(route: AgentRoute, conversation: string): void {
  // A docked panel is not in the address, and nor is one that the reader has just left.
  if (JSON.stringify(parse(location.hash)) === JSON.stringify(route)) {
    history.replaceState(null, "", hrefOf(route.id, "feed", { conversation }));
    show();
  } else if (useRoute.getState().agent === route) useRoute.setState({ agent: { ...route, conversation } });
}

function depthOf(route: Route): number {
  return (route.page === "agent" && useRoster.getState().rows.get(route.id)?.depth) || Number.NaN;
}

export function followAddress(): void {
  show();
  addEventListener("hashchange", () => {
    const descent = depthOf(parse(location.hash)) - depthOf(useRoute.getState().route);
    const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches || !("startViewTransition" in document);
    if (!descent || isStill) return show();
    document.documentElement.dataset.travel = descent > 0 ? "in" : "out";
    // A transition is skipped when the next one begins or the tab is hidden, and the view changes all the same.
    document.startViewTransition(() => flushSync(show)).ready.catch(() => {});
  });
}
