import "./editor.css";
import { useEffect, useRef, useState } from "react";
import { ApiError, messageOf } from "../api/http.ts";
import { newKey } from "../api/idempotency.ts";
import { call } from "../api/session.ts";
import type { Agent } from "../api/types.ts";
import { useKept } from "../state/kept.ts";
import { go, hrefOf } from "../state/route.ts";
import { toast } from "../state/toasts.ts";
import { useAction } from "../state/use-action.ts";
import { Problem } from "../ui/controls.tsx";
import { Segments } from "../ui/segments.tsx";
import { clashesBetween, errorOf, errorsAmong, type Faults, faultsOf } from "./faults.ts";
import { Field, type Look } from "./field.tsx";
import {
  type Box,
  changesIn,
  type Definition,
  definitionOf,
  type Edits,
  rebased,
  refuseSecrets,
  textsOf,
  textsWith,
} from "./form.ts";
import type { StepDraft } from "./step-form.ts";
import { Steps } from "./steps.tsx";

type TextBox = Exclude<Box, "steps">;

const LOOKS: Record<TextBox, Look> = {
  id: { label: "Id", hint: "Letters, digits, - and _. It cannot change later.", placeholder: "reviewer" },
  name: { label: "Name", hint: "What the tree shows." },
  description: { label: "Description" },
  system_prompt: { label: "Instructions", hint: "What it should always know and do.", rows: 4 },
  prompt: { label: "Task", hint: "What it does when it is started without a message.", rows: 2 },
  schedule: { label: "Schedule", hint: "An interval such as 30m, or a cron line." },
  tools: { label: "Tools", hint: "Add atn_core to let it delegate.", placeholder: "sdk_builtin" },
  more: {
    label: "Other fields",
    hint: "Any other field of an agent file, as YAML: parent_id, budgets, approve and so on.",
    placeholder: "budgets:\n  usd: { limit: 5, period: daily }",
    rows: 5,
    isCode: true,
  },
};

const NO_EDITS: Edits = {};
const UNUSED = "It has no effect in a pipeline. Each cognitive step has its own.";

/** What a pipeline ignores. The agents that a `code` step starts do get its tools. */
function unusedBy(drafts: StepDraft[]): TextBox[] {
  return drafts.some(({ step }) => step.type === "code") ? ["system_prompt"] : ["system_prompt", "tools"];
}

