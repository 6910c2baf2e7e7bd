/** One agent, the same at every depth and in every layout. */
import "./agent.css";
import { ChevronRight, Maximize2, PanelRight, PictureInPicture2, SearchX } from "lucide-react";
import { lazy, Suspense, useEffect, useRef } from "react";
import { type Agent, OWNER, type Row } from "../api/types.ts";
import { Changes } from "../changes/changes.tsx";
import { useFollowChanges } from "../changes/runs.tsx";
import { Composer } from "../feed/composer.tsx";
import { EmptyFeed, Feed } from "../feed/feed.tsx";
import { BrokenFile, GoneFile, NeverLoaded } from "../pages/file-errors.tsx";
import { NoProvider } from "../pages/no-provider.tsx";
import { Spend } from "../pages/spend.tsx";
import { Timeline } from "../pages/timeline.tsx";
import { Bar, Page } from "../shell/page.tsx";
import { useTitle } from "../state/attention.ts";
import { useScrollPlace } from "../state/kept.ts";
import { usePreferences } from "../state/preferences.ts";
import { useRow } from "../state/roster.ts";
import { type AgentRoute, hrefOf, TABS } from "../state/route.ts";
import { useCall } from "../state/use-call.ts";
import { useView, type View } from "../state/use-view.ts";
import { dock, isPopOut, popOut } from "../state/windows.ts";
import { Empty, IconButton, Problem, Who } from "../ui/controls.tsx";
import { capital, cost, dotted, runName, when } from "../ui/format.ts";
import { labelOf, Status, useStateOf } from "../ui/status.tsx";
import { Actions } from "./actions.tsx";
import { ConversationMenu } from "./conversation-menu.tsx";
import { History } from "./history.tsx";
import { ModelMenu } from "./model-menu.tsx";
import { Switcher } from "./switcher.tsx";

/** Its YAML parser would slow the first paint. It is fetched now even so, as later a stranger may have the port. */
const editor = import("../editor/editor.tsx");
export const Editor = lazy(() => editor);

/** The top of the tree and the parent, with a step to the grandparent standing for all between. */
function Breadcrumbs({ above }: { above: string[] }) {
  const shown = above.length > 2 ? [...above.slice(0, 1), ...above.slice(-2)] : above;
  return (
    <nav aria-label="Breadcrumbs">
      <ol>
        {shown.map((id, index) => (
          <li key={id}>
            {index === 1 && above.length > 3 ? (
              <a className="who elided" href={hrefOf(id)} aria-label="Up two levels" title="Up two levels">
                …
              </a>
            ) : (
              <Who id={id} />
            )}
            <ChevronRight />
          </li>
        ))}
      </ol>
    </nav>
  );
}

function LayoutButtons({ route: { id, conversation } }: { route: AgentRoute }) {
  const isDocked = usePreferences(({ layout }) => layout === "docked");
  if (isPopOut) return <IconButton icon={PanelRight} label="Dock" onClick={dock} />;
  return (
    <span className="layout-buttons">
      <IconButton
        icon={isDocked ? Maximize2 : PanelRight}
        label={isDocked ? "Maximise" : "Dock"}
        onClick={() => usePreferences.setState({ layout: isDocked ? "maximised" : "docked" })}
      />
      <IconButton icon={PictureInPicture2} label="Pop out" onClick={() => popOut(id, conversation)} />
    </span>
  );
}

interface Shown {
  route: AgentRoute;
  row: Row;
  agent: Agent | undefined;
  view: View;
}

