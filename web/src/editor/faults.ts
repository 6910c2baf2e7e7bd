/** What is wrong with a definition, sorted by the box that shows it. */
import type { ResultOf } from "../api/types.ts";
import { BOXES, type Definition } from "./form.ts";
import { STEP_FIELDS } from "./step-form.ts";

/** By the name of a box, such as `schedule` or `steps.0.command`. */
export type Faults = Record<string, string>;
type Fault = ResultOf<"check_definition">["faults"][number];

export const errorOf = (message: string): Fault => ({ key: "", severity: "error", message });

/** ATN's messages begin with the path of the field, which a step's own box need not repeat. */
function place({ key, message }: Fault, definition: Definition): [box: string, text: string] {
  const [prefix = "", index, field] = /^steps\.(\d+)\.(?:config\.)?(\w+)[\w.]*: /.exec(message) ?? [];
  const steps = Array.isArray(definition.steps) ? definition.steps : [];
  const type = steps[Number(index)]?.type;
  if (STEP_FIELDS.get(type)?.some(({ key }) => key === field))
    return [`steps.${index}.${field}`, message.slice(prefix.length)];
  const unknown = /^There is no provider "(.*?)"/.exec(message)?.[1];
  const user = steps.findIndex((step) => unknown && [step?.config?.provider].flat().includes(unknown));
  if (user >= 0) return [`steps.${user}.provider`, message];
  if (/^The id /.test(message)) return ["id", message];
  const named = /^\w+/.exec(message)?.[0];
  const boxes: string[] = [...BOXES, "steps"];
  return [[named, key].find((name) => name && boxes.includes(name)) ?? "more", message];
}

export function faultsOf(found: Fault[], definition: Definition): Faults {
  const faults: Faults = {};
  for (const [box, text] of found.map((fault) => place(fault, definition))) {
    faults[box] = faults[box] ? `${faults[box]}\n${text}` : text;
  }
  return faults;
}

/** A file keeps a key that ATN ignores. What is saved from here would lose it, so here that is an error. */
export function errorsAmong(found: Fault[]): Fault[] {
  return found.flatMap((fault) => {
    if (fault.severity === "error") return [fault];
    const unknown = /^(.*unknown key ".*") is ignored$/s.exec(fault.message)?.[1];
    return unknown ? [errorOf(`${unknown}. It would not be saved, so correct or remove it.`)] : [];
  });
}

export function clashesBetween(was: Definition, now: Definition): Fault[] {
  const keys = Object.keys(was).filter((key) => JSON.stringify(was[key]) !== JSON.stringify(now[key] ?? null));
  if (!keys.length) return [errorOf("Not saved, as the file was changing. Save again.")];
  return keys.map((key) => {
    const news =
      key === "steps" ? "the steps are different now" : `${key} is now ${JSON.stringify(now[key]) ?? "unset"}`;
    const message = `Not saved, as this was changed elsewhere while you typed: ${news}. Save again to replace that with yours.`;
    return { key, severity: "error", message };
  });
}
