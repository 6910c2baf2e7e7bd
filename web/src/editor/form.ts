/** A definition as a form's texts, and back. The common fields have a box each, the steps are their drafts as JSON, and the rest is YAML. */
import { parse, stringify } from "yaml";
import { draftsOf, stepsOf } from "./step-form.ts";

export type Definition = Record<string, unknown>;

export const BOXES = ["id", "name", "description", "system_prompt", "prompt", "schedule", "tools"] as const;
export type Box = (typeof BOXES)[number] | "steps" | "more";
export type Texts = Record<Box, string>;

const SET_BY_ATN = ["created_at", "created_by"];

export function textsOf(definition: Definition): Texts {
  const { steps, ...rest } = definition;
  for (const key of SET_BY_ATN) delete rest[key];
  const boxes = BOXES.map((key) => {
    const value = rest[key];
    const text = key === "tools" && Array.isArray(value) ? value.join(", ") : value;
    // What a box cannot say, such as a schedule with a time zone or an empty list, stays in the YAML.
    if (typeof text !== "string" || !text) return [key, ""];
    delete rest[key];
    return [key, text];
  });
  return {
    ...Object.fromEntries(boxes),
    steps: Array.isArray(steps) ? JSON.stringify(draftsOf(steps)) : "",
    more: Object.keys(rest).length ? stringify(rest, { lineWidth: 0 }) : "",
  };
}

export function definitionOf(texts: Texts): Definition {
  const more = parse(texts.more) ?? {};
  if (typeof more !== "object" || Array.isArray(more)) throw new Error("Write these as lines of `field: value`.");
  const filled = BOXES.filter((key) => texts[key].trim()).map((key) => {
    if (key in more) throw new Error(`${key} is set here and in its own box above. Remove one of them.`);
    const text = key.endsWith("prompt") ? texts[key] : texts[key].trim();
    return [key, key === "tools" ? text.split(/[\s,]+/).filter(Boolean) : text];
  });
  if (texts.steps && "steps" in more) throw new Error("The steps are set here and in their cards above. Remove these.");
  return { ...more, ...Object.fromEntries(filled), ...(texts.steps && { steps: stepsOf(JSON.parse(texts.steps)) }) };
}

/** The fields that differ, each with its new value, or null if it is gone. */
function changesBetween(before: Definition, after: Definition): Definition {
  const keys = Object.keys({ ...before, ...after });
  const changed = keys.filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]));
  return Object.fromEntries(changed.map((key) => [key, after[key] ?? null]));
}

function withChanges(definition: Definition, changes: Definition): Definition {
  return Object.fromEntries(Object.entries({ ...definition, ...changes }).filter(([, value]) => value !== null));
}

export function refuseSecrets(changes: Definition): void {
  const masked = Object.keys(changes).find((key) => /\[secret[:\]]/.test(JSON.stringify(changes[key])));
  if (masked) throw new Error(`${masked}: it holds a secret that is hidden here. Edit it in the agent's file.`);
}

/** The boxes that a person has typed in, each with the definition that was on show when they began. */
export type Edits = Partial<Record<Box, { text: string; from: Definition }>>;

/** The other boxes follow the definition as it changes. */
export function textsWith(definition: Definition, edits: Edits): Texts {
  return { ...textsOf(definition), ...Object.fromEntries(Object.entries(edits).map(([box, { text }]) => [box, text])) };
}

/** What the person has changed, and what each of those fields `was` when they began. */
export function changesIn(edits: Edits): { changes: Definition; was: Definition } {
  const changes: Definition = {};
  const was: Definition = {};
  for (const [box, { text, from }] of Object.entries(edits)) {
    const only = (text: string) => definitionOf({ ...textsOf({}), [box]: text });
    for (const [key, value] of Object.entries(changesBetween(only(textsOf(from)[box as Box]), only(text)))) {
      // A field that has moved to another box is gone from this one.
      changes[key] ??= value;
      was[key] = from[key] ?? null;
    }
  }
  return { changes, was };
}

/** Keeps what was typed, now as a change to the newer definition. */
export function rebased(edits: Edits, now: Definition): Edits {
  return Object.fromEntries(
    Object.entries(edits).map(([box, edit]) => {
      if (box !== "more") return [box, { text: edit.text, from: now }];
      const others = withChanges(parse(textsOf(now).more) ?? {}, changesIn({ more: edit }).changes);
      return [box, { text: stringify(others, { lineWidth: 0 }), from: now }];
    }),
  );
}
