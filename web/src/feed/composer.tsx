import "./composer.css";
import { ArrowUp, Pencil, RotateCw, X } from "lucide-react";
import { type ClipboardEvent, type KeyboardEvent, type ReactNode, useRef } from "react";
import type { Conversation, Row } from "../api/types.ts";
import { useKept } from "../state/kept.ts";
import { type Attached, discard, keysOf, type Outgoing, putInBox, send, sendBox, useSending } from "../state/outbox.ts";
import type { Thread } from "../state/thread.ts";
import { IconButton, Problem } from "../ui/controls.tsx";
import { dotted } from "../ui/format.ts";
import { attach, Chosen, Picker, useDrop } from "./attach.tsx";

const HINTS: Partial<Record<Row["status"], string>> = {
  running: "It reads this before its next step",
  stopped: "Kept until it is activated",
  registered: "Kept until it is activated",
};

/** Messages that have left the box, and that ATN does not have yet. */
function Outbox({ agent, conversation }: { agent: string; conversation: string | undefined }) {
  const [outbox] = useKept<Outgoing[]>(keysOf(agent).outbox, []);
  const sending = useSending(({ keys }) => keys);
  if (!outbox.length) return null;
  return (
    <ul className="outbox" aria-label="Outbox">
      {outbox.map((message) => {
        const isSending = sending.includes(message.key);
        const again = () => send(agent, { ...message, conversation: message.conversation ?? conversation });
        return (
          <li key={message.key} data-sending={isSending || undefined}>
            <span className="tag">{isSending ? "Sending…" : "Not sent"}</span>
            <span className="clip">{dotted(message.text.slice(0, 300), ...message.files.map(({ name }) => name))}</span>
            {!isSending && (
              <>
                <IconButton icon={RotateCw} label="Try now" onClick={again} />
                <IconButton icon={Pencil} label="Edit" onClick={() => putInBox(agent, message)} />
                <IconButton icon={X} label="Discard" onClick={() => discard(agent, message)} />
              </>
            )}
          </li>
        );
      })}
    </ul>
  );
}

interface Props {
  row: Row;
  /** A message goes to its conversation. With none, ATN chooses. */
  thread: Thread;
  shown: Conversation | null;
  children: ReactNode;
}

export function Composer({ row: { id, title, status }, thread, shown, children }: Props) {
  const { conversation } = thread.scope;
  const [text, setText] = useKept(keysOf(id).text, "");
  const [files, setFiles] = useKept<Attached[]>(keysOf(id).files, []);
  const problem = useSending(({ problems }) => problems[id]);
  const frame = useRef<HTMLDivElement>(null);
  const isDropping = useDrop(id, frame);
  const isEmpty = !text.trim() && !files.length;

  function onKeyDown(event: KeyboardEvent<HTMLTextAreaElement>): void {
    // A phone's keyboard has no Shift+Enter, so there Enter makes a new line.
    const isTouch = matchMedia("(pointer: coarse)").matches;
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing || isTouch) return;
    event.preventDefault();
    event.currentTarget.form?.requestSubmit();
  }

  function onPaste(event: ClipboardEvent): void {
    const { files, types } = event.clipboardData;
    // A spreadsheet or a word processor adds a picture of the text that was copied.
    if (!files.length || (types.includes("text/html") && types.includes("text/plain"))) return;
    event.preventDefault();
    void attach(id, [...files]);
  }

  // The agent may be running in another conversation.
  const hint = status === "running" && conversation && shown?.status !== "running" ? undefined : HINTS[status];

  return (
    <div ref={frame} className="composer-frame column">
      {shown?.archived && <p className="faint">This conversation is archived. A message takes it up again.</p>}
      <Problem text={problem} />
      <Outbox agent={id} conversation={conversation} />
      <div className="composer" data-dropping={isDropping || undefined}>
        <Chosen files={files} onChange={setFiles} />
        <form
          id="composer"
          onSubmit={(event) => {
            event.preventDefault();
            if (isEmpty) return;
            sendBox(id, conversation);
            thread.showEnd();
          }}
        >
          <textarea
            id="message"
            rows={1}
            aria-label={`Message ${title}`}
            placeholder={isDropping ? "Drop to attach" : `Message ${title}`}
            value={text}
            onChange={({ target }) => setText(target.value)}
            onKeyDown={onKeyDown}
            onPaste={onPaste}
          />
        </form>
        <footer>
          <Picker agent={id} />
          {children}
          <span className="faint clip">{text && hint}</span>
          <button type="submit" form="composer" className="send" aria-label="Send" disabled={isEmpty}>
            <ArrowUp />
          </button>
        </footer>
      </div>
    </div>
  );
}
