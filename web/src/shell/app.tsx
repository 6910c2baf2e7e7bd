import "./shell.css";
import "../pages/pages.css";
import { TriangleAlert, WifiOff, X } from "lucide-react";
import { Suspense } from "react";
import { Editor, Panel } from "../agent/panel.tsx";
import { useSession } from "../api/session.ts";
import { OWNER } from "../api/types.ts";
import { useConnection } from "../live/connection.ts";
import { Manage } from "../manage/manage.tsx";
import { FileErrors } from "../pages/file-errors.tsx";
import { Home } from "../pages/home.tsx";
import { Inbox } from "../pages/inbox.tsx";
import { Overview } from "../pages/overview.tsx";
import { SignIn } from "../pages/sign-in.tsx";
import { Spend } from "../pages/spend.tsx";
import { usePreferences } from "../state/preferences.ts";
import { type Route, useRoute } from "../state/route.ts";
import { toast, useToast } from "../state/toasts.ts";
import { isPopOut } from "../state/windows.ts";
import { Boundary } from "../ui/boundary.tsx";
import { Empty, IconButton, Said } from "../ui/controls.tsx";
import { Page } from "./page.tsx";
import { Sidebar } from "./sidebar.tsx";

function Stage({ route, isDocked }: { route: Route; isDocked: boolean }) {
  switch (route.page) {
    case "agent":
      return isDocked && <Overview agentId={route.id} />;
    case "home":
      return <Home />;
    case "inbox":
      return <Inbox />;
    case "spend":
      return (
        <Page title="Spend">
          <Spend id={OWNER} />
        </Page>
      );
    case "manage":
      return <Manage section={route.section} />;
    case "new":
      return (
        <Page title="New agent">
          <Suspense>
            <Editor />
          </Suspense>
        </Page>
      );
  }
}

function Toast() {
  const { text } = useToast();
  return (
    <div role="status">
      {text && (
        <div className="toast">
          <span>
            <Said text={text} />
          </span>
          <IconButton icon={X} label="Dismiss" onClick={() => toast(undefined)} />
        </div>
      )}
    </div>
  );
}

const broken = (
  <Empty icon={TriangleAlert} title="The page could not show this">
    <p>Your agents are not affected.</p>
    <a className="button" href="/">
      Start again
    </a>
  </Empty>
);

export function App() {
  const link = useConnection(({ link }) => link);
  const { fault } = useSession();
  const { route, agent } = useRoute();
  const isDocked = usePreferences(({ layout }) => layout === "docked") && !isPopOut;
  const shown = isDocked || route.page === "agent" ? agent : undefined;
  if (fault) return <SignIn isRefused={fault === "refused"} />;

  return (
    <Boundary fallback={broken}>
      <div role="status">
        {link === "lost" && (
          <p className="offline">
            <WifiOff /> The connection to ATN is lost. Reconnecting…
          </p>
        )}
        {link === "stalled" && (
          <p className="offline">
            <WifiOff /> ATN is not answering, so this page may be out of date.
          </p>
        )}
        {!isPopOut && <FileErrors />}
      </div>
      <div className="app">
        {!isPopOut && <Sidebar page={route.page} selected={shown?.id} />}
        <main data-docked={isDocked || undefined} data-page={route.page}>
          <Stage route={route} isDocked={isDocked} />
          {shown && <Panel route={shown} />}
        </main>
      </div>
      <Toast />
    </Boundary>
  );
}
