import { Network } from "lucide-react";
import { useEffect } from "react";
import { OWNER } from "../api/types.ts";
import { Page } from "../shell/page.tsx";
import { useFleet } from "../state/fleet.ts";
import { hrefOf, leaveHome } from "../state/route.ts";
import { useCall } from "../state/use-call.ts";
import { Empty } from "../ui/controls.tsx";
import { NoProvider } from "./no-provider.tsx";

/** Leads on to the default agent, or else to the first one. */
function Start({ preferred }: { preferred: string }) {
  const isNews = ({ type }: { type: string }) => type === "agent.created";
  const { data: named } = useCall("get_outline", { ids: preferred }, isNews);
  const { data: oldest } = useCall("get_outline", { limit: 50 }, isNews);
  const first = named && (named[0] ?? oldest?.find(({ parent_id }) => parent_id === OWNER) ?? oldest?.[0]);
  useEffect(() => {
    if (first) leaveHome(hrefOf(first.id));
  }, [first]);
  if (oldest?.length !== 0) return null;

  return (
    <Page title="Welcome">
      <Empty icon={Network} title="No agents yet">
        <p>An agent takes a task, and can start others to help with it.</p>
        <a className="button primary" href="#/new">
          Create an agent
        </a>
      </Empty>
      <NoProvider />
    </Page>
  );
}

export function Home() {
  const preferred = useFleet(({ status }) => status?.default_agent);
  return preferred && <Start preferred={preferred} />;
}
