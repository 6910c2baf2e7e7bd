/** Reading an agent's definition from data: a file's, a model's or a program's. */

import type { z } from "zod";
import { Fields, Spec } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { type Conformed, conform } from "./conform.ts";
import { asJsonSchema, isZod } from "./json-schema.ts";
import { isError, summarize } from "./problem.ts";
import { schemaFaults } from "./schema-faults.ts";
import { syntaxFaults } from "./script-syntax.ts";
import { isMapping, SYNONYMS, type Tidying } from "./tidy.ts";

/** Changes to a spec. A null removes its field. */
export type Changes = { [Key in keyof Spec]?: Spec[Key] | null };

const SCHEMA_KEYS = ["output_schema", "tool_input_schema"] as const;

export function readSpec(input: unknown): { spec: Spec; warnings: string[] } {
  const { value: spec, warnings } = orThrow(conformSpec(input));
  return { spec, warnings };
}

export function readFields(input: unknown): { fields: Changes; warnings: string[] } {
  const { value, warnings } = orThrow(conformTo(Fields, input));
  const nulls = Object.entries(isMapping(input) ? input : {}).filter(([, given]) => given === null);
  const removed = nulls.map(([key]) => SYNONYMS.get(key) ?? key).filter((key) => Object.hasOwn(Fields.shape, key));
  return { fields: { ...Object.fromEntries(removed.map((key) => [key, null])), ...value }, warnings };
}

export function conformSpec(input: unknown, spelling?: Tidying["spelling"]): Conformed<Spec> {
  return conformTo(Spec, input, spelling);
}

function conformTo(schema: z.ZodType<Spec>, input: unknown, spelling?: Tidying["spelling"]): Conformed<Spec> {
  const inZod = SCHEMA_KEYS.filter((key) => isZod(Object(input)[key])).map((key) => [
    key,
    asJsonSchema(Object(input)[key]),
  ]);
  const given = inZod.length ? { ...Object(input), ...Object.fromEntries(inZod) } : input;
  const { value, faults } = conform(schema, given, spelling);
  const unusable = SCHEMA_KEYS.flatMap((key) => (value?.[key] ? schemaFaults(value[key], [key]) : []));
  if (value) unusable.push(...syntaxFaults(value));
  return unusable.length ? { faults: [...unusable, ...faults] } : { value, faults };
}

function orThrow({ value, faults }: Conformed<Spec>): { value: Spec; warnings: string[] } {
  const messages = faults.toSorted((a, b) => +isError(b) - +isError(a)).map(({ message }) => message);
  if (!value) throw new AtnError("invalid", summarize(messages));
  return { value, warnings: messages };
}
