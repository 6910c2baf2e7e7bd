import { AlarmClock } from "lucide-react";
import type { FormEvent } from "react";
import { call } from "../api/session.ts";
import { OWNER, type ResultOf } from "../api/types.ts";
import { resync } from "../live/connection.ts";
import { useKept } from "../state/kept.ts";
import { useAction } from "../state/use-action.ts";
import { useCall } from "../state/use-call.ts";
import { useOnce } from "../state/use-once.ts";
import { Empty, Problem, Who } from "../ui/controls.tsx";
import { when } from "../ui/format.ts";
import { Spelled } from "../ui/spelled.tsx";
import { AgentOptions, EVERY_MS, Removal } from "./parts.tsx";

const BLANK = { content: "", target: OWNER, at: "" };

function NewReminder() {
  const [form, setForm] = useKept("new-reminder", BLANK);
  const { content, target, at } = form;
  const { run, isBusy, problem } = useAction();
  const once = useOnce();

  async function save(): Promise<void> {
    // The time is in the browser's zone, which may not be the daemon's.
    await once("post_message", { target, content, at: new Date(at).toISOString() });
    setForm((now) => (now === form ? BLANK : now));
    resync();
  }

  function onSubmit(event: FormEvent): void {
    event.preventDefault();
    run(save);
  }

  return (
    <form className="adder" onSubmit={onSubmit}>
      <textarea
        aria-label="Reminder"
        placeholder="What to say when it is due"
        required
        rows={2}
        value={content}
        onChange={(event) => setForm({ ...form, content: event.target.value })}
      />
      <footer>
        <label>
          For
          <select value={target} onChange={(event) => setForm({ ...form, target: event.target.value })}>
            <option value={OWNER}>You</option>
            <AgentOptions />
          </select>
        </label>
        <label>
          At
          <input
            type="datetime-local"
            required
            value={at}
            onChange={(event) => setForm({ ...form, at: event.target.value })}
          />
        </label>
        <button type="submit" className="button primary" aria-disabled={isBusy}>
          Set reminder
        </button>
      </footer>
      <Problem text={problem} />
    </form>
  );
}

function Reminder({
  reminder: { id, source, target, preview, due },
}: {
  reminder: ResultOf<"list_reminders">[number];
}) {
  return (
    <li>
      <div>
        <Spelled text={preview} />
        <p className="faint">
          <time dateTime={due}>{when(due)}</time> · For <Who id={target} />
          {source !== OWNER && (
            <>
              {" · Set by "}
              <Who id={source} />
            </>
          )}
        </p>
      </div>
      <Removal
        label="Delete"
        question="Delete this reminder?"
        action={() => call("cancel_reminder", { reminder_id: id })}
      >
        <p>
          <Spelled text={preview} />
        </p>
      </Removal>
    </li>
  );
}

export function Reminders() {
  const { data, error } = useCall("list_reminders", {}, () => false, EVERY_MS);
  return (
    <>
      <p className="intro">A reminder is a message that comes later. It wakes its agent, or lands in your inbox.</p>
      <NewReminder />
      <Problem text={error?.message} />
      <ul className="records" aria-label="Reminders">
        {data?.map((reminder) => (
          <Reminder key={reminder.id} reminder={reminder} />
        ))}
      </ul>
      {data?.length === 0 && <Empty icon={AlarmClock} title="No reminders are waiting" />}
    </>
  );
}
