import "./composer.css";
import { ArrowUp } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useRef, useState } from "react";
import { call } from "../api/session.ts";
import type { Conversation, Row } from "../api/types.ts";
import { useAction } from "../state/use-action.ts";
import { Problem } from "../ui/controls.tsx";

const HINTS: Partial<Record<Row["status"], string>> = {
  running: "It reads this before its next step",
  stopped: "Kept until it is activated",
  registered: "Kept until it is activated",
};

interface Props {
  row: Row;
  /** Where a message goes. With none, ATN chooses. */
  conversation: string | undefined;
  shown: Conversation | null;
  children: ReactNode;
}

export function Composer({ row: { id, title, status }, conversation, shown, children }: Props) {
  const storageKey = `atn.draft.${id}`;
  const [text, setText] = useState(() => sessionStorage.getItem(storageKey) ?? "");
  const { run, isBusy, problem } = useAction();
  const box = useRef<HTMLTextAreaElement>(null);
  // Sending the same words again after a lost answer must not store them twice.
  const unconfirmed = useRef<{ text: string; key: string; conversation: string | undefined }>(undefined);

  function type(value: string): void {
    setText(value);
    if (value.length < 100_000) sessionStorage.setItem(storageKey, value);
  }

  async function send(): Promise<void> {
    let attempt = unconfirmed.current;
    // An attempt that named no conversation may be what began the one on show.
    if (attempt?.text !== text || (attempt.conversation && attempt.conversation !== conversation)) {
      attempt = { text, conversation, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    }
    unconfirmed.current = attempt;
    await call("send_message", { agent_id: id, content: text.trim(), conversation: attempt.conversation }, attempt.key);
    unconfirmed.current = undefined;
    const now = box.current?.value ?? text;
    type(now.startsWith(text) ? now.slice(text.length) : now);
  }

  function onKeyDown(event: KeyboardEvent<HTMLTextAreaElement>): void {
    // A phone's keyboard has no Shift+Enter, so there Enter makes a new line.
    const isTouch = matchMedia("(pointer: coarse)").matches;
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing || isTouch) return;
    event.preventDefault();
    event.currentTarget.form?.requestSubmit();
  }

  // The agent may be running in another conversation.
  const hint = status === "running" && conversation && shown?.status !== "running" ? undefined : HINTS[status];

  return (
    <div className="composer-frame column">
      {shown?.archived && <p className="faint">This conversation is archived. A message takes it up again.</p>}
      <Problem text={problem} />
      <div className="composer">
        <form
          id="composer"
          onSubmit={(event) => {
            event.preventDefault();
            if (text.trim()) run(send);
          }}
        >
          <textarea
            ref={box}
            id="message"
            rows={1}
            aria-label={`Message ${title}`}
            placeholder={`Message ${title}`}
            value={text}
            onChange={({ target }) => type(target.value)}
            onKeyDown={onKeyDown}
          />
        </form>
        <footer>
          {children}
          <span className="faint clip">{text && hint}</span>
          <button type="submit" form="composer" className="send" aria-label="Send" disabled={isBusy || !text.trim()}>
            <ArrowUp />
          </button>
        </footer>
      </div>
    </div>
  );
}
