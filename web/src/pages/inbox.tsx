import { CheckCheck, Inbox as InboxIcon } from "lucide-react";
import { useState } from "react";
import { call } from "../api/session.ts";
import { OWNER } from "../api/types.ts";
import { MessageItem } from "../feed/message.tsx";
import { resync } from "../live/connection.ts";
import { Page } from "../shell/page.tsx";
import { useFleet } from "../state/fleet.ts";
import { attempt } from "../state/toasts.ts";
import { useCall } from "../state/use-call.ts";
import { Empty, Problem } from "../ui/controls.tsx";
import { Segments } from "../ui/segments.tsx";
import { ApprovalCard } from "./approval.tsx";
import { NotifyButton } from "./notify-button.tsx";

const PAGE = 50;
const MOST = 1000;

export function Inbox() {
  const approvals = useFleet(({ approvals }) => approvals);
  const [cleared, setCleared] = useState(false);
  const [limit, setLimit] = useState(PAGE);
  const { data, error } = useCall(
    "get_inbox",
    { cleared, limit },
    ({ agent_id, type }) => agent_id === OWNER || /^(approval|heartbeat)/.test(type),
  );
  // A request for approval is also a message, and has a card of its own.
  const isRequest = ({ data }: { data: unknown }) => approvals.some(({ id }) => id === Object(data).approval_id);
  const messages = data?.filter((message) => !isRequest(message)) ?? [];
  const clear = () => attempt(call("clear_inbox", { up_to: data?.[0]?.id }).then(resync));

  return (
    <Page title="Inbox" action={<NotifyButton />}>
      {approvals.length > 0 && <h2 className="section-title">Waiting for your answer</h2>}
      <div className="stack">
        {approvals.slice(0, PAGE).map((approval) => (
          <ApprovalCard key={approval.id} approval={approval} />
        ))}
      </div>
      <div className="section-title">
        <Segments label="Messages" value={cleared} onChange={setCleared} options={{ New: false, Read: true }} />
        {!cleared && messages.length > 0 && (
          <button type="button" className="button" onClick={clear}>
            <CheckCheck /> Mark all as read
          </button>
        )}
      </div>
      <Problem text={data ? undefined : error?.message} />
      <div className="stack">
        {messages.map((message) => (
          <MessageItem key={message.id} message={message} at={message.created_at} />
        ))}
      </div>
      {data?.length === limit && limit < MOST && (
        <button type="button" className="button more" onClick={() => setLimit(Math.min(limit * 2, MOST))}>
          Show earlier messages
        </button>
      )}
      {data && !messages.length && (
        <Empty icon={InboxIcon} title={cleared ? "Nothing has been read yet" : "No new messages"}>
          <p>Results, alerts and questions from your agents collect here.</p>
        </Empty>
      )}
    </Page>
  );
}
