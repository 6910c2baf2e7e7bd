/** From what a model wrote as a call's arguments to what the tool takes. */
import type { ToolCall, ToolSpec } from "../../core/conversation.ts";
import { messageOf } from "../../core/errors.ts";
import { formsOf, isSchema, portable, type Schema } from "../../tools/portable-schema.ts";

/** A call's arguments, or else what is wrong with them. With `spec`, they are fitted to the tool's schema. */
export function inputOf({ input }: ToolCall, spec?: ToolSpec): Record<string, unknown> | string {
  let value: unknown;
  try {
    value = JSON.parse(input.trim() || "{}") ?? {};
  } catch (error) {
    return `The arguments are not valid JSON, so the call did not run: ${messageOf(error)}`;
  }
  // Some servers encode them twice.
  if (typeof value === "string") value = parsed(value);
  if (!isSchema(value)) return "The arguments must be a JSON object.";
  if (!spec) return value;
  const { schema, realNames } = portable(spec.input_schema);
  return fit(value, formsOf(schema, schema), schema, realNames) as Record<string, unknown>;
}

/** Small models write `"2"` for 2, `"true"` for true, and null for an argument that they leave out. */
function fit(given: unknown, forms: Schema[], root: Schema, realNames: Map<string, string>): unknown {
  if (!forms.length) return given;
  const value = takes(forms, given) ? given : converted(given, forms);
  const within = (part: (form: Schema) => unknown) => forms.flatMap((form) => formsOf(part(form), root));
  if (Array.isArray(value)) {
    const items = within((form) => form.items);
    return value.map((item) => fit(item, items, root, realNames));
  }
  if (!isSchema(value)) return value;
  const isClosed = forms.some((form) => form.additionalProperties === false);
  const fields = Object.entries(value).flatMap(([name, field]) => {
    const declared = within(({ properties }) =>
      Object.hasOwn(Object(properties), name) ? Object(properties)[name] : undefined,
    );
    if (field === null && (declared.length ? !takes(declared, null) : isClosed)) return [];
    const inner = declared.length ? declared : within((form) => form.additionalProperties);
    return [[(declared.length && realNames.get(name)) || name, fit(field, inner, root, realNames)]];
  });
  return Object.fromEntries(fields);
}

function converted(value: unknown, forms: Schema[]): unknown {
  // Any other number may not come back as it was written: 1.10 would become "1.1".
  if (Number.isSafeInteger(value) && takes(forms, "")) return String(value);
  if (typeof value !== "string") return value;
  const meant = parsed(/^(True|False)$/.test(value) ? value.toLowerCase() : value);
  const isExact = typeof meant !== "number" || Math.abs(meant) <= Number.MAX_SAFE_INTEGER;
  return meant !== undefined && isExact && takes(forms, meant) ? meant : value;
}

/** Whether a value is of one of the types that are named, if any are. */
function takes(forms: Schema[], value: unknown): boolean {
  const leaves = forms.filter(({ type, $ref, anyOf, oneOf, allOf }) => type || !($ref || anyOf || oneOf || allOf));
  const kind = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  return leaves.some(({ type = kind, nullable }) => {
    const types = [type].flat();
    return (
      types.includes(kind) || (types.includes("integer") && Number.isInteger(value)) || (nullable && value === null)
    );
  });
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
