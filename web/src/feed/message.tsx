import { Activity, CalendarClock, Paperclip, Play } from "lucide-react";
import type { ReactNode } from "react";
import { spelledOut } from "../../../src/core/unseen.ts";
import { type WorktreeReport, worktreeText } from "../../../src/core/worktree-report.ts";
import { GUEST, type InboxMessage, OWNER } from "../api/types.ts";
import { Said, Who } from "../ui/controls.tsx";
import { when } from "../ui/format.ts";
import { uncoloured } from "../ui/output.tsx";
import { Spelled } from "../ui/spelled.tsx";
import { Mark } from "../ui/status.tsx";
import { Fields } from "../ui/values.tsx";
import { Body, Result } from "./body.tsx";
import { type Answer, Answered } from "./reports.tsx";

type Post = Pick<
  InboxMessage,
  "id" | "source" | "type" | "priority" | "content" | "data" | "untrusted" | "guest" | "attachments"
> & { source_execution: string | null; answer?: Answer | undefined };

interface Props {
  message: Post;
  at: string;
  isUnread?: boolean | undefined;
  /** Buttons for its header. */
  children?: ReactNode;
}

/** Guests choose their names, so the tag comes first: one who is called "You" is not taken for the owner. */
function Sender({ message: { source, guest } }: { message: Post }) {
  if (source !== GUEST) return <Who id={source} />;
  return (
    <>
      <span className="tag">Guest</span>
      <b className="who clip">
        <Spelled text={guest ?? ""} />
      </b>
    </>
  );
}

/** A message or a child's notice, under the name of its true sender. */
export function MessageItem({ message, at, isUnread, children }: Props) {
  const { source, type, priority, content, data, untrusted, answer, attachments = [] } = message;
  const id = `m${message.id} ${at}`;
  // Models write Markdown. What people and programs write is shown as it is.
  const isPlain = source === OWNER || source.startsWith("(");
  const isGuest = source === GUEST;
  // A guest sends no notices or requests, whatever its data says.
  const about = Object(isGuest ? null : data);
  // Anyone can send data that looks like a notice, but only of itself.
  const news = about.child_id === source && !content ? about.type : undefined;
  const time = <time dateTime={at}>{when(at)}</time>;

  if (news === "heartbeat" || (!content && data === null && !attachments.length)) {
    const Icon = news ? Activity : source === "(timer)" ? CalendarClock : Play;
    return (
      <p className="aside-line">
        <Icon />
        <Sender message={message} /> {news ? `is ${about.status}` : "started a run"} {time}
      </p>
    );
  }

  if (answer) {
    return (
      <article className="message">
        <header>
          <Sender message={message} />
          {time}
        </header>
        <Answered request={about} answer={answer} />
      </article>
    );
  }

  const outcome = news === "child_completed" ? "completed" : news === "child_error" ? "failed" : undefined;
  const isKilled = outcome && about.status === "killed";
  return (
    <article className={source === OWNER ? "message own" : "message"}>
      <header>
        {outcome && <Mark state={isKilled ? "killed" : outcome} />}
        <Sender message={message} />
        {outcome && <span>{isKilled ? "was stopped" : outcome}</span>}
        {!outcome && type === "alert" && <span className="tag warning">Alert</span>}
        {priority === "urgent" && <span className="tag warning">Urgent</span>}
        {untrusted && <span className="tag">Untrusted</span>}
        {isUnread && <span className="tag">Not read yet</span>}
        {time}
        {children}
      </header>
      {outcome === "completed" && (
        <Result id={id} text={String(about.result_preview ?? "")} of={message.source_execution} />
      )}
      {outcome === "failed" && <p className="message-error">{uncoloured(content || String(about.error ?? ""))}</p>}
      {outcome && about.branch && <p className="faint">{worktreeText(about as WorktreeReport)}</p>}
      {content &&
        !outcome &&
        (about.type === "approval_requested" ? (
          <p>
            <Said text={spelledOut(content)} />
          </p>
        ) : (
          <Body id={id} text={content} isPlain={isPlain} />
        ))}
      {!outcome && news !== "child_recovered" && data !== null && <Fields value={data} />}
      {attachments.length > 0 && (
        <ul className="attachments" aria-label="Attachments">
          {attachments.map(({ name, media_type }, index) => (
            <li key={index} title={media_type}>
              <Paperclip />
              <span className="clip">
                <Spelled text={name} />
              </span>
            </li>
          ))}
        </ul>
      )}
    </article>
  );
}