function FeedTab({ route: { id, execution }, row, agent, view }: Shown) {
  const { of, thread, shown, error } = view;
  if (of === "unknown")
    return (
      <div className="feed-frame centred">
        <Problem text={error?.message} />
      </div>
    );
  return (
    <>
      {(of === "conversation" || of === "new") && <Switcher id={id} view={view} />}
      {of === "new" ? <EmptyFeed row={row} /> : <Feed key={JSON.stringify(thread.scope)} row={row} thread={thread} />}
      {execution ? (
        <p className="past">
          Showing only {runName(execution).toLowerCase()}. <a href={hrefOf(id)}>Back to the present</a>
        </p>
      ) : (
        <>
          {agent?.mode === "cognitive" && !agent.definition?.provider && <NoProvider />}
          <Composer row={row} thread={thread} shown={shown}>
            {agent?.mode === "cognitive" && <ConversationMenu agent={agent} shown={shown} />}
            {agent && <ModelMenu agent={agent} />}
          </Composer>
        </>
      )}
    </>
  );
}

function OtherTab({ route: { id, tab, execution, conversation }, row, agent, view }: Shown) {
  return (
    <div
      className="scroll"
      ref={useScrollPlace(`${tab} ${id} ${tab === "timeline" ? (execution ?? conversation) : ""}`)}
    >
      <div className="column">
        {tab === "timeline" && (
          <Timeline agentId={id} executionId={execution} conversation={conversation} thread={view.thread} />
        )}
        {tab === "spend" && <Spend id={id} />}
        {tab === "history" && <History row={row} agent={agent} />}
        {tab === "changes" && <Changes agentId={id} executionId={execution} />}
        <Suspense>{tab === "settings" && agent && <Editor agent={agent} />}</Suspense>
      </div>
    </div>
  );
}

function Found({ route, row }: Pick<Shown, "route" | "row">) {
  const { id, title, parent_id } = row;
  const state = useStateOf(row) ?? row.status;
  const { data: agent } = useCall(
    "get_agent",
    { agent_id: id },
    ({ type, agent_id }) => type === "files.checked" || (agent_id === id && /^(agent|schedule)/.test(type)),
  );
  const view = useView(route, row);
  useTitle(dotted(title, isPopOut ? labelOf(state) : "ATN"));
  const hasChanges = useFollowChanges(id) || route.tab === "changes";
  // The link that led here has left the page, and would take the keyboard's place with it.
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    if (document.activeElement === document.body) heading.current?.focus();
  }, []);
  const Tab = route.tab === "feed" ? FeedTab : OtherTab;

  return (
    <section className="panel" aria-label={title}>
      <Bar>
        <div className="heading">
          {parent_id !== OWNER && <Breadcrumbs above={agent?.ancestors ?? [parent_id]} />}
          <h1 ref={heading} className="clip" title={id} tabIndex={-1}>
            {title}
          </h1>
          <span aria-live="polite">
            <Status state={state} />
          </span>
        </div>
        <Actions row={row} agent={agent} view={view} />
        <LayoutButtons route={route} />
      </Bar>
      <nav className="tabs" aria-label="Views">
        {TABS.filter((tab) => tab !== "changes" || hasChanges).map((tab) => (
          <a
            key={tab}
            href={hrefOf(id, tab, {
              conversation: route.conversation,
              execution: tab === "timeline" ? route.execution : undefined,
            })}
            aria-current={tab === route.tab ? "page" : undefined}
          >
            {capital(tab)}
          </a>
        ))}
        <span className="faint clip roomy-only">
          {dotted(id !== title && id, agent?.next_run && `Next run ${when(agent.next_run)}`, cost(row))}
        </span>
      </nav>
      <BrokenFile errors={agent?.file_errors} />
      <GoneFile row={row} />
      <Tab route={route} row={row} agent={agent} view={view} />
    </section>
  );
}

export function Panel({ route }: { route: AgentRoute }) {
  const row = useRow(route.id);
  if (row) return <Found key={row.seq} route={route} row={row} />;
  if (row === undefined) return <section className="panel" />;
  return (
    <Page title={route.id} className="panel">
      <NeverLoaded id={route.id}>
        <Empty icon={SearchX} title="There is no such agent">
          <p>It may have been removed.</p>
          <a className="button" href="#/">
            Go to the start
          </a>
        </Empty>
      </NeverLoaded>
    </Page>
  );
}
