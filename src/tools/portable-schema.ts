/**
 * A tool's schema in the form that every API takes, since one schema that an API dislikes fails the whole request.
 * It may allow more than the original, which the tool itself still checks.
 */
import type { ToolSpec } from "../core/conversation.ts";

export type Schema = Record<string, unknown>;

export interface PortableSchema {
  schema: Schema;
  /** The real name of each property that had to be given another. */
  realNames: Map<string, string>;
}

const GOOD_NAME = /^[A-Za-z0-9_.-]{1,64}$/;
/** llama.cpp turns a pattern into a grammar, and knows only anchors at the ends, plain classes and plain groups. */
const isSimple = (pattern: string) =>
  /^\^[^^$]*\$$/.test(pattern.replaceAll("[^", "[")) && !/\\[^.]|\(\?|[*+?}]\?|\{\d*,?\d{4}/.test(pattern);
/** It also writes a repeat out in full, and gives up past this many. */
const MOST_REPEATS = 1000;
const MOST_DEPTH = 40;

export function isSchema(value: unknown): value is Schema {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const known = new WeakMap<Schema, PortableSchema>();

export function portable(root: Schema): PortableSchema {
  const made = known.get(root) ?? convert(root);
  known.set(root, made);
  return made;
}

function convert(root: Schema): PortableSchema {
  const realNames = new Map<string, string>();
  const written = JSON.stringify(root);

  function nameFor(real: string): string {
    if (GOOD_NAME.test(real)) return real;
    const stem = real.replace(/[^A-Za-z0-9_.-]+/g, "_").slice(0, 60) || "_";
    for (let count = 1; ; count++) {
      const name = count === 1 ? stem : `${stem}${count}`;
      if (written.includes(`"${name}"`) || (realNames.get(name) ?? real) !== real) continue;
      realNames.set(name, real);
      return name;
    }
  }

  function mend(given: unknown, depth: number): Schema {
    if (!isSchema(given) || depth > MOST_DEPTH) return {};
    const inner = (part: unknown) => mend(part, depth + 1);
    const each = (parts: unknown, name = (key: string) => key) =>
      Object.fromEntries(Object.entries(isSchema(parts) ? parts : {}).map(([key, part]) => [name(key), inner(part)]));
    const { $schema: _, $ref, required, prefixItems, additionalItems: __, pattern, patternProperties, ...rest } = given;
    // Gemini refuses a reference that has siblings.
    const isReference = typeof $ref === "string" && referredTo($ref, root) !== undefined;
    const { description, $defs, definitions } = rest;
    const schema: Schema = isReference ? { $ref, description, $defs, definitions } : rest;

    if ("properties" in schema) schema.properties = each(schema.properties, nameFor);
    for (const key of ["$defs", "definitions"]) if (schema[key]) schema[key] = each(schema[key]);
    for (const key of ["anyOf", "oneOf", "allOf"]) {
      const parts = schema[key];
      schema[key] = Array.isArray(parts) && parts.length ? parts.map(inner) : undefined;
    }
    if (isSchema(schema.additionalProperties)) schema.additionalProperties = inner(schema.additionalProperties);
    if (patternProperties) schema.additionalProperties = undefined;

    const tuple = Array.isArray(schema.items) ? schema.items : prefixItems;
    if (Array.isArray(tuple) && tuple.length) schema.items = { anyOf: tuple.map(inner) };
    else if ("items" in schema || [schema.type].flat().includes("array")) schema.items = inner(schema.items);

    if (Array.isArray(required) && isSchema(schema.properties)) {
      const { properties } = schema;
      const names = required.filter((name) => typeof name === "string").map(nameFor);
      schema.required = [...new Set(names)].filter((name) => Object.hasOwn(properties, name));
    }
    if (typeof pattern === "string" && !isReference) {
      if (isSimple(pattern)) schema.pattern = pattern;
      else schema.description = `${description ?? ""} (matches /${pattern}/)`.trim();
    }
    for (const key of ["maxLength", "maxItems"]) if (Number(schema[key]) > MOST_REPEATS) schema[key] = undefined;
    for (const key of ["exclusiveMinimum", "exclusiveMaximum"])
      if (typeof schema[key] === "boolean") schema[key] = undefined;
    if (Array.isArray(schema.enum) && !schema.enum.length) schema.enum = undefined;
    return Object.fromEntries(Object.entries(schema).filter(([, value]) => value !== undefined));
  }

  return { schema: mend(root, 0), realNames };
}

/** Only a reference to one of the schema's own definitions is sure to hold once the rest has been mended. */
function referredTo(reference: string, root: Schema): unknown {
  const [, shelf = "", name = ""] = /^#\/(\$defs|definitions)\/([^/]+)$/.exec(reference) ?? [];
  return Object(root[shelf])[name];
}

const plainLists = new WeakMap<readonly ToolSpec[], ToolSpec[]>();

/** The last resort: each argument has one type and a description, and no more. */
export function plainTools(specs: readonly ToolSpec[]): ToolSpec[] {
  const plain =
    plainLists.get(specs) ??
    specs.map((spec) => ({ ...spec, input_schema: plainSchema(spec.input_schema, spec.input_schema, 0) }));
  plainLists.set(specs, plain);
  return plain;
}

function plainSchema(given: unknown, root: Schema, depth: number): Schema {
  const forms = formsOf(given, root);
  const form = forms.find(({ type }) => type && type !== "null") ?? {};
  const type = [form.type].flat().find((name) => name !== "null") ?? (depth ? "string" : "object");
  const choices = Array.isArray(form.enum) ? ` One of: ${form.enum.join(", ")}` : "";
  const description = `${forms[0]?.description ?? ""}${choices}`.trim() || undefined;
  const inner = (part: unknown) => (depth < 4 ? plainSchema(part, root, depth + 1) : { type: "string" });
  if (type === "array") return { type, description, items: inner(form.items) };
  if (type !== "object") return { type, description };
  const properties = Object.entries(Object(form.properties)).map(([name, part]) => [name, inner(part)]);
  return { type, description, properties: Object.fromEntries(properties), required: form.required };
}

/** A schema, with all that it refers to or offers a choice of. */
export function formsOf(schema: unknown, root: Schema): Schema[] {
  const forms = new Set([schema].filter(isSchema));
  for (const { $ref, anyOf, oneOf, allOf } of forms) {
    const more = [typeof $ref === "string" && referredTo($ref, root), anyOf, oneOf, allOf].flat();
    for (const form of more.filter(isSchema)) forms.add(form);
  }
  return [...forms];
}
