import { Activity, CalendarClock, Play } from "lucide-react";
import { useState } from "react";
import { spelledOut } from "../../../src/core/unseen.ts";
import { type WorktreeReport, worktreeText } from "../../../src/core/worktree-report.ts";
import { type InboxMessage, OWNER } from "../api/types.ts";
import { Said, Who } from "../ui/controls.tsx";
import { when } from "../ui/format.ts";
import { Markdown } from "../ui/markdown.tsx";
import { Mark } from "../ui/status.tsx";
import { Fields } from "../ui/values.tsx";

type Post = Pick<InboxMessage, "source" | "type" | "priority" | "content" | "data" | "untrusted">;

const MOST_CHARS = 700;
const MOST_LINES = 10;

function Body({ text }: { text: string }) {
  const [isWhole, setWhole] = useState(false);
  const isLong = text.length > MOST_CHARS || text.split("\n", MOST_LINES + 1).length > MOST_LINES;
  return (
    <>
      <div className={isLong && !isWhole ? "clamped" : undefined}>
        <Markdown text={text} />
      </div>
      {isLong && (
        <button type="button" className="link" onClick={() => setWhole(!isWhole)}>
          {isWhole ? "Show less" : "Show more"}
        </button>
      )}
    </>
  );
}

/** A message or a child's notice, under the name of its true sender. */
export function MessageItem({ message, at, isUnread }: { message: Post; at: string; isUnread?: boolean | undefined }) {
  const { source, type, priority, content, data, untrusted } = message;
  const about = Object(data);
  // Anyone can send data that looks like a notice, but only of itself.
  const news = about.child_id === source && !content ? about.type : undefined;
  const time = <time dateTime={at}>{when(at)}</time>;

  if (news === "heartbeat" || (!content && data === null)) {
    const Icon = news ? Activity : source === "(timer)" ? CalendarClock : Play;
    return (
      <p className="aside-line">
        <Icon />
        <Who id={source} /> {news ? `is ${about.status}` : "started a run"} {time}
      </p>
    );
  }

  const outcome = news === "child_completed" ? "completed" : news === "child_error" ? "failed" : undefined;
  const isKilled = outcome && about.status === "killed";
  return (
    <article className={source === OWNER ? "message own" : "message"}>
      <header>
        {outcome && <Mark state={isKilled ? "killed" : outcome} />}
        <Who id={source} />
        {outcome && <span>{isKilled ? "was stopped" : outcome}</span>}
        {!outcome && type === "alert" && <span className="tag warning">Alert</span>}
        {priority === "urgent" && <span className="tag warning">Urgent</span>}
        {untrusted && <span className="tag">Untrusted</span>}
        {isUnread && <span className="tag">Not read yet</span>}
        {time}
      </header>
      {outcome === "completed" && <Body text={String(about.result_preview ?? "")} />}
      {outcome === "failed" && <p className="message-error">{content || String(about.error ?? "")}</p>}
      {outcome && about.branch && <p className="faint">{worktreeText(about as WorktreeReport)}</p>}
      {content &&
        !outcome &&
        (about.type === "approval_requested" ? (
          <p>
            <Said text={spelledOut(content)} />
          </p>
        ) : (
          <Body text={content} />
        ))}
      {!outcome && news !== "child_recovered" && data !== null && <Fields value={data} />}
    </article>
  );
}
