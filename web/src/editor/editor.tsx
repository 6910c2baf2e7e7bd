import { type ChangeEvent, useRef, useState } from "react";
import { ApiError, messageOf } from "../api/http.ts";
import { call } from "../api/session.ts";
import type { Agent } from "../api/types.ts";
import { go, hrefOf } from "../state/route.ts";
import { toast } from "../state/toasts.ts";
import { useAction } from "../state/use-action.ts";
import { Problem } from "../ui/controls.tsx";
import {
  type Box,
  boxOf,
  changesIn,
  type Definition,
  definitionOf,
  type Edits,
  rebased,
  refuseSecrets,
  textsWith,
} from "./form.ts";

interface Look {
  label: string;
  hint?: string;
  placeholder?: string;
  rows?: number;
}

const LOOKS: Record<Box, Look> = {
  id: { label: "Id", hint: "Letters, digits, - and _. It cannot change later.", placeholder: "reviewer" },
  name: { label: "Name", hint: "What the tree shows." },
  description: { label: "Description" },
  system_prompt: { label: "Instructions", hint: "What it should always know and do.", rows: 4 },
  prompt: { label: "Task", hint: "What it does when it is started without a message.", rows: 2 },
  schedule: { label: "Schedule", hint: "An interval such as 30m, or a cron line." },
  tools: { label: "Tools", hint: "Add atn_core to let it delegate.", placeholder: "sdk_builtin" },
  more: {
    label: "Other fields",
    hint: "Any other field of an agent file, as YAML: parent_id, budgets, approve, steps and so on.",
    placeholder: "budgets:\n  usd: { limit: 5, period: daily }",
    rows: 5,
  },
};

type Faults = Partial<Record<Box, string>>;

function clashesBetween(was: Definition, now: Definition): Faults {
  const keys = Object.keys(was).filter((key) => JSON.stringify(was[key]) !== JSON.stringify(now[key] ?? null));
  const faults = [...Map.groupBy(keys, (key) => boxOf(key))].map(([box, inBox]) => {
    const news = inBox.map((key) => `${key} is now ${JSON.stringify(now[key]) ?? "unset"}`).join(", and ");
    return [
      box,
      `Not saved, as this was changed elsewhere while you typed: ${news}. Save again to replace that with yours.`,
    ];
  });
  return faults.length ? Object.fromEntries(faults) : { more: "Not saved, as the file was changing. Save again." };
}

/** Creates an agent, or edits the one that it is given. */
export default function Editor({ agent }: { agent?: Agent }) {
  // What Save has read is on show until an event brings a newer agent.
  const [read, setRead] = useState<{ after: Agent; definition: Definition }>();
  const stored: Definition = (read && read.after === agent ? read.definition : agent?.definition) ?? {};
  const [edits, setEdits] = useState<Edits>({});
  const [faults, setFaults] = useState<Faults>({});
  const { run, isBusy, problem } = useAction();
  const form = useRef<HTMLFormElement>(null);
  const texts = textsWith(stored, edits);
  const isOneShot = !agent && texts.prompt.trim() && !texts.schedule.trim() && !/^schedule:/m.test(texts.more);

  function refuse(found: Faults): void {
    setFaults(found);
    form.current?.querySelector<HTMLElement>(`[name="${Object.keys(found)[0]}"]`)?.focus();
  }

  async function readAgain(agent: Agent): Promise<Definition> {
    const { definition = {} } = await call("get_agent", { agent_id: agent.id });
    setRead({ after: agent, definition });
    return definition;
  }

  /** Sends only what was changed here. Returns false if one of those fields has been changed elsewhere too. */
  async function update(agent: Agent): Promise<boolean> {
    const { changes, was } = changesIn(edits);
    refuseSecrets(changes);
    try {
      await call("update_agent", { ...changes, agent_id: agent.id, if_unchanged: was });
    } catch (error) {
      if (!/changed elsewhere/.test(messageOf(error))) throw error;
      await call("reload", {});
      const now = await readAgain(agent);
      setEdits((latest) => rebased(latest, now));
      refuse(clashesBetween(was, now));
      return false;
    }
    await readAgain(agent);
    // Whatever was typed while it was being saved is still to be saved.
    setEdits((latest) =>
      Object.fromEntries(Object.entries(latest).filter(([box, edit]) => edit !== edits[box as Box])),
    );
    return true;
  }

  async function save(): Promise<void> {
    const definition = definitionOf(texts);
    if (!agent && !definition.id && !isOneShot) return refuse({ id: "Give it an id." });
    const { faults } = await call("check_definition", { definition });
    const errors = faults.filter(({ severity }) => severity === "error");
    if (errors.length)
      return refuse(Object.fromEntries(errors.map(({ key, message }) => [boxOf(message, key), message])));

    const tell = (news: string) => toast([news, ...faults.map(({ message }) => message)].join(" "));
    if (agent) {
      if (await update(agent)) tell("Saved. It applies from the next run.");
      return;
    }
    refuseSecrets(definition);
    const { agent_id } = await call("create_agent", definition);
    tell("Created.");
    go(hrefOf(agent_id));
  }

  function submit(): Promise<void> {
    setFaults({});
    toast(undefined);
    return save().catch((error) => {
      const isAboutFile = messageOf(error).startsWith("Nothing was changed");
      if (isAboutFile || (error instanceof ApiError && (error.status === 0 || error.status >= 500))) throw error;
      refuse({ [boxOf(messageOf(error))]: messageOf(error) });
    });
  }

  function box(name: Box) {
    const { label, hint, placeholder, rows } = LOOKS[name];
    const id = `${agent ? "edit" : "new"}-${name}`;
    const props = {
      ...{ id, name, placeholder, value: texts[name], autoComplete: "off" },
      spellCheck: name.endsWith("prompt"),
      "aria-invalid": Boolean(faults[name]),
      "aria-describedby": `${id}-hint`,
      onChange: ({ target }: ChangeEvent<HTMLInputElement | HTMLTextAreaElement>) =>
        setEdits({ ...edits, [name]: { text: target.value, from: edits[name]?.from ?? stored } }),
    };
    return (
      <div className="field">
        <label htmlFor={id}>{label}</label>
        {rows ? <textarea rows={rows} {...props} /> : <input {...props} />}
        {faults[name] ? <Problem id={`${id}-hint`} text={faults[name]} /> : <small id={`${id}-hint`}>{hint}</small>}
      </div>
    );
  }

  return (
    <form
      ref={form}
      className="editor"
      onSubmit={(event) => {
        event.preventDefault();
        run(submit);
      }}
    >
      <div className="pair">
        {!agent && box("id")}
        {box("name")}
        {agent && box("description")}
      </div>
      {box("system_prompt")}
      {box("prompt")}
      <div className="pair">
        {box("schedule")}
        {box("tools")}
      </div>
      {box("more")}
      <Problem text={problem} />
      <footer>
        <span className="faint">
          {isOneShot ? "With a task and no schedule, it starts at once and has no file." : agent?.file}
        </span>
        <button type="submit" className="button primary" aria-disabled={isBusy}>
          {agent ? "Save" : isOneShot ? "Create and run" : "Create"}
        </button>
      </footer>
    </form>
  );
}
