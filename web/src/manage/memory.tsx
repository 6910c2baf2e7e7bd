import { NotebookPen } from "lucide-react";
import { type FormEvent, useState } from "react";
import { call } from "../api/session.ts";
import type { InputOf, ResultOf } from "../api/types.ts";
import { resync } from "../live/connection.ts";
import { useKept } from "../state/kept.ts";
import { useAction } from "../state/use-action.ts";
import { useCall } from "../state/use-call.ts";
import { Empty, Problem, Who } from "../ui/controls.tsx";
import { when } from "../ui/format.ts";
import { Spelled } from "../ui/spelled.tsx";
import { AgentOptions, EVERY_MS, Removal } from "./parts.tsx";

type Note = ResultOf<"list_memories">[number];

const PAGE = 50;
const MOST = 1000;

/** `readers` is a scope, and for the scope `agent`, a space and the agent's id. */
const BLANK = { text: "", readers: "owner", folder: "" };

function noteIn({ text, readers, folder }: typeof BLANK): InputOf<"remember"> {
  const [scope, agent_id] = readers.split(" ");
  if (scope === "workspace") return { text, scope, cwd: folder.trim() };
  return scope === "agent" ? { text, scope, agent_id } : { text };
}

function NewNote() {
  const [form, setForm] = useKept("new-note", BLANK);
  const { run, isBusy, problem } = useAction();

  function onSubmit(event: FormEvent): void {
    event.preventDefault();
    run(async () => {
      await call("remember", noteIn(form));
      setForm((now) => (now.text === form.text ? { ...now, text: "" } : now));
      resync();
    });
  }

  return (
    <form className="adder" onSubmit={onSubmit}>
      <textarea
        aria-label="New note"
        placeholder="Something that your agents should know"
        required
        rows={2}
        value={form.text}
        onChange={({ target }) => setForm({ ...form, text: target.value })}
      />
      <footer>
        <label>
          For
          <select value={form.readers} onChange={({ target }) => setForm({ ...form, readers: target.value })}>
            <option value="owner">Every agent</option>
            <option value="workspace">Work in one folder</option>
            <optgroup label="One agent">
              <AgentOptions prefix="agent " />
            </optgroup>
          </select>
        </label>
        {form.readers === "workspace" && (
          <input
            aria-label="Folder"
            placeholder="/path/to/the/folder"
            required
            value={form.folder}
            onChange={({ target }) => setForm({ ...form, folder: target.value })}
          />
        )}
        <button type="submit" className="button primary" aria-disabled={isBusy}>
          Add note
        </button>
      </footer>
      <Problem text={problem} />
    </form>
  );
}

function Readers({ note: { scope, workspace, agent_id, conversation } }: { note: Note }) {
  if (scope === "agent" && agent_id) return <Who id={agent_id} />;
  if (scope === "workspace") return <Spelled text={`work in ${workspace}`} />;
  return scope === "owner" ? "every agent" : `a guest’s conversation, ${conversation}`;
}

function NoteRow({ note }: { note: Note }) {
  const { id, text, author, untrusted, created_at } = note;
  const [edited, setEdited] = useKept<string | null>(`note-${id}`, null);
  const { run, isBusy, problem } = useAction();

  function onSubmit(event: FormEvent): void {
    event.preventDefault();
    run(async () => {
      if (edited !== null && edited !== text) await call("remember", { text: edited, replaces: id });
      setEdited(null);
      resync();
    });
  }

  if (edited !== null) {
    return (
      <li>
        <form className="adder" onSubmit={onSubmit}>
          <textarea
            aria-label="Note"
            // biome-ignore lint/a11y/noAutofocus: it takes the place of the button that had the focus
            autoFocus
            required
            value={edited}
            onChange={({ target }) => setEdited(target.value)}
          />
          <footer>
            <span className="faint">Once you change a note, it is yours, and no agent can change it.</span>
            <button type="button" className="button" onClick={() => setEdited(null)}>
              Cancel
            </button>
            <button type="submit" className="button primary" aria-disabled={isBusy}>
              Save
            </button>
          </footer>
          <Problem text={problem} />
        </form>
      </li>
    );
  }

  return (
    <li>
      <div>
        <p className="note-text">
          <Spelled text={text} />
        </p>
        <p className="faint">
          <Who id={author} /> · <time dateTime={created_at}>{when(created_at)}</time> · For <Readers note={note} />{" "}
          {untrusted && <span className="tag warning">Untrusted</span>}
        </p>
      </div>
      <button type="button" className="button" onClick={() => setEdited(text)}>
        Edit
      </button>
      <Removal label="Delete" question="Delete this note?" action={() => call("forget", { id })}>
        <p className="note-text">
          <Spelled text={text.length > 300 ? `${text.slice(0, 300).toWellFormed()}…` : text} />
        </p>
      </Removal>
    </li>
  );
}

export function Memory() {
  const [search, setSearch] = useKept("note-search", "");
  const [limit, setLimit] = useState(PAGE);
  const query = search.trim() || undefined;
  const { data, error } = useCall("list_memories", { query, limit }, () => false, EVERY_MS);

  return (
    <>
      <p className="intro">
        An agent with the tool set <code>memory</code> begins each conversation with its notes, and saves new ones.
      </p>
      <NewNote />
      <input
        type="search"
        className="note-search"
        aria-label="Search the notes"
        placeholder="Search the notes"
        maxLength={500}
        value={search}
        onChange={({ target }) => setSearch(target.value)}
      />
      <Problem text={error?.message} />
      <ul className="records" aria-label="Notes">
        {data?.map((note) => (
          <NoteRow key={note.id} note={note} />
        ))}
      </ul>
      {data?.length === limit && limit < MOST && (
        <button type="button" className="button more" onClick={() => setLimit(Math.min(limit * 2, MOST))}>
          Show more notes
        </button>
      )}
      {data?.length === MOST && <p className="faint">These are the first 1,000. Search to find others.</p>}
      {data?.length === 0 && <Empty icon={NotebookPen} title={query ? "No note has those words" : "No notes yet"} />}
    </>
  );
}
