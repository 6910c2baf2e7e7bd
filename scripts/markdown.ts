/** JSON Schemas as Markdown, for the reference pages. */

export interface Schema {
  $ref?: string;
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  description?: string;
  default?: unknown;
  minimum?: number;
  maximum?: number;
}

const NOTE = "<!-- `npm run schemas` writes this page from the source. Do not edit it. -->";
const WORDS: Record<string, string> = { string: "text", object: "mapping", null: "`null`" };

export function page(title: string, blocks: string[]): string {
  return `${[NOTE, `# ${title}`, ...blocks].filter(Boolean).join("\n\n")}\n`;
}

export function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]) => `| ${cells.join(" | ")} |`;
  return rows.length ? [line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n") : "";
}

export const cell = (text: string) => text.replaceAll("|", "\\|");
export const sentence = (text: string) => text && `${text.replace(/\.$/, "")}.`;

/** A row for each field, and for each field within it. A description may end with `Default: …`. */
export function fieldTable(schema: Schema): string {
  const rows = rowsOf(schema, "").map((row) => row.map(cell));
  return table(["field", "type", "default", "meaning"], rows);
}

function rowsOf({ properties = {}, required = [] }: Schema, prefix: string): string[][] {
  return Object.entries(properties).flatMap(([name, field]) => {
    const [meaning = "", stated] = (field.description ?? "").split(" Default: ");
    const usual = required.includes(name) ? "required" : (stated ?? defaultOf(field));
    const row = [`\`${prefix}${name}\``, typeOf(field), usual, sentence(meaning)];
    // A mapping that only groups its fields needs no row.
    return [...(field.properties && !meaning ? [] : [row]), ...rowsWithin(field, `${prefix}${name}`)];
  });
}

function rowsWithin(field: Schema, path: string): string[][] {
  const { items, anyOf = [], additionalProperties: entry } = field;
  return [
    ...rowsOf(field, `${path}.`),
    ...anyOf.flatMap((each) => rowsWithin(each, path)),
    ...(items ? rowsWithin(items, `${path}[]`) : []),
    ...(typeof entry === "object" ? rowsOf(entry, `${path}.NAME.`) : []),
  ];
}

function defaultOf({ default: value }: Schema): string {
  const saysNothing = value === undefined || typeof value === "object" || value === Number.MAX_SAFE_INTEGER;
  return saysNothing ? "" : `\`${value}\``;
}

function typeOf(schema: Schema): string {
  return [...new Set(choicesOf(schema))]
    .join(", ")
    .replace("number, text", "duration")
    .replace(/, (?!.*,)/, " or ");
}

function choicesOf(schema: Schema): string[] {
  const { type, anyOf = schema.oneOf, items = {}, minimum, maximum = Number.MAX_SAFE_INTEGER } = schema;
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (values) return values.map((value) => `\`${value}\``);
  if (anyOf) return anyOf.flatMap(choicesOf);
  if (Array.isArray(type)) return type.flatMap((each) => choicesOf({ type: each }));
  if (type === "array") return [items.type === "string" ? "list of text" : "list"];
  if (!type) return ["any"];
  const hasRange = minimum !== undefined && maximum < Number.MAX_SAFE_INTEGER;
  return [hasRange ? `${type} from ${minimum} to ${maximum}` : (WORDS[type] ?? type)];
}

/** The names of a result's fields, one level deep. `named` has the schemas that it may refer to. */
export function fieldsIn(schema: Schema, named: Record<string, Schema>): string {
  const name = schema.$ref?.split("/").at(-1);
  if (name) return named[name]?.properties ? fieldsIn(named[name], named) : `\`${name}\``;
  const { items, anyOf, properties, required = [] } = schema;
  if (items) return `a list of ${fieldsIn(items, named) || "values"}`;
  if (anyOf) return anyOf.map((each) => (each.type === "null" ? "`null`" : fieldsIn(each, named))).join(" or ");
  const names = Object.keys(properties ?? {}).map((name) => (required.includes(name) ? name : `${name}?`));
  return properties ? `\`{ ${names.join(", ")} }\`` : "";
}
