import { Activity, CalendarClock, Paperclip, Play } from "lucide-react";
import { use } from "react";
import { spelledOut } from "../../../src/core/unseen.ts";
import { type WorktreeReport, worktreeText } from "../../../src/core/worktree-report.ts";
import { GUEST, type InboxMessage, OWNER } from "../api/types.ts";
import { useKept } from "../state/kept.ts";
import { Said, Who } from "../ui/controls.tsx";
import { when } from "../ui/format.ts";
import { Markdown } from "../ui/markdown.tsx";
import { Spelled } from "../ui/spelled.tsx";
import { Mark } from "../ui/status.tsx";
import { Fields } from "../ui/values.tsx";
import { Folds } from "./fold.tsx";

type Post = Pick<
  InboxMessage,
  "id" | "source" | "type" | "priority" | "content" | "data" | "untrusted" | "guest" | "attachments"
>;

const MOST_CHARS = 700;
const MOST_LINES = 10;

function Body({ id, text, isPlain }: { id: number; text: string; isPlain?: boolean }) {
  const [isWhole, setWhole] = useKept(`whole-${id}`, false);
  const { onToggle } = use(Folds);
  const isLong = text.length > MOST_CHARS || text.split("\n", MOST_LINES + 1).length > MOST_LINES;

  function toggle(): void {
    setWhole(!isWhole);
    onToggle();
  }

  return (
    <>
      <div className={isLong && !isWhole ? "clamped" : undefined}>
        {isPlain ? <p className="verbatim">{text}</p> : <Markdown text={text} />}
      </div>
      {isLong && (
        <button type="button" className="link" onClick={toggle}>
          {isWhole ? "Show less" : "Show more"}
        </button>
      )}
    </>
  );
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
export function MessageItem({ message, at, isUnread }: { message: Post; at: string; isUnread?: boolean | undefined }) {
  const { source, type, priority, content, data, untrusted, attachments = [] } = message;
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
      </header>
      {outcome === "completed" && <Body id={message.id} text={String(about.result_preview ?? "")} />}
      {outcome === "failed" && <p className="message-error">{content || String(about.error ?? "")}</p>}
      {outcome && about.branch && <p className="faint">{worktreeText(about as WorktreeReport)}</p>}
      {content &&
        !outcome &&
        (about.type === "approval_requested" ? (
          <p>
            <Said text={spelledOut(content)} />
          </p>
        ) : (
          <Body id={message.id} text={content} isPlain={isGuest} />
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
