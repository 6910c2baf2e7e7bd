/** A pipeline's steps as a form's texts, and back. The types and their fields are those of the published schema. */
import { parse, stringify } from "yaml";
import schema from "../../../schemas/agent.json" with { type: "json" };

interface FieldSchema {
  type?: string | string[];
  enum?: string[];
  anyOf?: FieldSchema[];
  description?: string;
}

export interface StepField extends FieldSchema {
  key: string;
  isRequired: boolean;
  /** It lies beside `config`, and not in it. */
  isOuter: boolean;
}

export const STEP_FIELDS: ReadonlyMap<string, StepField[]> = new Map(
  schema.properties.steps.items.oneOf.map(({ properties: { type, name, config, stop_if } }) => {
    const inner = Object.entries(config.properties).map(([key, field]) => ({
      ...field,
      key,
      isRequired: config.required.includes(key),
      isOuter: false,
    }));
    const outer = (key: string, field: FieldSchema) => ({ ...field, key, isRequired: false, isOuter: true });
    return [type.const, [outer("name", name), ...inner, outer("stop_if", stop_if)]];
  }),
);

type Values = Record<string, unknown>;
type Step = Values & { type: string; config: Values };

/** A field that was not typed in is saved exactly as it was read. */
export interface StepDraft {
  /** Stays with it when it moves. */
  id: number;
  step: Step;
  typed: Record<string, string>;
}

export const draftsOf = (steps: Step[]): StepDraft[] => steps.map((step, id) => ({ id, step, typed: {} }));

const takesList = ({ type, anyOf = [] }: FieldSchema): boolean => type === "array" || anyOf.some(takesList);
const takesAnything = ({ type, anyOf }: FieldSchema) => !type && !anyOf;

export function textOf({ step, typed }: StepDraft, field: StepField): string {
  const value = (field.isOuter ? step : step.config)[field.key];
  if (field.key in typed || value === undefined) return typed[field.key] ?? "";
  if (takesAnything(field)) return stringify(value, { lineWidth: 0 }).trimEnd();
  return Array.isArray(value) ? value.join(", ") : String(value);
}

/** Numbers stay text, which ATN reads as it does in a file. */
function valueIn(text: string, field: StepField, at: string): unknown {
  if (!text.trim()) return undefined;
  if (takesList(field)) {
    const names = text.split(/[\s,]+/).filter(Boolean);
    return names.length === 1 && field.type !== "array" ? names[0] : names;
  }
  if (!takesAnything(field)) return text.includes("\n") ? text : text.trim();
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`${at}: ${(error as Error).message}`);
  }
}

export function stepsOf(drafts: StepDraft[]): Step[] {
  return drafts.map(({ step, typed }, index) => {
    const made: Step = { ...step, config: { ...step.config } };
    for (const field of STEP_FIELDS.get(step.type) ?? []) {
      const text = typed[field.key];
      if (text === undefined) continue;
      (field.isOuter ? made : made.config)[field.key] = valueIn(text, field, `steps.${index}.config.${field.key}`);
    }
    return made;
  });
}