/** Creates an agent, or edits the one that it is given. */
export default function Editor({ agent }: { agent?: Agent }) {
  // What Save has read is on show until an event brings a newer agent.
  const [read, setRead] = useState<{ after: Agent; definition: Definition }>();
  const stored: Definition = (read && read.after === agent ? read.definition : agent?.definition) ?? {};
  const [edits, setEdits] = useKept(agent ? `settings ${agent.id}` : "new-agent", NO_EDITS);
  const [wantsPipeline, setWantsPipeline] = useKept("new-agent.is-pipeline", false);
  const [unconfirmed, setUnconfirmed] = useKept<{ json: string; key: string } | null>("new-agent.unconfirmed", null);
  const [faults, setFaults] = useState<Faults>({});
  const [refusals, setRefusals] = useState(0);
  const { run, isBusy, problem } = useAction();
  const form = useRef<HTMLFormElement>(null);

  const texts = textsWith(stored, edits);
  const isPipeline = agent ? Boolean(texts.steps) : wantsPipeline;
  const drafts: StepDraft[] = JSON.parse(texts.steps || "[]");
  const unused = isPipeline ? unusedBy(drafts) : [];
  // What a file already has stays on show, so that it can be moved or deleted.
  const hidden = unused.filter((box) => !textsOf(stored)[box] && !(agent && edits[box]));
  for (const box of hidden) texts[box] = "";
  if (!isPipeline) texts.steps = "";
  const isOneShot = !agent && texts.prompt.trim() && !texts.schedule.trim() && !/^schedule:/m.test(texts.more);
  const isEdited = Object.keys(edits).length > 0;

  useEffect(() => {
    const first = refusals ? form.current?.querySelector(".problem") : undefined;
    first?.parentElement?.querySelector<HTMLElement>(":scope > [aria-invalid]")?.focus({ preventScroll: true });
    first?.scrollIntoView({ block: "center" });
  }, [refusals]);

  function refuse(found: Faults): void {
    // An error whose box is not on show goes under the YAML, where that field was then written.
    const strays = Object.keys(found).filter(
      (box) => hidden.includes(box as TextBox) || (!isPipeline && box.startsWith("steps")),
    );
    const more = [found.more, ...strays.map((box) => `${box.includes(".") ? `${box}: ` : ""}${found[box]}`)];
    setFaults({ ...found, more: more.filter(Boolean).join("\n") });
    setRefusals((count) => count + 1);
  }

  /** `name` is the box whose error this may have mended, with those inside it. */
  function type(box: Box, text: string, name: string = box): void {
    const { [box]: before, ...others } = edits;
    setEdits(
      text === textsOf(stored)[box] && !isBusy ? others : { ...others, [box]: { text, from: before?.from ?? stored } },
    );
    setFaults(Object.fromEntries(Object.entries(faults).filter(([key]) => !`${key}.`.startsWith(`${name}.`))));
  }

  function discard(): void {
    setEdits(NO_EDITS);
    setFaults({});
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
      refuse(faultsOf(clashesBetween(was, now), now));
      return false;
    }
    await readAgain(agent);
    // Whatever was typed while it was being saved is still to be saved.
    setEdits((latest) =>
      Object.fromEntries(Object.entries(latest).filter(([box, edit]) => edit !== edits[box as Box])),
    );
    return true;
  }

  /** The same definition, sent again after a lost answer, makes no second agent. */
  async function create(definition: Definition): Promise<string> {
    refuseSecrets(definition);
    const json = JSON.stringify(definition);
    const key = unconfirmed?.json === json ? unconfirmed.key : newKey();
    setUnconfirmed({ json, key });
    const { agent_id } = await call("create_agent", definition, key);
    setUnconfirmed(null);
    setWantsPipeline(false);
    discard();
    return agent_id;
  }

  async function save(): Promise<void> {
    const definition = definitionOf(texts);
    if (!agent && !definition.id && !isOneShot) return refuse({ id: "Give it an id." });
    if (isPipeline && !drafts.length) return refuse({ steps: "A pipeline needs a step." });
    const changes = agent ? changesIn(edits).changes : definition;
    const idle = unused.filter((box) => changes[box]).map((box) => errorOf(`${box}: ${UNUSED}`));
    const { faults } = await call("check_definition", { definition, list_all: true });
    const errors = [...idle, ...errorsAmong(faults)];
    if (errors.length) return refuse(faultsOf(errors, definition));

    const tell = (news: string) => toast([news, ...faults.map(({ message }) => message)].join(" "));
    if (!agent) {
      go(hrefOf(await create(definition)));
      tell("Created.");
    } else if (await update(agent)) tell("Saved. It applies from the next run.");
  }

  function submit(): Promise<void> {
    setFaults({});
    toast(undefined);
    return save().catch((error) => {
      const isAboutFile = /^(Nothing was changed|The file of)/.test(messageOf(error));
      if (isAboutFile || (error instanceof ApiError && (error.status === 0 || error.status >= 500))) throw error;
      refuse(faultsOf([errorOf(messageOf(error))], { steps: drafts.map(({ step }) => step) }));
    });
  }

  function box(name: TextBox) {
    if (hidden.includes(name)) return null;
    return (
      <Field
        {...LOOKS[name]}
        {...(isPipeline && name === "prompt" && { hint: "The message that it starts with, when it is given none." })}
        {...(unused.includes(name) && { hint: UNUSED })}
        name={name}
        text={texts[name]}
        fault={faults[name]}
        onChange={(text) => type(name, text)}
      />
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
      {!agent && (
        <Segments
          label="Kind"
          options={{ Agent: false, Pipeline: true }}
          value={wantsPipeline}
          onChange={setWantsPipeline}
        />
      )}
      <div className="pair">
        {!agent && box("id")}
        {box("name")}
        {agent && box("description")}
      </div>
      {isPipeline && (
        <Steps drafts={drafts} faults={faults} onChange={(next, name) => type("steps", JSON.stringify(next), name)} />
      )}
      {box("system_prompt")}
      {box("prompt")}
      <div className="pair">
        {box("schedule")}
        {box("tools")}
      </div>
      {box("more")}
      <footer>
        <Problem text={problem} />
        <span className="faint">
          {isOneShot ? "With a task and no schedule, it starts at once and has no file." : agent?.file}
        </span>
        {isEdited && (
          <button type="button" className="button" onClick={discard}>
            Discard changes
          </button>
        )}
        <button type="submit" className="button primary" aria-disabled={isBusy}>
          {agent ? "Save" : isOneShot ? "Create and run" : "Create"}
        </button>
      </footer>
    </form>
  );
}
