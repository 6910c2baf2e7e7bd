/** A pipeline's steps, each as a card with the fields of its type. */
import { ArrowDown, ArrowUp, Plus, Trash2 } from "lucide-react";
import { IconButton, Problem } from "../ui/controls.tsx";
import { capital } from "../ui/format.ts";
import { Menu } from "../ui/menu.tsx";
import type { Faults } from "./faults.ts";
import { Field, type Look } from "./field.tsx";
import { STEP_FIELDS, type StepDraft, type StepField, textOf } from "./step-form.ts";

const PURPOSES: Record<string, string> = {
  script: "Runs a shell command",
  cognitive: "Asks a model",
  message: "Sends a message to an agent, or to you",
  pull: "Takes an agent’s last output",
  collect: "Waits for the answer to a message step",
  code: "Runs JavaScript that starts agents",
};

/** By key, or by type and key. A field that is not here is labelled from the schema. */
const LOOKS: Record<string, Partial<Look>> = {
  name: { label: "Step name" },
  stop_if: { label: "Stop if its text is", placeholder: "Never stop" },
  command: { rows: 2, isCode: true, hint: "The previous step’s text arrives on standard input." },
  prompt: { rows: 3, hint: "{prev} is the previous step’s text, {prev_0} that of step 0, and {inbox} the messages." },
  system: { label: "Instructions", rows: 2 },
  timeout: { hint: "Such as 90s or 5m." },
  max_age: { hint: "An older output fails the step." },
  target: { hint: "An agent’s id, or user." },
  msg_type: { label: "Message type" },
  data: { rows: 2, isCode: true, hint: "Any value, as YAML. By default, the previous step’s output." },
  from_step: { hint: "The name or number of an earlier message step." },
  provider: { hint: "A provider or provider:model. Put fallbacks after commas." },
  "pull.source": { hint: "An agent’s id." },
  "code.source": { rows: 8, isCode: true, hint: "The body of an async function, or a .js file beside the agent’s." },
};

const isMain = ({ key, isRequired }: StepField) => isRequired || key === "name" || key === "system";

interface CardProps {
  draft: StepDraft;
  index: number;
  isLast: boolean;
  faults: Faults;
  onType(key: string, text: string): void;
  onMove(to: number): void;
  onRemove(): void;
}

function StepCard({ draft, index, isLast, faults, onType, onMove, onRemove }: CardProps) {
  const { type } = draft.step;
  const fields = STEP_FIELDS.get(type) ?? [];
  const others = fields.filter((field) => !isMain(field));
  const nameOf = ({ key }: StepField) => `steps.${index}.${key}`;

  function open(details: HTMLDetailsElement | null): void {
    if (details && others.some((field) => textOf(draft, field) || faults[nameOf(field)])) details.open = true;
  }

  function box(field: StepField) {
    const { key } = field;
    return (
      <Field
        key={key}
        label={capital(key.replaceAll("_", " "))}
        hint={field.description?.replaceAll("`", "")}
        options={field.enum}
        {...(LOOKS[`${type}.${key}`] ?? LOOKS[key])}
        name={nameOf(field)}
        text={textOf(draft, field)}
        fault={faults[nameOf(field)]}
        onChange={(text) => onType(key, text)}
      />
    );
  }

  return (
    <fieldset className="step-card" aria-label={`Step ${index}`}>
      <header>
        <b>Step {index}</b>
        <span className="tag">{type}</span>
        <span className="faint clip">{PURPOSES[type]}</span>
        <IconButton icon={ArrowUp} label="Move up" disabled={!index} onClick={() => onMove(index - 1)} />
        <IconButton icon={ArrowDown} label="Move down" disabled={isLast} onClick={() => onMove(index + 1)} />
        <IconButton icon={Trash2} label="Remove step" onClick={onRemove} />
      </header>
      {fields.filter(isMain).map(box)}
      <details ref={open}>
        <summary>Options</summary>
        <div className="pair">{others.map(box)}</div>
      </details>
    </fieldset>
  );
}

interface Props {
  drafts: StepDraft[];
  faults: Faults;
  /** `name` is the box that was typed in, or `steps` if the list itself has changed. */
  onChange(drafts: StepDraft[], name: string): void;
}

export function Steps({ drafts, faults, onChange }: Props) {
  const id = Math.max(-1, ...drafts.map(({ id }) => id)) + 1;
  const choices = [...STEP_FIELDS.keys()].map((type) => ({
    label: type,
    detail: PURPOSES[type],
    act: () => onChange([...drafts, { id, step: { type, config: {} }, typed: {} }], "steps"),
  }));
  return (
    <section className="step-cards" aria-label="Steps">
      {drafts.map((draft, index) => (
        <StepCard
          key={draft.id}
          draft={draft}
          index={index}
          isLast={index === drafts.length - 1}
          faults={faults}
          onType={(key, text) =>
            onChange(drafts.with(index, { ...draft, typed: { ...draft.typed, [key]: text } }), `steps.${index}.${key}`)
          }
          onMove={(to) => onChange(drafts.toSpliced(index, 1).toSpliced(to, 0, draft), "steps")}
          onRemove={() => onChange(drafts.toSpliced(index, 1), "steps")}
        />
      ))}
      <Problem text={faults.steps} />
      <Menu label="Add a step" className="button" choices={choices}>
        <Plus /> Add a step
      </Menu>
    </section>
  );
}
